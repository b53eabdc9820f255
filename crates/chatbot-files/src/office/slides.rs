//! What the library passes over in a `.pptx`.

use super::{
    COMMENTS, note,
    package::{Package, all, attribute, child},
    writer::{HIDDEN_SLIDE, SLIDE},
};
use crate::superscript::{LOWERED, RAISED};
use std::cmp::Ordering;

const NAMESPACES: &str = "xmlns:p=\"http://schemas.openxmlformats.org/presentationml/2006/main\" \
    xmlns:a=\"http://schemas.openxmlformats.org/drawingml/2006/main\"";

pub(super) fn amend(package: &mut Package, missing: &mut Vec<String>) {
    if !package.names(|name| name.starts_with("ppt/comments/")).is_empty() {
        note(missing, COMMENTS);
    }
    let has_text =
        |name: &str| name.starts_with("ppt/slides/") || name.starts_with("ppt/notesSlides/");
    for name in package.names(|name| has_text(name) && name.ends_with(".xml")) {
        package.amend(&name, |root, edits| {
            if let Some(slide) = child(root, "sld")
                && let Some(first) = all(slide, "spTree").next().and_then(|tree| tree.first_child())
            {
                let is_hidden = matches!(attribute(slide, "show"), Some("0" | "false"));
                let mark = if is_hidden { HIDDEN_SLIDE } else { SLIDE };
                let text = format!("<p:txBody><a:p><a:r><a:t>{mark}</a:t></a:r></a:p></p:txBody>");
                edits.insert(first.range().start, format!("<p:sp {NAMESPACES}>{text}</p:sp>"));
            }

            for run in all(root, "r") {
                let rise =
                    child(run, "rPr").and_then(|properties| attribute(properties, "baseline"));
                let rise: i64 =
                    rise.and_then(|rise| rise.trim_end_matches('%').parse().ok()).unwrap_or(0);
                match (rise.cmp(&0), child(run, "t")) {
                    (Ordering::Greater, Some(text)) => edits.enclose(text, RAISED),
                    (Ordering::Less, Some(text)) => edits.enclose(text, LOWERED),
                    _ => {}
                }
            }
        });
    }
}
