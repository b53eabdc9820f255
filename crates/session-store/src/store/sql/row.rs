//! The values that go to a database and come back, whichever it is.

use jiff::Timestamp;
use session_core::{SessionId, UserId};
use std::str::FromStr;

/// A parameter or a column.
#[derive(Clone, Debug)]
pub(crate) enum Cell {
    Number(i64),
    Text(Option<String>),
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<Option<String>> for Cell {
    fn from(text: Option<String>) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(Some(text.to_owned()))
    }
}

impl From<SessionId> for Cell {
    fn from(id: SessionId) -> Self {
        Self::Text(Some(id.to_string()))
    }
}

impl From<&UserId> for Cell {
    fn from(user: &UserId) -> Self {
        user.as_str().into()
    }
}

impl From<Timestamp> for Cell {
    fn from(time: Timestamp) -> Self {
        Self::Number(nanoseconds(time))
    }
}

/// A time as it is stored. One that does not fit becomes the nearest that does.
pub(super) fn nanoseconds(time: Timestamp) -> i64 {
    time.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// A column of the wrong type reads as 0 or `None`.
pub(crate) struct Row(pub Vec<Cell>);

impl Row {
    pub fn number(&self, column: usize) -> i64 {
        match self.0.get(column) {
            Some(Cell::Number(number)) => *number,
            _ => 0,
        }
    }

    pub fn text(&self, column: usize) -> Option<&str> {
        match self.0.get(column) {
            Some(Cell::Text(text)) => text.as_deref(),
            _ => None,
        }
    }

    pub fn parsed<T: FromStr>(&self, column: usize) -> Option<T> {
        self.text(column)?.parse().ok()
    }

    pub fn time(&self, column: usize) -> Timestamp {
        Timestamp::from_nanosecond(self.number(column).into()).unwrap_or_default()
    }
}

/// 62 random bits, so that a version, which is this plus the count, cannot overflow.
pub(super) fn new_revision() -> i64 {
    let (_, random) = uuid::Uuid::new_v4().as_u64_pair();
    (random & (u64::MAX >> 2)) as i64
}
