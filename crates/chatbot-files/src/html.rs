//! A web page, as Markdown that keeps its headings, lists and tables.

use crate::{
    content::Content,
    superscript::{self, LOWERED, RAISED},
    text::decode_text,
};
use html_to_markdown_rs::{ConversionOptions, InlineDataMedia, WarningKind};

pub(crate) fn read(bytes: &[u8]) -> Result<Content, String> {
    let source = decode_text(bytes);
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
    Ok(superscript::write_out(&converted.content.unwrap_or_default()))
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
