//! The order in which logs are read. What a fork shares with its original goes to the first of them.

use session_core::SessionId;
use std::{path::Path, time::SystemTime};

/// A key for a stable sort. Claude Code names its logs at random, so those go first and by their
/// age. All else, such as their subagents' logs, keeps its order after them.
pub(crate) fn place_of(path: &Path) -> (bool, Option<SystemTime>) {
    let born = birth_of_log(path);
    (born.is_none(), born)
}

fn birth_of_log(path: &Path) -> Option<SystemTime> {
    let stem = path.file_name()?.to_str()?.strip_suffix(".jsonl")?;
    stem.parse::<SessionId>().ok()?;
    let stat = path.metadata().ok()?;
    let modified = stat.modified().ok()?;
    // A copy is born anew, but may keep its time of change.
    Some(stat.created().map_or(modified, |created| created.min(modified)))
}
