//! What the library passes over in a `.docx`.

use super::{
    DELETED_TEXT, HIDDEN_TEXT, comment, note,
    package::{Edits, Package, all, attribute, child, escaped, paragraphs_in},
};
use crate::superscript::{LOWERED, RAISED};
use roxmltree::Node;
use std::collections::{BTreeSet, HashMap};

const NAMESPACE: &str = "http://schemas.openxmlformats.org/wordprocessingml/2006/main";
const PARTS_WITH_TEXT: [&str; 3] = ["word/document", "word/footnotes", "word/endnotes"];

pub(super) fn amend(package: &mut Package, missing: &mut Vec<String>) {
    let comments = package.query("word/comments.xml", comments_by_id).unwrap_or_default();
    let margins = headers_and_footers(package);

    for name in package.names(|name| PARTS_WITH_TEXT.iter().any(|start| name.starts_with(start))) {
        package.amend(&name, |root, edits| {
            for run in all(root, "r") {
                amend_run(run, edits, missing);
            }
            for reference in all(root, "commentReference") {
                if let Some(text) = attribute(reference, "id").and_then(|id| comments.get(id)) {
                    edits.replace(reference.range(), text_element(text));
                }
            }
            if all(root, "delText").next().is_some() {
                note(missing, DELETED_TEXT);
            }
            if all(root, "altChunk").next().is_some() {
                note(missing, "a document that is embedded in it");
            }
            for body in all(root, "body") {
                for text in &margins {
                    let paragraph =
                        format!("<p xmlns=\"{NAMESPACE}\"><r>{}</r></p>", text_element(text));
                    edits.append(body, paragraph);
                }
            }
        });
    }
}

fn amend_run(run: Node, edits: &mut Edits, missing: &mut Vec<String>) {
    let Some(properties) = child(run, "rPr").filter(|_| child(run, "t").is_some()) else { return };
    let value_of = |name| child(properties, name).map(|set| attribute(set, "val").unwrap_or("1"));
    if matches!(value_of("vanish"), Some("1" | "true" | "on")) {
        note(missing, HIDDEN_TEXT);
        return edits.replace(run.range(), "");
    }
    let marks = match value_of("vertAlign") {
        Some("superscript") => RAISED,
        Some("subscript") => LOWERED,
        _ => return,
    };
    all(run, "t").for_each(|text| edits.enclose(text, marks));
}

fn comments_by_id(root: Node) -> HashMap<String, String> {
    let mut comments = HashMap::new();
    for one in all(root, "comment") {
        let id = attribute(one, "id").unwrap_or_default().to_owned();
        comments.insert(id, comment(attribute(one, "author"), &paragraphs_in(one)));
    }
    comments
}

fn headers_and_footers(package: &mut Package) -> BTreeSet<String> {
    let mut texts = BTreeSet::new();
    for (start, label) in [("word/header", "Header"), ("word/footer", "Footer")] {
        for name in package.names(|name| name.starts_with(start)) {
            let text = package.query(&name, paragraphs_in).unwrap_or_default();
            // A page's number alone says nothing.
            if text.contains(char::is_alphabetic) {
                texts.insert(format!("[{label}: {text}]"));
            }
        }
    }
    texts
}

fn text_element(text: &str) -> String {
    format!("<t xmlns=\"{NAMESPACE}\" xml:space=\"preserve\">{}</t>", escaped(text))
}
