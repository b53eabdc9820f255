//! The record of who erased what, and who made or revoked a token.

use crate::{
    error::Result,
    store::{Book, Store},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use session_core::{SessionId, UserId};

/// One thing that was done. It names places and counts, and never holds erased text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuditRecord {
    /// When it was begun.
    pub at: Timestamp,
    /// Who did it: `token NAME`, or the store's [operator](crate::Options::operator).
    pub actor: String,
    pub user: UserId,
    /// Such as `delete session` or `add token`.
    pub action: String,
    /// To what.
    pub detail: String,
}

impl AuditRecord {
    pub(crate) fn new(actor: String, user: UserId, action: &str, detail: String) -> Self {
        Self { at: Timestamp::now(), actor, user, action: action.to_owned(), detail }
    }

    /// A name to store it under, unlike any other.
    pub(crate) fn new_name(&self) -> String {
        format!("{}-{}", self.at.as_millisecond(), SessionId::random().short())
    }
}

pub(crate) fn put(store: &dyn Store, name: &str, record: &AuditRecord) -> Result<()> {
    store.put_record(Book::Audit, name, &serde_json::json!(record).to_string())
}

/// Each with its name, oldest first.
pub(crate) fn all(store: &dyn Store, only: Option<&UserId>) -> Result<Vec<(String, AuditRecord)>> {
    let mut records = Vec::new();
    for (name, json) in store.records(Book::Audit)? {
        match serde_json::from_str::<AuditRecord>(&json) {
            Ok(record) if only.is_none_or(|user| *user == record.user) => {
                records.push((name, record))
            }
            Ok(_) => {}
            Err(error) => tracing::warn!("the audit record {name} is damaged: {error}"),
        }
    }
    records.sort_by_key(|(_, record)| record.at);
    Ok(records)
}
