//! A PDF's text, page by page.

use crate::{content::Content, text::check_length};
use pdf_extract::{
    Dictionary, Document, Object, PlainTextOutput, decode_text_string, output_doc_page,
};
use session_core::located::page_heading;
use std::{
    borrow::Cow,
    panic::{AssertUnwindSafe, catch_unwind},
};
use unicode_bidi::ParagraphBidiInfo;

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
    for (&number, &id) in &pages {
        let mut page = page_text(&document, number);
        for annotation in document.get_page_annotations(id).unwrap_or_default() {
            if let Some(line) = written_in(annotation, &document) {
                *page.get_or_insert_default() += &format!("\n{line}");
            }
        }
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
    (letters > 4 * noise).then(|| Vec::from_iter(text.lines().map(in_reading_order)).join("\n"))
}

/// Arabic and Hebrew are drawn from the left, like all else, and so come out backwards.
fn in_reading_order(line: &str) -> Cow<'_, str> {
    if line.is_ascii() {
        return line.into();
    }
    ParagraphBidiInfo::new(line, None).reorder_line(0..line.len())
}

/// What someone filled into a form's field or wrote in a comment. It is not part of the page's text.
fn written_in(annotation: &Dictionary, document: &Document) -> Option<String> {
    let parent = document.get_dict_in_dict(annotation, b"Parent").ok();
    let text_under = |key: &[u8]| {
        let own = annotation.get_deref(key, document).ok();
        let text = match own.or_else(|| parent?.get_deref(key, document).ok())? {
            Object::Name(choice) => String::from_utf8_lossy(choice).into_owned(),
            value => decode_text_string(value).ok()?,
        };
        (!text.trim().is_empty()).then_some(text)
    };
    match text_under(b"Subtype")?.as_str() {
        "Widget" => Some(format!("[Field {}: {}]", text_under(b"T")?, text_under(b"V")?)),
        "Link" | "Popup" => None,
        _ => Some(format!("[Comment: {}]", text_under(b"Contents")?)),
    }
}

fn warning_about(unread: &[String]) -> Option<String> {
    let named = unread[..unread.len().min(PAGES_NAMED)].join(", ");
    let more = if unread.len() > PAGES_NAMED { " and more" } else { "" };
    (!unread.is_empty()).then(|| format!("no text could be read on page {named}{more}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_filled_in_or_remarked_is_read_with_its_page() {
        let mut document = Document::load_mem(&testkit::pdf::with_pages(&["Name".into()])).unwrap();
        let field = Dictionary::from_iter([
            ("Subtype", Object::from("Widget")),
            ("T", Object::string_literal("name")),
            ("V", Object::string_literal("Ada")),
        ]);
        let comment = Dictionary::from_iter([
            ("Subtype", Object::from("Text")),
            ("Contents", Object::string_literal("Sign here")),
        ]);
        let ids = [field, comment].map(|annotation| document.add_object(annotation).into());
        let page = document.get_pages()[&1];
        document.get_dictionary_mut(page).unwrap().set("Annots", ids.to_vec());
        let mut bytes = Vec::new();
        document.save_to(&mut bytes).unwrap();

        let text = read(&bytes).unwrap().attachment.text.unwrap();
        assert_eq!(text.trim(), "[Page 1]\nName\n[Field name: Ada]\n[Comment: Sign here]");
    }

    #[test]
    fn hebrew_is_turned_round_and_its_numbers_are_not() {
        assert_eq!(in_reading_order("\u{5d1}\u{5d0} 12"), "12 \u{5d0}\u{5d1}");
    }
}
