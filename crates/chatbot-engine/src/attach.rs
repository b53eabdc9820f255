//! What MCP servers give, what exports hold, and what a web address names, as attachments.

use crate::error::{Error, ErrorKind, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use chatbot_env::{
    download::{Reach, download},
    net::shown_url,
};
use chatbot_files::{Attached, FILE_BYTES, Reader};
use mcp_manager::Content;
use session_core::Attachment;
use session_transfer::DocumentReader;
use std::sync::Arc;

/// Fetches a page or a file, and reads it. It is named by its address, without the password and the query
/// that may hold a secret.
pub async fn attach_url(reader: Reader, url: &str, reach: Reach) -> Result<Attached> {
    let name = shown_url(url.trim());
    let failed =
        |cause: String| Error::new(ErrorKind::Invalid, format!("cannot attach {name}: {cause}"));
    let fetched =
        download(url, reach, FILE_BYTES).await.map_err(|cause| failed(cause.to_string()))?;

    let own_name = name.clone();
    let reading = tokio::task::spawn_blocking(move || {
        reader.attach_typed(&own_name, &fetched.content_type, &fetched.bytes)
    });
    reading.await.map_err(|crash| failed(crash.to_string()))?.map_err(|error| failed(error.cause))
}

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
