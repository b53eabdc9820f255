//! What a model was given, by which a reply that is still arriving is held against the erasures.

use super::change::Change;
use crate::{
    message::{Entry, Source},
    recall::Recollection,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The ids of all that a request held. If any of it is erased before the reply is stored, the reply
/// may repeat it, and is refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Given {
    /// The [`Entry::key`]s of the session's own messages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<String>,
    /// Those of them that had calls' arguments or reasoning.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub with_calls: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quotations: Vec<Source>,
    /// The ids of the memories.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub memories: Vec<String>,
}

impl Given {
    /// For a request that is made from these.
    pub fn new<'a>(entries: impl Iterator<Item = &'a Entry>, recalled: &Recollection) -> Self {
        let mut given = Self::default();
        for entry in entries.filter(|entry| !entry.message.forgotten) {
            given.messages.push(entry.key().into_owned());
            if Change::Strip.affects(&entry.message) {
                given.with_calls.push(entry.key().into_owned());
            }
        }
        for quotation in &recalled.quotations {
            given.quotations.push(Source::new(quotation.session_id, quotation.index));
        }
        given.memories = recalled.memories.iter().map(|one| one.memory.id.clone()).collect();
        given
    }
}
