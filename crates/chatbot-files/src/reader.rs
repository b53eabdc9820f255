//! From a path to its attachments.

use crate::{
    content::{Attached, Content, image, read_file},
    error::Error,
    folder,
    helper::read_in_helper,
    kind::{Kind, image_type},
    text::{TEXT_BYTES, plain_text},
};
use session_core::Attachment;
use std::{path::Path, time::SystemTime};

#[derive(Clone, Debug)]
pub struct Reader {
    helper_flag: String,
}

impl Reader {
    /// For a program that calls [`run_helper`](crate::run_helper) when its first argument is `flag`.
    pub fn with_this_program(flag: &str) -> Self {
        Self { helper_flag: flag.to_owned() }
    }

    /// Reads a file, or all in a folder that its `.gitignore` does not name. It may block for a minute.
    pub fn attach(&self, path: &Path) -> Result<Attached, Error> {
        let attached = if path.is_dir() {
            folder::attach(path, &|name, bytes| self.attach_bytes(name, bytes))
        } else {
            let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
            read_file(path).and_then(|bytes| self.attach_bytes(&name, &bytes))
        };
        attached.map_err(|cause| Error { name: path.display().to_string(), cause })
    }

    /// The same for a file that came without a path, such as an upload.
    pub fn attach_upload(&self, name: &str, bytes: &[u8]) -> Result<Attached, Error> {
        self.attach_bytes(name, bytes).map_err(|cause| Error { name: name.to_owned(), cause })
    }

    fn attach_bytes(&self, name: &str, bytes: &[u8]) -> Result<Attached, String> {
        let content = match Kind::of(name, bytes) {
            Kind::Text => Content::from(plain_text(bytes)?),
            kind => read_in_helper(&self.helper_flag, kind, bytes)?,
        };
        Ok(Attached {
            attachments: vec![Attachment { name: name.to_owned(), ..content.attachment }],
            warnings: Vec::from_iter(content.warning.map(|warning| format!("{name}: {warning}"))),
        })
    }
}

/// Text, or an image just as it is, such as a tool gives. No format is parsed, so it needs no helper.
pub fn attach_unparsed(name: &str, bytes: &[u8]) -> Result<Attachment, Error> {
    let attachment = match (image_type(bytes), Kind::of("", bytes)) {
        (Some(media_type), _) if bytes.len() <= TEXT_BYTES => Ok(image(media_type, bytes)),
        (_, Kind::Text | Kind::Image) => {
            plain_text(bytes).map(|text| Attachment::from_text("", text))
        }
        _ => Err("it is a document; save it as a file, and attach that".to_owned()),
    };
    match attachment {
        Ok(attachment) => Ok(Attachment { name: name.to_owned(), ..attachment }),
        Err(cause) => Err(Error { name: name.to_owned(), cause }),
    }
}

/// When a file was last changed, or anything that attaching a folder would read.
pub fn last_change(path: &Path) -> Result<SystemTime, Error> {
    let own = path.metadata().and_then(|stat| stat.modified()).map_err(|error| error.to_string());
    let latest = own.and_then(|own| {
        Ok(if path.is_dir() { folder::last_change(path)?.unwrap_or(own) } else { own })
    });
    latest.map_err(|cause| Error { name: path.display().to_string(), cause })
}
