//! How an append changes a session's row, whichever database holds it.

use crate::store::Kind;
use session_core::{Message, view};
use std::collections::HashSet;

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

/// A locked session that messages are being added to.
#[derive(Default)]
pub(in crate::store) struct Growth {
    pub number: i64,
    pub count: i64,
    /// The ids, among those offered, that it already holds.
    pub known: HashSet<String>,
    /// The title that the new messages would give it.
    pub first_line: Option<String>,
    /// Set once anything is added.
    pub updated_at: Option<i64>,
}

impl Growth {
    /// The row's index, or `None` if its id is already there.
    pub fn admit(&mut self, row: &NewRow, at: i64) -> Option<i64> {
        if row.id.as_ref().is_some_and(|id| !self.known.insert(id.clone())) {
            return None;
        }
        self.first_line = self.first_line.take().or_else(|| row.title.clone());
        self.updated_at = Some(at);
        self.count += 1;
        Some(self.count - 1)
    }
}
