//! Hands a file to the reader of its kind.

use crate::{content::Content, html, kind::Kind, mail, notebook, office, pdf, photo, text};

/// `depth` is the number of emails that it lies within.
pub(crate) fn parse(kind: Kind, bytes: &[u8], depth: usize) -> Result<Content, String> {
    match kind {
        Kind::Text => text::read(bytes),
        Kind::Image => Ok(photo::prepare(bytes)?.into()),
        Kind::Pdf => pdf::read(bytes),
        Kind::Office => office::read(bytes),
        Kind::Html => html::read(bytes),
        Kind::Mail => mail::read(bytes, depth),
        Kind::Notebook => notebook::read(bytes),
    }
}
