//! Reading one file, and what comes of it.

use crate::text::check_length;
use base64::{Engine, prelude::BASE64_STANDARD};
use chatbot_env::files::read_bounded;
use serde::{Deserialize, Serialize};
use session_core::{Attachment, limits::MIB};
use std::{collections::HashSet, fs::File, path::Path};

pub const FILE_BYTES: usize = 100 * MIB;
pub(crate) const NO_TEXT: &str = "it has no text; if it holds pictures, attach those";

#[derive(Serialize, Deserialize)]
pub(crate) struct Content {
    /// It has no name yet.
    pub attachment: Attachment,
    /// Where it may differ from the file, in lines for the user.
    pub warnings: Vec<String>,
}

impl Content {
    /// The model is told what is `missing` too, so that it does not take the text for the whole.
    pub fn from_text(mut text: String, missing: &[String]) -> Result<Self, String> {
        check_length(text.len())?;
        if text.trim().is_empty() {
            return Err(NO_TEXT.to_owned());
        }
        let mut warnings = Vec::new();
        if !missing.is_empty() {
            let mut seen = HashSet::new();
            let list = Vec::from_iter(
                missing.iter().map(String::as_str).filter(|what| seen.insert(*what)),
            )
            .join("; ");
            text = format!("{}\n\n[Left out of this text: {list}.]\n", text.trim_end());
            warnings.push(format!("left out: {list}"));
        }
        Ok(Self { attachment: Attachment::from_text("", text), warnings })
    }
}

impl From<Attachment> for Content {
    fn from(attachment: Attachment) -> Self {
        Self { attachment, warnings: Vec::new() }
    }
}

/// Such as "1 picture" or "3 pictures". `None` for none.
pub(crate) fn counted(count: usize, noun: &str) -> Option<String> {
    (count > 0).then(|| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }))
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
pub(crate) fn binary(media_type: &str, bytes: &[u8]) -> Attachment {
    let data = Some(BASE64_STANDARD.encode(bytes));
    Attachment { media_type: media_type.to_owned(), data, ..Attachment::default() }
}
