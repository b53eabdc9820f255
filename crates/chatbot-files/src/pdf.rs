//! A PDF's text, page by page.

use crate::{helper::Content, text::check_length};
use pdf_extract::{Document, PlainTextOutput, output_doc_page};
use session_core::located::page_heading;
use std::panic::{AssertUnwindSafe, catch_unwind};

const ENCRYPTED: &str = "it is encrypted; save a copy without the password, and attach that";
const NO_TEXT: &str = "it has no text that can be read, as with a scanned PDF; \
    run it through OCR, or attach its pages as images";
const PAGES_NAMED: usize = 20;

pub(crate) fn read(bytes: &[u8]) -> Result<Content, String> {
    let document = open(bytes)?;
    let pages = document.get_pages();
    if pages.is_empty() {
        return Err("it is a damaged PDF, with no pages; download or save it anew".to_owned());
    }

    let mut text = String::new();
    let mut unread = Vec::new();
    for &number in pages.keys() {
        let page = page_text(&document, number);
        if page.is_none() {
            unread.push(number.to_string());
        }
        let page = page.as_deref().unwrap_or("(no text could be read)");
        text += &format!("{}\n{}\n\n", page_heading(number), page.trim());
        check_length(&text)?;
    }
    if unread.len() == pages.len() {
        return Err(NO_TEXT.to_owned());
    }
    Ok(Content { warning: warning_about(&unread), ..text.into() })
}

fn open(bytes: &[u8]) -> Result<Document, String> {
    match Document::load_mem(bytes) {
        Ok(document) if document.is_encrypted() => Err(ENCRYPTED.to_owned()),
        Ok(document) => Ok(document),
        Err(_) if memchr::memmem::rfind(bytes, b"/Encrypt").is_some() => Err(ENCRYPTED.to_owned()),
        Err(error) => Err(format!("it is a damaged PDF ({error}); download or save it anew")),
    }
}

/// The library panics on fonts that it does not know, which must cost only their page.
fn page_text(document: &Document, number: u32) -> Option<String> {
    let mut text = String::new();
    let reading = || output_doc_page(document, &mut PlainTextOutput::new(&mut text), number);
    catch_unwind(AssertUnwindSafe(reading)).ok()?.ok()?;

    // A font that does not say what its shapes mean gives control characters.
    let is_noise = |character: &char| character.is_control() && !character.is_whitespace();
    let noise = text.chars().filter(is_noise).count();
    let letters = text.chars().filter(|character| character.is_alphanumeric()).count();
    text.retain(|character| !is_noise(&character));
    (letters > 4 * noise).then_some(text)
}

fn warning_about(unread: &[String]) -> Option<String> {
    let named = unread[..unread.len().min(PAGES_NAMED)].join(", ");
    let more = if unread.len() > PAGES_NAMED { " and more" } else { "" };
    (!unread.is_empty()).then(|| format!("no text could be read on page {named}{more}"))
}
