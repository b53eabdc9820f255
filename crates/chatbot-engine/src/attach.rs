//! Files and resources as attachments.

use anyhow::{Context, Result, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use chatbot_env::files;
use mcp_manager::Content;
use session_core::{Attachment, limits::MIB, text};
use std::path::Path;

/// In base64 this still fits in one message.
const FILE_BYTES: usize = 4 * MIB;

pub fn file(path: &Path) -> Result<Attachment> {
    let read = || {
        let bytes = files::read_bounded(std::fs::File::open(path)?, FILE_BYTES)?;
        from_bytes(
            path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned(),
            &bytes,
        )
    };
    read().with_context(|| format!("cannot attach {}", path.display()))
}

pub fn resource(uri: &str, content: Content) -> Result<Attachment> {
    let read = || match content {
        Content::Binary { data, .. } => from_bytes(
            uri.into(),
            &files::read_bounded(&BASE64_STANDARD.decode(data)?[..], FILE_BYTES)?,
        ),
        other => {
            from_bytes(uri.into(), &files::read_bounded(other.to_string().as_bytes(), FILE_BYTES)?)
        }
    };
    read().with_context(|| format!("cannot attach {uri}"))
}

/// The kind is told by the content, since names lie.
fn from_bytes(name: String, bytes: &[u8]) -> Result<Attachment> {
    let image = match bytes {
        [0x89, b'P', b'N', b'G', ..] => "png",
        [0xff, 0xd8, 0xff, ..] => "jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
        _ => match text::decode(bytes)
            .filter(|text| !text.contains('\0') && !text.starts_with("%PDF-"))
        {
            Some(text) => return Ok(Attachment::from_text(name, text.replace("\r\n", "\n"))),
            None => bail!(
                "it is a binary file, or text that is not UTF-8; attach UTF-8 text, or a PNG, JPEG, GIF or WebP image"
            ),
        },
    };
    Ok(Attachment {
        name,
        media_type: format!("image/{image}"),
        text: None,
        data: Some(BASE64_STANDARD.encode(bytes)),
    })
}
