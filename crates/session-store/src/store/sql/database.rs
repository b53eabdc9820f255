//! What the SQL store needs of a database.

use super::{
    append::NewRow,
    row::{Cell, Row},
};
use crate::error::Result;
use session_core::{SessionId, UserId, wire::AppendReceipt};

/// Runs one statement of a transaction.
pub(crate) type Run<'a> = &'a dyn Fn(&str, &[Cell]) -> Result<Vec<Row>>;

/// A statement's parameters are `$1`, `$2` and so on.
pub(crate) trait Database: Send + Sync {
    /// Runs one statement that only reads.
    fn query(&self, sql: &str, params: &[Cell]) -> Result<Vec<Row>>;

    /// Runs `work` in one transaction, which is durable when this returns.
    fn transaction<T>(&self, work: impl FnOnce(Run) -> Result<T>) -> Result<T>;

    /// A store's `append`, with `at` in Unix nanoseconds. It is the hot path, so each database does
    /// it in its own best way.
    fn append(
        &self,
        user: &UserId,
        id: SessionId,
        rows: Vec<NewRow>,
        at: i64,
    ) -> Result<AppendReceipt>;

    /// Removes, as far as the database allows, what deleted rows left on disk, or says what still
    /// holds it.
    fn scrub(&self) -> Result<Option<String>>;

    /// Gives the least value of `changed` that a change can have which is not visible yet.
    const CLOCK: &str;

    /// What keeps deleted rows whatever we do.
    const OUT_OF_REACH: Option<&str> = None;

    /// Describes the faults below the level of rows.
    fn integrity(&self) -> Result<Vec<String>>;
}
