//! What was read from one file.

use serde::{Deserialize, Serialize};
use session_core::Attachment;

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
