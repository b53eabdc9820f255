//! The error for wrong usage.

/// A mistake in the command line, which exits with status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Misuse(String);

impl Misuse {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}
