//! Which of a session's messages to read.

use session_core::Message;
use std::ops::Range;

/// Indexes are stored as signed numbers.
const END_OF_INDEXES: u64 = i64::MAX as u64;

/// The kinds of message that can be found without reading the rest. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ordinary = 0,
    Note = 1,
    Summary = 2,
    Retraction = 3,
}

impl Kind {
    pub(crate) fn of(message: &Message) -> Self {
        if !message.retracts.is_empty() {
            Self::Retraction
        } else if message.summary.is_some() {
            Self::Summary
        } else if message.is_note() {
            Self::Note
        } else {
            Self::Ordinary
        }
    }
}

/// Which messages to read. They come back oldest first, whichever end was filled first.
#[derive(Clone, Debug)]
pub struct Span {
    pub range: Range<u64>,
    pub kind: Option<Kind>,
    /// Reading stops before it would pass this, but one message is always read.
    pub max_bytes: usize,
    pub newest_first: bool,
    /// Someone asked for this very session, so a store may repair what a crash left in it.
    pub may_repair: bool,
}

impl Span {
    pub const ALL: Self = Self {
        range: 0..END_OF_INDEXES,
        kind: None,
        max_bytes: usize::MAX,
        newest_first: false,
        may_repair: false,
    };

    pub fn starting(from: u64, limit: u64, max_bytes: usize) -> Self {
        let start = from.min(END_OF_INDEXES);
        let end = from.saturating_add(limit).min(END_OF_INDEXES);
        Self { range: start..end, max_bytes, ..Self::ALL }
    }

    pub fn only(index: u64) -> Self {
        Self::starting(index, 1, 0)
    }

    /// All messages of one kind before the index `end`.
    pub(crate) fn of_kind(kind: Kind, end: u64) -> Self {
        Self { range: 0..end.min(END_OF_INDEXES), kind: Some(kind), ..Self::ALL }
    }

    /// The end of a query on a table with `idx` and `kind` columns. It holds only numbers, and
    /// takes the range as `$2` and `$3`.
    pub(crate) fn sql(&self) -> String {
        let of_kind = match self.kind {
            // `kind > 0` lets the planner use the partial index that leaves out ordinary messages.
            Some(kind) => format!("AND kind > 0 AND kind = {}", kind as u8),
            None => String::new(),
        };
        let order = if self.newest_first { "DESC" } else { "ASC" };
        format!("idx >= $2 AND idx < $3 {of_kind} ORDER BY idx {order}")
    }

    /// Takes rows, given in the order of [`Self::sql`], while they fit.
    pub(crate) fn fill<T, E>(
        &self,
        rows: impl Iterator<Item = Result<T, E>>,
        size_of: impl Fn(&T) -> usize,
    ) -> Result<Vec<T>, E> {
        let mut taken = Vec::new();
        let mut bytes = 0;
        for row in rows {
            let row = row?;
            bytes += size_of(&row);
            if bytes > self.max_bytes && !taken.is_empty() {
                break;
            }
            taken.push(row);
        }

        if self.newest_first {
            taken.reverse();
        }
        Ok(taken)
    }
}
