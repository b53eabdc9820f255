//! A PDF's text, page by page.
//!
//! The library gives each character with its place. `lines` and `fractions` join them, `rows` puts
//! them in order, and `tables` keeps the columns apart.

mod fractions;
mod lines;
mod rows;
mod tables;

use crate::{
    content::{Content, binary, counted},
    superscript,
    text::{TEXT_BYTES, check_length},
};
use pdfrum::{Annotation, Document, Error, Name, Page, RenderSession, Subtype};
use session_core::{Attachment, located::PartKind};

const ENCRYPTED: &str = "it is encrypted; save a copy without the password, and attach that";
const PAGES_NAMED: usize = 20;
/// A scanner's stamp is shorter than this.
const STAMP_LETTERS: usize = 40;
/// A page that is scanned at 100 dots to the inch has more.
const SCAN_PIXELS: i64 = 800_000;

pub(crate) fn read(bytes: &[u8]) -> Result<Content, String> {
    let document = Document::from_bytes(bytes.to_vec()).map_err(|error| match error {
        Error::WrongPassword => ENCRYPTED.to_owned(),
        error => damaged(&error.to_string()),
    })?;
    if document.page_count() == 0 {
        return Err(damaged("it has no pages"));
    }

    let mut session = RenderSession::default();
    let mut tables = tables::Writer::default();
    let mut text = String::new();
    let mut unread = Vec::new();
    let mut garbled = Vec::new();
    for number in 1..=document.page_count() {
        text += &format!("{}\n", PartKind::Page.heading(&number.to_string()));
        let Ok(page) = document.page(number - 1) else {
            unread.push(number);
            text += "(no text could be read)\n\n";
            continue;
        };

        let lines = fractions::inlined(lines::of_page(&page.text_on(&mut session)));
        let mut own = superscript::write_out(&tables.write(&rows::in_reading_order(lines)));
        let mut written =
            Vec::from_iter(page.annotations().filter_map(|one| written_in(&one, &document)));
        // Each button of a group has the group's value.
        written.dedup();
        own.extend(written.iter().map(|line| format!("{line}\n")));

        let letters = own.chars().filter(|character| character.is_alphanumeric()).count();
        if letters == 0 || (letters < STAMP_LETTERS && has_scan(&page, &document)) {
            unread.push(number);
            own += "(no text could be read)\n";
        } else if own.contains(char::REPLACEMENT_CHARACTER) {
            garbled.push(number);
        }
        text += &format!("{}\n", with_gaps_named(&own));
        check_length(&text)?;
    }

    if unread.len() == document.page_count() as usize {
        return as_scan(bytes, &document);
    }
    let missing = Vec::from_iter(counted(document.attachments().len(), "attached file"));
    let mut content = Content::from_text(text, &missing)?;
    for (what, numbers) in
        [("no text could be read", unread), ("some characters could not be read", garbled)]
    {
        content.warnings.extend(pages(&numbers).map(|pages| format!("{what} on {pages}")));
    }
    Ok(content)
}

/// Names each stretch of glyphs whose font does not say what they mean.
fn with_gaps_named(text: &str) -> String {
    let pieces = Vec::from_iter(text.split(char::REPLACEMENT_CHARACTER));
    let is_kept = |(place, piece): &(usize, &&str)| {
        *place == 0 || place + 1 == pieces.len() || !piece.trim().is_empty()
    };
    Vec::from_iter(pieces.iter().enumerate().filter(is_kept).map(|(_, piece)| *piece))
        .join("[unreadable]")
}

fn damaged(cause: &str) -> String {
    format!("it is a damaged PDF ({cause}); download or save it anew")
}

fn as_scan(bytes: &[u8], document: &Document) -> Result<Content, String> {
    if document.xref_was_rebuilt() && memchr::memmem::rfind(bytes, b"%%EOF").is_none() {
        return Err(damaged("it is cut off"));
    }
    if bytes.len() > TEXT_BYTES {
        return Err(format!(
            "it has no text, and is larger than the limit of {TEXT_BYTES} bytes for a scanned PDF; \
             run it through OCR, or split it"
        ));
    }
    Ok(binary(Attachment::PDF, bytes).into())
}

fn has_scan(page: &Page, document: &Document) -> bool {
    let file = document.parser();
    let pictures = || {
        let resources = file.page(page.index()).ok()?.inherited(&Name::from("Resources"), file)?;
        resources.as_dict()?.dict(&Name::from("XObject"), file)
    };
    let Some(pictures) = pictures() else { return false };
    pictures.keys().filter_map(|name| pictures.stream(name, file)).any(|picture| {
        let side = |key: &str| picture.dict.int(&Name::from(key), file).unwrap_or(0);
        side("Width").saturating_mul(side("Height")) >= SCAN_PIXELS
    })
}

/// What someone filled into a form's field or wrote in a comment. It is not part of the page's text.
fn written_in(annotation: &Annotation, document: &Document) -> Option<String> {
    let file = document.parser();
    let parent = annotation.dict().dict(&Name::from("Parent"), file);
    let text_under = |key: &str| {
        let key = Name::from(key);
        let text = annotation.dict().text(&key, file).or_else(|| parent.as_ref()?.text(&key, file));
        text.filter(|text| !text.trim().is_empty())
    };
    match annotation.subtype() {
        Subtype::Widget => {
            // That is a box with no tick, and is left out as an empty field is.
            let value = text_under("V").filter(|value| value != "Off")?;
            Some(format!("[Field {}: {value}]", text_under("T")?))
        }
        Subtype::Link => None,
        _ => Some(format!("[Comment: {}]", text_under("Contents")?)),
    }
}

fn pages(numbers: &[u32]) -> Option<String> {
    let named = Vec::from_iter(numbers.iter().take(PAGES_NAMED).map(u32::to_string)).join(", ");
    let more = if numbers.len() > PAGES_NAMED { " and more" } else { "" };
    (!numbers.is_empty()).then(|| format!("page {named}{more}"))
}
