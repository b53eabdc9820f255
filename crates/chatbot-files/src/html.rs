//! A web page, as Markdown that keeps its headings, lists and tables.

use crate::{
    content::Content,
    superscript::{self, LOWERED, RAISED},
    text::{DecodedText, declared_encoding, decode_text},
};
use html_to_markdown_rs::{ConversionOptions, InlineDataMedia, WarningKind};

/// A page names its encoding within this.
const HEAD_BYTES: usize = 2_048;

pub(crate) fn read(bytes: &[u8]) -> Result<Content, String> {
    let mut source = decode_text(bytes);
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]).to_lowercase();
    if let Some(declared) = declared_encoding(&head).filter(|_| source.warning.is_some()) {
        source = DecodedText { text: declared.decode(bytes).0.into_owned(), warning: None };
    }
    let mut missing = Vec::new();
    let text = to_markdown(&source.text, &mut missing)?;
    let mut content = Content::from_text(text, &missing)?;
    content.warnings.extend(source.warning);
    Ok(content)
}

pub(crate) fn to_markdown(html: &str, missing: &mut Vec<String>) -> Result<String, String> {
    let mut options = ConversionOptions {
        compact_tables: true,
        inline_data_media: InlineDataMedia::AltTextOnly,
        ..ConversionOptions::default()
    };
    // It would drop forms, and some sites put the whole page in one.
    options.preprocessing.enabled = false;

    let converted = html_to_markdown_rs::convert(&with_scripts_marked(html), Some(options))
        .map_err(|error| format!("its HTML cannot be read ({error}); save it as a PDF"))?;
    if converted.warnings.iter().any(|warning| warning.kind == WarningKind::DepthLimitExceeded) {
        missing.push("what is nested too deeply".to_owned());
    }
    missing.extend(lost_in(html));
    Ok(superscript::write_out(&converted.content.unwrap_or_default()))
}

/// What the page has, and the library does not write.
fn lost_in(html: &str) -> impl Iterator<Item = String> {
    let html = html.to_ascii_lowercase();
    let has = |tag: &str, attribute: &str| {
        let mut tags = html.split('<').filter(|rest| rest.starts_with(tag));
        tags.any(|rest| rest.split('>').next().unwrap_or_default().contains(attribute))
    };
    let has_own_labels = has("ol ", " type=") || has("ol ", " reversed") || has("li ", " value=");
    let is_filled_in =
        has("input ", " checked") || has("option ", " selected") || has("input ", " value=");
    [
        (has_own_labels, "the labels of some lists' items, which are numbered in order here"),
        (is_filled_in, "what is filled in or chosen in its forms"),
    ]
    .into_iter()
    .filter(|(is_lost, _)| *is_lost)
    .map(|(_, what)| what.to_owned())
}

pub(crate) fn with_scripts_marked(html: &str) -> String {
    let mut marked = html.to_owned();
    for (tag, marks) in [("sup", RAISED), ("SUP", RAISED), ("sub", LOWERED), ("SUB", LOWERED)] {
        for opening in [format!("<{tag}>"), format!("<{tag} ")] {
            marked = marked.replace(&opening, &format!("{}{opening}", marks.start));
        }
        marked = marked.replace(&format!("</{tag}>"), &format!("</{tag}>{}", marks.end));
    }
    marked
}
