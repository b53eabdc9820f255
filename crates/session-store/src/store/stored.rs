//! A message as a store hands it over, not yet parsed.

use crate::error::{Error, Result};
use serde_json::value::RawValue;
use session_core::{Entry, SessionId, text};

pub(crate) struct StoredMessage {
    pub index: u64,
    pub json: Vec<u8>,
}

impl StoredMessage {
    pub fn parse(&self, session: SessionId) -> Result<Entry> {
        let Self { index, json } = self;
        let message = text::parse_json(json).map_err(|error| Error::Damaged {
            path: format!("message {index} of session {session}").into(),
            cause: error.to_string(),
        })?;
        Ok(Entry { index: *index, message })
    }

    /// The JSON of its [`Entry`], if it is a turn that any reader can take as it stands. Not parsing
    /// and writing these again is most of what makes a long chat quick to resume.
    pub fn as_verbatim_entry(&self) -> Option<Box<RawValue>> {
        let fields = str::from_utf8(&self.json).ok()?.strip_suffix('}')?;
        let rest = fields
            .strip_prefix(r#"{"role":"user","#)
            .or_else(|| fields.strip_prefix(r#"{"role":"assistant","#))?;
        // Another program may have written half of a surrogate pair, or a field that is ours to give.
        let is_plain = rest.starts_with(r#""content":""#)
            && !["\\u", "\"index\"", "\"role\""].iter().any(|odd| rest.contains(odd));
        is_plain.then(|| {
            RawValue::from_string([fields, r#","index":"#, &self.index.to_string(), "}"].concat())
                .ok()
        })?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_a_turn_that_is_passed_on_reads_the_same() {
        let plain = r#"{"role":"user","content":"a\n\"é","id":"1","x":{"y":[null]}}"#;
        let odd = [
            r#"{"role":"user","content":"\ud83d"}"#,
            r#"{"role":"user","content":"","role":"system"}"#,
            r#"{"role":"user","content":"","index":"a"}"#,
        ];
        let stored = |json: &[u8]| StoredMessage { index: 7, json: json.to_vec() };
        assert!(stored(plain.as_bytes()).as_verbatim_entry().is_some());
        assert!(odd.iter().all(|json| stored(json.as_bytes()).as_verbatim_entry().is_none()));
        testkit::fuzz(&[plain, odd[0], odd[1], odd[2]], |json| {
            if let (Some(passed), Ok(entry)) =
                (stored(json).as_verbatim_entry(), stored(json).parse(SessionId::random()))
            {
                assert_eq!(serde_json::from_str::<Entry>(passed.get()).unwrap(), entry);
            }
        });
    }
}
