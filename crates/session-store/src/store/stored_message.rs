//! A message as a store hands it over, not yet parsed.

use crate::error::{Error, Result};
use serde_json::value::RawValue;
use session_core::{Entry, SessionId, text};

/// Another program may have written half of a surrogate pair, or a field that is ours to give.
const NEEDS_PARSING: [&str; 3] = ["\\u", "\"index\"", "\"role\""];

pub(crate) struct StoredMessage {
    pub index: u64,
    pub json: Vec<u8>,
}

impl StoredMessage {
    pub fn parse(&self, session: SessionId) -> Result<Entry> {
        let index = self.index;
        match text::parse_json(&self.json) {
            Ok(message) => Ok(Entry { index, message }),
            Err(error) => Err(Error::Damaged {
                path: format!("message {index} of session {session}").into(),
                cause: error.to_string(),
            }),
        }
    }

    /// The JSON of its [`Entry`], if it is a user's or the assistant's message that any reader can
    /// take as it stands. Not parsing and writing these again is most of what makes a long chat
    /// quick to resume.
    pub fn as_verbatim_entry(&self) -> Option<Box<RawValue>> {
        let unclosed = str::from_utf8(&self.json).ok()?.strip_suffix('}')?;
        let after_role = unclosed
            .strip_prefix(r#"{"role":"user","#)
            .or_else(|| unclosed.strip_prefix(r#"{"role":"assistant","#))?;
        if !after_role.starts_with(r#""content":""#) {
            return None;
        }
        if NEEDS_PARSING.iter().any(|sign| after_role.contains(sign)) {
            return None;
        }

        let json = [unclosed, r#","index":"#, &self.index.to_string(), "}"].concat();
        RawValue::from_string(json).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str = r#"{"role":"user","content":"a\n\"é","id":"1","x":{"y":[null]}}"#;
    const ODD: [&str; 3] = [
        r#"{"role":"user","content":"\ud83d"}"#,
        r#"{"role":"user","content":"","role":"system"}"#,
        r#"{"role":"user","content":"","index":"a"}"#,
    ];

    fn stored(json: impl AsRef<[u8]>) -> StoredMessage {
        StoredMessage { index: 7, json: json.as_ref().to_vec() }
    }

    #[test]
    fn only_a_plain_message_is_passed_on_as_it_stands() {
        let passed = stored(PLAIN).as_verbatim_entry().unwrap();
        assert_eq!(passed.get(), PLAIN.replace("]}}", r#"]},"index":7}"#));

        for json in ODD {
            assert!(stored(json).as_verbatim_entry().is_none(), "{json}");
        }
    }

    #[test]
    fn fuzz_a_message_that_is_passed_on_reads_the_same() {
        testkit::fuzz(&[PLAIN, ODD[0], ODD[1], ODD[2]], |json| {
            let Some(passed) = stored(json).as_verbatim_entry() else {
                return;
            };
            let Ok(entry) = stored(json).parse(SessionId::random()) else {
                return;
            };
            assert_eq!(serde_json::from_str::<Entry>(passed.get()).unwrap(), entry);
        });
    }
}
