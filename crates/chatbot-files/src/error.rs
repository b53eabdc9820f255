//! Why something cannot be attached.

#[derive(Debug, thiserror::Error)]
#[error("cannot attach {name}: {cause}")]
pub struct Error {
    /// Its path, as it was given.
    pub name: String,
    /// What is wrong with it, and what to do.
    pub cause: String,
}
