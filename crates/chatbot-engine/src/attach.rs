//! Files and resources as attachments.

use crate::error::{Error, ErrorKind, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use chatbot_env::files;
use mcp_manager::Content;
use session_core::{Attachment, limits::MIB, text};
use std::{fmt::Display, fs::File, io, path::Path};

/// In base64 this still fits in one message.
const FILE_BYTES: usize = 4 * MIB;
const UNKNOWN_KIND: &str = "it is a binary file, or text that is not UTF-8; \
    attach UTF-8 text, or a PNG, JPEG, GIF or WebP image";

/// Reads a text file or an image of up to 4 MiB, to go with a [`UserInput`](crate::UserInput).
pub fn attach_file(path: &Path) -> Result<Attachment> {
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    let attachment = File::open(path).and_then(|file| read(&name, file));
    attachment.map_err(|cause| cannot_attach(path.display(), &cause))
}

pub(crate) fn attach_resource(uri: &str, content: &Content) -> Result<Attachment> {
    let bytes = match content {
        Content::Binary { data, .. } => BASE64_STANDARD.decode(data).map_err(io::Error::other),
        text => Ok(text.to_string().into_bytes()),
    };
    let attachment = bytes.and_then(|bytes| read(uri, bytes.as_slice()));
    attachment.map_err(|cause| cannot_attach(uri, &cause))
}

fn cannot_attach(what: impl Display, cause: &io::Error) -> Error {
    Error::new(ErrorKind::File, format!("cannot attach {what}: {cause}"))
}

fn read(name: &str, source: impl io::Read) -> io::Result<Attachment> {
    let bytes = files::read_bounded(source, FILE_BYTES)?;
    if let Some(media_type) = image_type(&bytes) {
        return Ok(Attachment {
            name: name.to_owned(),
            media_type: media_type.to_owned(),
            text: None,
            data: Some(BASE64_STANDARD.encode(bytes)),
        });
    }
    match text::decode(&bytes) {
        Some(text) if !text.contains('\0') && !text.starts_with("%PDF-") => {
            Ok(Attachment::from_text(name, text.replace("\r\n", "\n")))
        }
        _ => Err(io::Error::other(UNKNOWN_KIND)),
    }
}

/// The kind is told by the content, since names lie.
fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
