//! The store's errors, and how a panic becomes one.

pub(crate) use session_store::{Error, Result};

pub(crate) fn crashed() -> Error {
    Error::Invalid("the server failed; its log says where.".into())
}

/// Runs store work off the async threads. A panic becomes an error, so that the call is answered.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(crashed()))
}
