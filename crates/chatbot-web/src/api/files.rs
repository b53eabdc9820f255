//! The files in a request's messages. They are read as any attached file is, so every model can take them.

use crate::{
    failure::{Failure, Result},
    visitor::Visitor,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use chatbot_engine::{Exchange, Reach, attach_url};
use chatbot_files::Scans;
use chatbot_models::Feature;
use serde::Deserialize;
use session_core::text;

const MOST_FILES: usize = 64;
const NAME_CHARS: usize = 120;

#[derive(Deserialize)]
pub(super) struct FilePart {
    filename: Option<String>,
    file_data: Option<String>,
    file_url: Option<String>,
}

pub(super) struct SentFile {
    /// Of its message.
    pub place: usize,
    source: Source,
}

enum Source {
    Data { name: String, content_type: String, bytes: Vec<u8> },
    Url(String),
}

/// The media type and the base64 of a `data:` URL.
pub(super) fn split_data_url(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("data:")?.split_once(";base64,")
}

impl FilePart {
    pub fn at(self, place: usize) -> Result<SentFile, String> {
        let source = match (self.file_data, self.file_url) {
            (Some(data), _) => {
                let (content_type, base64) = split_data_url(&data).unwrap_or(("", &data));
                let bytes = BASE64_STANDARD
                    .decode(base64)
                    .map_err(|cause| format!("its file is not in base64: {cause}"))?;
                let name = text::one_line(self.filename.as_deref().unwrap_or("file"), NAME_CHARS);
                Source::Data { name, content_type: content_type.to_owned(), bytes }
            }
            (None, Some(url)) => Source::Url(url),
            (None, None) => {
                return Err("this server keeps no files by their ids; send \"file_data\"".into());
            }
        };
        Ok(SentFile { place, source })
    }
}

/// Adds the files to their messages, and demands of the model what all attachments need.
pub(super) async fn attach(
    visitor: &Visitor,
    files: Vec<SentFile>,
    exchange: &mut Exchange,
) -> Result<()> {
    if files.len() > MOST_FILES {
        return Err(Failure::in_field(
            "messages",
            format!("the limit is {MOST_FILES} files in a request"),
        ));
    }
    for SentFile { place, source } in files {
        let _place = visitor.account.file_readers.acquire().await;
        let reader = visitor.site.options.reader.clone().with_scans(Scans::Kept);
        let attached = match source {
            Source::Data { name, content_type, bytes } => {
                let reading = tokio::task::spawn_blocking(move || {
                    reader.attach_typed(&name, &content_type, &bytes)
                });
                reading.await?.map_err(|error| error.to_string())
            }
            // A program may pass on whatever its own users give it.
            Source::Url(url) => {
                attach_url(reader, &url, Reach::Public).await.map_err(|error| error.to_string())
            }
        };
        let attached = attached.map_err(|cause| Failure::in_field("messages", cause))?;
        exchange.messages[place].attachments.extend(attached.attachments);
    }

    let features = &mut exchange.program.demands.features;
    for file in exchange.messages.iter().flat_map(|message| &message.attachments) {
        let feature = if file.is_pdf() { Feature::Pdfs } else { Feature::Images };
        if file.data.is_some() && !features.contains(&feature) {
            features.push(feature);
        }
    }
    Ok(())
}
