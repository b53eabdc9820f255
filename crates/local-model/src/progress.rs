//! How the caller follows a long step, and stops it.

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// Says what is being done and, for a download, its size.
    pub doing: &'a str,
    /// How many bytes or tensors are done.
    pub done: u64,
    /// How many there are, or 0 if the step cannot be measured.
    pub total: u64,
}

/// Hears of progress, and says whether to go on.
pub type Watcher<'a> = &'a dyn Fn(Progress) -> bool;

/// Fails if the watcher says to stop.
pub(crate) fn report(watcher: Watcher, doing: &str, done: u64, total: u64) -> Result<()> {
    let should_go_on = watcher(Progress { doing, done, total });
    if !should_go_on {
        return Err(Error::Stopped);
    }
    Ok(())
}
