//! The kind of a tool's failure, for programs. The text beside it is for people and models.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How the error begins when the store is out of reach for now, and the call is worth repeating.
pub const UNAVAILABLE: &str = "the database is unavailable";

/// Why a reply is not stored, if the code is [`ErrorCode::Erased`].
pub const ERASED_MEANWHILE: &str = "something that this reply may repeat was erased while it was \
    arriving, so it is not stored; ask again";

/// The classic answer for a session that does not exist or is another user's.
pub fn not_found(id: impl std::fmt::Display) -> String {
    format!("Session with ID {id} not found.")
}

/// Why a tool failed. The server puts it in the result's `_meta`, under [`Self::META_KEY`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The session does not exist, or is another user's.
    NotFound,
    /// The request is at fault; the text says how to put it right.
    Invalid,
    /// What is stored cannot be read, and was left untouched.
    Damaged,
    /// The store is out of reach for now, and the call is worth repeating.
    Unavailable,
    /// A reply is refused, because something that its model was given has been erased since.
    Erased,
    /// Any other failure, and any code that this release does not know.
    #[serde(other)]
    Other,
}

impl ErrorCode {
    /// The code's key in a failed result's `_meta`.
    pub const META_KEY: &'static str = "chatbot/errorCode";

    /// The code of a failed result, given its `_meta` object and its text, with or without the
    /// leading `Error: `.
    ///
    /// Servers of release 0.1.0 send no code, so their text decides. It cannot tell
    /// [`Self::Invalid`] from [`Self::Other`], and gives the latter.
    pub fn of(meta: Option<&Value>, text: &str) -> Self {
        match meta.and_then(|meta| meta.get(Self::META_KEY)) {
            Some(code) => Self::deserialize(code).unwrap_or(Self::Other),
            None => Self::from_text(text),
        }
    }

    fn from_text(text: &str) -> Self {
        let cause = text.trim_start_matches("Error: ");
        if cause.starts_with(UNAVAILABLE) {
            Self::Unavailable
        } else if cause.ends_with("not found.") {
            Self::NotFound
        } else if cause.contains(" is damaged: ") {
            Self::Damaged
        } else {
            Self::Other
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_code_outranks_the_text() {
        let cases = [
            (json!("invalid"), ErrorCode::Invalid),
            (json!("unavailable"), ErrorCode::Unavailable),
            (json!("overQuota"), ErrorCode::Other),
            (json!(7), ErrorCode::Other),
        ];
        for (sent, expected) in cases {
            let meta = json!({ErrorCode::META_KEY: sent});
            assert_eq!(ErrorCode::of(Some(&meta), &not_found("x")), expected, "{sent}");
        }
    }

    #[test]
    fn without_a_code_the_text_decides() {
        let cases = [
            ("Error: Session with ID x not found.", ErrorCode::NotFound),
            ("Error: the database is unavailable: refused.", ErrorCode::Unavailable),
            ("the database is unavailable: host not found.", ErrorCode::Unavailable),
            ("Error: a.json is damaged: cut off. It was left untouched", ErrorCode::Damaged),
            ("Error: \"limit\" must be a whole number, 1 or more.", ErrorCode::Other),
        ];
        for (text, expected) in cases {
            assert_eq!(ErrorCode::of(None, text), expected, "{text}");
            assert_eq!(ErrorCode::of(Some(&json!({"other": 1})), text), expected, "{text}");
        }
    }
}
