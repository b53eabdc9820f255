//! The store's errors, and how a panic becomes one, so that its call is still answered.

use std::panic::{AssertUnwindSafe, catch_unwind};

pub(crate) use session_store::{Error, Result};

/// Why work on the store gave no result.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Store(#[from] Error),
    #[error("the server failed; its log says where.")]
    Panicked,
    #[error("this token's role is {has}, and {tool} needs that of {needed}; ask the operator.")]
    Role { tool: &'static str, has: &'static str, needed: &'static str },
    #[error("this user's earlier replies are still unread or being made; try again after those.")]
    NoRoom,
}

/// Runs store work off the async threads.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T, Failure> {
    let outcome = tokio::task::spawn_blocking(work).await.map_err(|_| Failure::Panicked)?;
    Ok(outcome?)
}

/// Runs store work here, blocking whatever else this thread would do.
pub(crate) fn on_this_thread<T>(work: impl FnOnce() -> Result<T>) -> Result<T, Failure> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).map_err(|_| Failure::Panicked)?;
    Ok(outcome?)
}
