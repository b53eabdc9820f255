//! How an append changes a session's row, whichever database holds it.

use crate::store::span::Kind;
use session_core::{Message, view, wire::AppendReceipt};
use std::collections::HashSet;

/// A message on its way into `chatbot_messages`.
pub(crate) struct NewRow {
    pub id: Option<String>,
    pub kind: i64,
    /// JSON, in which NUL is an escape, so any text column takes it.
    pub body: String,
    title: Option<String>,
}

impl NewRow {
    pub fn of(message: &Message) -> Self {
        Self {
            id: message.id.clone(),
            kind: Kind::of(message) as i64,
            body: message.to_json(),
            title: view::title_from(message),
        }
    }
}

/// A session that messages are being added to.
pub(crate) struct AppendState {
    /// The session's key in the tables.
    pub number: i64,
    pub count: i64,
    pub revision: i64,
    /// The ids, among those offered, that it already holds.
    pub known_ids: HashSet<String>,
    /// The title that the new messages would give it.
    pub first_line: Option<String>,
    /// Set once anything is added.
    pub updated_at: Option<i64>,
}

impl AppendState {
    pub fn new(number: i64, count: i64, revision: i64) -> Self {
        let known_ids = HashSet::new();
        Self { number, count, revision, known_ids, first_line: None, updated_at: None }
    }

    pub fn receipt(&self) -> AppendReceipt {
        AppendReceipt::new(self.count as u64, self.revision.to_string())
    }

    /// Counts the row in and returns its index, or `None` if its id is already there.
    pub fn admit(&mut self, row: &NewRow, at: i64) -> Option<i64> {
        if let Some(id) = &row.id {
            let is_new = self.known_ids.insert(id.clone());
            if !is_new {
                return None;
            }
        }

        if self.first_line.is_none() {
            self.first_line.clone_from(&row.title);
        }
        self.updated_at = Some(at);

        let index = self.count;
        self.count += 1;
        Some(index)
    }
}
