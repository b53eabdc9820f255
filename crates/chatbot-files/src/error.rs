//! Why something cannot be attached.

pub(crate) const SCANNED: &str = "it has no text that can be read, as with a scanned PDF; \
    run it through OCR, or attach it by itself to a chat whose model takes PDFs";

#[derive(Debug, thiserror::Error)]
#[error("cannot attach {name}: {cause}")]
pub struct Error {
    /// Its path, as it was given.
    pub name: String,
    /// What is wrong with it, and what to do.
    pub cause: String,
}

impl Error {
    /// For a scan that was [kept](crate::Scans::Kept), and whose model turns out not to take it.
    pub fn scanned(name: &str) -> Self {
        Self { name: name.to_owned(), cause: SCANNED.to_owned() }
    }
}
