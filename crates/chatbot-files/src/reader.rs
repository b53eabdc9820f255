//! From a path to its attachments.

use crate::{
    content::{Attached, Content, binary, read_file},
    error::{Error, SCANNED},
    folder,
    helper::read_in_helper,
    kind::{Kind, image_type},
    recording,
    text::{self, TEXT_BYTES},
};
use session_core::Attachment;
use std::{path::Path, time::SystemTime};

/// What becomes of a PDF that has no text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scans {
    Refused,
    /// It is attached as it is, for a model that takes PDFs.
    Kept,
}

#[derive(Clone, Debug)]
pub struct Reader {
    helper_flag: String,
    scans: Scans,
    keeps_recordings: bool,
}

impl Reader {
    /// For a program that calls [`run_helper`](crate::run_helper) when its first argument is `flag`.
    pub fn with_this_program(flag: &str) -> Self {
        Self { helper_flag: flag.to_owned(), scans: Scans::Refused, keeps_recordings: false }
    }

    #[must_use]
    pub fn with_scans(self, scans: Scans) -> Self {
        Self { scans, ..self }
    }

    /// A recording is then attached as it is, and must be turned into text before it is sent.
    #[must_use]
    pub fn with_recordings(self) -> Self {
        Self { keeps_recordings: true, ..self }
    }

    /// Reads a file, or all in a folder that its `.gitignore` does not name. It may block for a minute.
    pub fn attach(&self, path: &Path) -> Result<Attached, Error> {
        let attached = if path.is_dir() {
            let reader = Self::with_this_program(&self.helper_flag);
            folder::attach(path, &|name, bytes| reader.attach_bytes(name, bytes))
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

    /// The same for what a server has sent. Its `Content-Type` tells more than its address does.
    pub fn attach_typed(
        &self,
        name: &str,
        content_type: &str,
        bytes: &[u8],
    ) -> Result<Attached, Error> {
        let content_type = content_type.to_lowercase();
        let ending = match content_type.split(';').next().unwrap_or_default().trim() {
            "text/html" | "application/xhtml+xml" => ".html",
            "message/rfc822" => ".eml",
            "audio/mpeg" => ".mp3",
            _ => "",
        };
        let bytes = text::in_utf8(bytes, &content_type);
        let attached = self.attach_as(name, &format!("{name}{ending}"), &bytes);
        attached.map_err(|cause| Error { name: name.to_owned(), cause })
    }

    fn attach_bytes(&self, name: &str, bytes: &[u8]) -> Result<Attached, String> {
        self.attach_as(name, name, bytes)
    }

    /// It is read as a file that is called `typed_name` would be.
    fn attach_as(&self, name: &str, typed_name: &str, bytes: &[u8]) -> Result<Attached, String> {
        let Content { attachment, warnings } =
            match (recording::format_of(typed_name, bytes), Kind::of(typed_name, bytes)) {
                (Some(format), _) if self.keeps_recordings => recording::read(format, bytes)?,
                (Some(_), _) => return Err(recording::BY_ITSELF.to_owned()),
                (None, Kind::Text) => text::read(bytes)?,
                (None, kind) => read_in_helper(&self.helper_flag, kind, bytes)?,
            };
        if attachment.is_pdf() && self.scans == Scans::Refused {
            return Err(SCANNED.to_owned());
        }
        Ok(Attached {
            attachments: vec![Attachment { name: name.to_owned(), ..attachment }],
            warnings: warnings.iter().map(|warning| format!("{name}: {warning}")).collect(),
        })
    }
}

/// Text, or an image just as it is, such as a tool gives. No format is parsed, so it needs no helper.
pub fn attach_unparsed(name: &str, bytes: &[u8]) -> Result<Attachment, Error> {
    let attachment = match (image_type(bytes), Kind::of("", bytes)) {
        (Some(media_type), _) if bytes.len() <= TEXT_BYTES => Ok(binary(media_type, bytes)),
        (_, Kind::Text | Kind::Image) => text::read(bytes).map(|content| content.attachment),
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
