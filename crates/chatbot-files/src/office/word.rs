//! What the library passes over in a `.docx`.

use super::{
    DELETED_TEXT, HIDDEN_TEXT, comment, note,
    package::{Edits, Package, all, attribute, child, escaped, is, margin, paragraphs_in},
    symbols,
};
use crate::superscript::{LOWERED, RAISED};
use anydoc::model::checkbox_text;
use roxmltree::Node;
use std::collections::{BTreeSet, HashMap};

const NAMESPACE: &str = "http://schemas.openxmlformats.org/wordprocessingml/2006/main";
const PARTS_WITH_TEXT: [&str; 3] = ["word/document", "word/footnotes", "word/endnotes"];
const MOST_STYLE_DEPTH: usize = 16;

/// What a run or a style sets, as far as it changes what the text says.
#[derive(Default)]
struct Formatting {
    is_hidden: Option<bool>,
    position: Option<String>,
    font: Option<String>,
    /// The style that decides the rest.
    style: Option<String>,
}

impl Formatting {
    fn of(element: Node) -> Self {
        let properties = child(element, "rPr");
        let property = |name| child(properties?, name);
        let value_of = |set: Option<Node>| Some(attribute(set?, "val")?.to_owned());
        Self {
            is_hidden: property("vanish").map(is_on),
            position: value_of(property("vertAlign")),
            font: property("rFonts").and_then(|fonts| attribute(fonts, "ascii")).map(str::to_owned),
            style: value_of(property("rStyle").or(child(element, "basedOn"))),
        }
    }
}

type Styles = HashMap<String, Formatting>;

pub(super) fn amend(package: &mut Package, missing: &mut Vec<String>) {
    let comments = package.query("word/comments.xml", comments_by_id).unwrap_or_default();
    let styles = package.query("word/styles.xml", styles_by_id).unwrap_or_default();
    let margins = headers_and_footers(package);

    for name in package.names(|name| PARTS_WITH_TEXT.iter().any(|start| name.starts_with(start))) {
        package.amend(&name, |root, edits| {
            for element in root.descendants() {
                match element.tag_name().name() {
                    "r" => amend_run(element, &styles, edits, missing),
                    "delText" => note(missing, DELETED_TEXT),
                    "altChunk" => note(missing, "a document that is embedded in it"),
                    "body" => {
                        for text in &margins {
                            edits.append(
                                element,
                                format!("<p xmlns=\"{NAMESPACE}\">{}</p>", run_of(text)),
                            );
                        }
                    }
                    _ => {
                        if let Some(text) = text_for(element, &comments) {
                            edits.replace(element.range(), text_element(&text));
                        }
                    }
                }
            }
        });
    }
}

/// For the parts of a run that are not text, and show some.
fn text_for(element: Node, comments: &HashMap<String, String>) -> Option<String> {
    match element.tag_name().name() {
        "commentReference" => comments.get(attribute(element, "id")?).cloned(),
        "noBreakHyphen" => Some("-".to_owned()),
        "sym" => {
            let code = char::from_u32(u32::from_str_radix(attribute(element, "char")?, 16).ok()?)?;
            Some(symbols::shown(attribute(element, "font").unwrap_or_default(), code).into())
        }
        _ => None,
    }
}

fn amend_run(run: Node, styles: &Styles, edits: &mut Edits, missing: &mut Vec<String>) {
    if let Some(choice) = child(run, "fldChar").and_then(choice_in) {
        edits.insert(run.range().start, run_of(&choice));
    }
    if child(run, "t").is_none() {
        return;
    }

    let own = Formatting::of(run);
    let paragraph = run.ancestors().find(|outer| is(*outer, "p"));
    let of_paragraph = paragraph
        .and_then(|paragraph| attribute(child(child(paragraph, "pPr")?, "pStyle")?, "val"));
    let in_force = Vec::from_iter(
        [Some(&own), of_paragraph.and_then(|id| styles.get(id))].into_iter().flat_map(|first| {
            std::iter::successors(first, |last| styles.get(last.style.as_ref()?))
                .take(MOST_STYLE_DEPTH)
        }),
    );
    if in_force.iter().find_map(|set| set.is_hidden) == Some(true) {
        note(missing, HIDDEN_TEXT);
        return edits.replace(run.range(), "");
    }

    let font = in_force.iter().find_map(|set| set.font.as_deref());
    for text in run.children().filter(|node| is(*node, "t")) {
        match in_force.iter().find_map(|set| set.position.as_deref()) {
            Some("superscript") => edits.enclose(text, RAISED),
            Some("subscript") => edits.enclose(text, LOWERED),
            _ => {}
        }
        if let Some(font) = font.filter(|font| symbols::is_symbol_font(font)) {
            edits.map_text(text, |character| symbols::shown(font, character));
        }
    }
}

/// What an older form's box or list shows.
fn choice_in(field: Node) -> Option<String> {
    if let Some(checkbox) = all(field, "checkBox").next() {
        let state = child(checkbox, "checked").or(child(checkbox, "default"));
        return Some(checkbox_text(state.is_some_and(is_on)).to_owned());
    }
    let list = all(field, "ddList").next()?;
    let place = child(list, "result").and_then(|result| attribute(result, "val")?.parse().ok());
    Some(attribute(all(list, "listEntry").nth(place.unwrap_or(0))?, "val")?.to_owned())
}

fn is_on(switch: Node) -> bool {
    matches!(attribute(switch, "val"), None | Some("1" | "true" | "on"))
}

fn styles_by_id(root: Node) -> Styles {
    let with_id = |style| Some((attribute(style, "styleId")?.to_owned(), Formatting::of(style)));
    all(root, "style").filter_map(with_id).collect()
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
            texts.extend(package.query(&name, |root| margin(label, root)).flatten());
        }
    }
    texts
}

fn run_of(text: &str) -> String {
    format!("<r xmlns=\"{NAMESPACE}\">{}</r>", text_element(text))
}

fn text_element(text: &str) -> String {
    format!("<t xmlns=\"{NAMESPACE}\" xml:space=\"preserve\">{}</t>", escaped(text))
}
