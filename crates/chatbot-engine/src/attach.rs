//! What MCP servers give, and what exports hold, as attachments.

use crate::error::{Error, ErrorKind, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use chatbot_files::Reader;
use mcp_manager::Content;
use session_core::Attachment;
use session_transfer::DocumentReader;
use std::sync::Arc;

/// For an import, so that the documents which were uploaded to another assistant are kept as text.
pub fn upload_reader(reader: Reader) -> Arc<dyn DocumentReader> {
    Arc::new(UploadReader(reader))
}

#[derive(Debug)]
struct UploadReader(Reader);

impl DocumentReader for UploadReader {
    fn text_of(&self, name: &str, bytes: &[u8]) -> Option<String> {
        self.0.attach_upload(name, bytes).ok()?.attachments.pop()?.text
    }
}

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
