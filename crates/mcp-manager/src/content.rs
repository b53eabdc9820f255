//! The blocks that results, resources and prompts are made of.

use serde_json::Value;
use std::fmt;

/// One block of a result, a resource or a prompt.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// Text, also that of an embedded resource.
    Text(String),
    /// An image, a sound or another file.
    Binary {
        /// Such as `image/png`.
        media_type: String,
        /// The bytes, in base64.
        data: String,
    },
    /// Anything else, such as a link, as the server sent it.
    Other(Value),
}

impl Content {
    /// Goes by a block's fields and not by its `type`, so that no kind of block is an error.
    pub(crate) fn read(mut block: Value) -> Self {
        let is_embedded = block["resource"].is_object();
        let fields = if is_embedded { &mut block["resource"] } else { &mut block };

        if let Some(text) = take_string(fields, "text") {
            return Self::Text(text);
        }
        if let Some(data) = take_string(fields, "data").or_else(|| take_string(fields, "blob")) {
            let media_type = fields["mimeType"].as_str().unwrap_or("application/octet-stream");
            return Self::Binary { media_type: media_type.to_owned(), data };
        }
        Self::Other(block)
    }
}

/// Moves the string out, because it may be megabytes long.
fn take_string(fields: &mut Value, name: &str) -> Option<String> {
    match fields.get_mut(name) {
        Some(Value::String(text)) => Some(std::mem::take(text)),
        _ => None,
    }
}

/// Text as it is, and a short description of anything else.
impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Other(Value::String(text)) => f.write_str(text),
            Self::Binary { media_type, data } => {
                let decoded_bytes = data.trim_end_matches('=').len() * 3 / 4;
                write!(f, "[{media_type}, {decoded_bytes} bytes]")
            }
            Self::Other(block) => write!(f, "{block}"),
        }
    }
}
