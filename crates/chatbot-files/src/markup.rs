//! Word documents and web pages, as text that keeps their headings, lists and tables.

use crate::text::decode_text;
use html2text::render::PlainDecorator;
use office_oxide::{Document, DocumentFormat};
use std::io::Cursor;

/// Wide enough that a paragraph stays one line.
const COLUMNS: usize = 10_000;

pub(crate) fn read_word(bytes: &[u8]) -> Result<String, String> {
    match Document::from_reader(Cursor::new(bytes.to_vec()), DocumentFormat::Docx) {
        Ok(document) => Ok(document.to_markdown()),
        Err(error) => Err(format!("it is a damaged Word file ({error}); save it anew")),
    }
}

pub(crate) fn read_html(bytes: &[u8]) -> Result<String, String> {
    let source = decode_text(bytes);
    let config = html2text::config::with_decorator(PlainDecorator::new());
    let text = config.no_table_borders().string_from_read(source.as_bytes(), COLUMNS);
    text.map_err(|error| format!("its HTML cannot be laid out ({error}); save it as text"))
}
