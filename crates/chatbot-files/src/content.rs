//! Reading one file, and what comes of it.

use base64::{Engine, prelude::BASE64_STANDARD};
use chatbot_env::files::read_bounded;
use serde::{Deserialize, Serialize};
use session_core::{Attachment, limits::MIB};
use std::{fs::File, path::Path};

pub const FILE_BYTES: usize = 100 * MIB;

#[derive(Serialize, Deserialize)]
pub(crate) struct Content {
    /// It has no name yet.
    pub attachment: Attachment,
    /// What of the file is not in it.
    pub warning: Option<String>,
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self { attachment: Attachment::from_text("", text), warning: None }
    }
}

#[derive(Debug, Default)]
pub struct Attached {
    pub attachments: Vec<Attachment>,
    /// What was left out and why, in lines for the user.
    pub warnings: Vec<String>,
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, String> {
    let file = File::open(path).map_err(|error| error.to_string())?;
    if file.metadata().is_ok_and(|stat| stat.len() > FILE_BYTES as u64) {
        return Err(format!("it is larger than the limit of {FILE_BYTES} bytes; split it"));
    }
    read_bounded(file, FILE_BYTES).map_err(|error| error.to_string())
}

/// It has no name yet.
pub(crate) fn image(media_type: &str, bytes: &[u8]) -> Attachment {
    let data = Some(BASE64_STANDARD.encode(bytes));
    Attachment { media_type: media_type.to_owned(), data, ..Attachment::default() }
}
