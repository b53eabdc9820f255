//! What MCP servers give, as attachments.

use crate::error::{Error, ErrorKind, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use mcp_manager::Content;
use session_core::Attachment;

pub(crate) fn attach_resource(uri: &str, content: &Content) -> Result<Attachment> {
    let bytes = match content {
        Content::Binary { data, .. } => BASE64_STANDARD.decode(data).map_err(|cause| {
            Error::new(ErrorKind::File, format!("cannot attach {uri}: {cause}"))
        })?,
        Content::Text(_) | Content::Other(_) => content.to_string().into_bytes(),
    };
    let attachment = chatbot_files::attach_unparsed(uri, &bytes);
    Ok(attachment?)
}
