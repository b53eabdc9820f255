//! What a stored reply says of the recall that it was given. It holds places and no words, so
//! erasing a message leaves nothing of it here.

use super::recollection::{Reason, Recollection};
use crate::{id::SessionId, message::Message};
use serde::{Deserialize, Serialize};

const RECALLED: &str = "recalled";

/// One thing that was recalled. As JSON it is a short list, since a reply may have dozens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RecallRecord {
    /// A memory's id.
    Memory(String, Reason),
    /// A message's session and index, and the offset and length of the words in its
    /// [`full_text`](Message::full_text).
    Quotation(SessionId, u64, usize, usize, Reason),
}

impl Message {
    /// Whether this field of [`extra`](Self::extra) only names other messages or a setting, and holds no words.
    pub fn is_reference_field(name: &str) -> bool {
        [
            RECALLED,
            crate::restoring::RESTORES,
            crate::memory::SOURCE_ID,
            crate::memory::SAVED_IN,
            crate::memory::SOURCE_SPAN,
            crate::memory::PURPOSE,
            crate::project::SETTING,
            crate::message::FAILED,
        ]
        .contains(&name)
    }

    pub fn recalled(&self) -> Vec<RecallRecord> {
        let records = self.extra.get(RECALLED).and_then(|value| Vec::deserialize(value).ok());
        records.unwrap_or_default()
    }

    pub fn record_recall(&mut self, recalled: &Recollection) {
        let mut records = Vec::new();
        for memory in &recalled.memories {
            records.push(RecallRecord::Memory(memory.memory.id.clone(), memory.reason));
        }
        for quoted in &recalled.quotations {
            records.push(RecallRecord::Quotation(
                quoted.session_id,
                quoted.index,
                quoted.offset.unwrap_or(0),
                quoted.text.len(),
                quoted.reason,
            ));
        }
        if !records.is_empty() {
            self.extra.insert(RECALLED.to_owned(), serde_json::json!(records));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Role, recall::Quotation};

    #[test]
    fn a_reply_keeps_the_places_and_not_the_words() {
        let id = SessionId::random();
        let quotations = vec![Quotation::new(id, 3, Role::User, "a secret".into())];
        let mut reply = Message::bare(Role::Assistant, "Hello");
        reply.record_recall(&Recollection { quotations, ..Recollection::default() });

        assert!(!reply.to_json().contains("secret"));
        let stored: Message = serde_json::from_str(&reply.to_json()).unwrap();
        assert_eq!(stored.recalled(), [RecallRecord::Quotation(id, 3, 0, 8, Reason::Words)]);
    }
}
