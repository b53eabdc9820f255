//! What the library passes over, or misreads, in OpenDocument text, slides and spreadsheets.

use super::{
    COMMENTS, DELETED_TEXT, HIDDEN_TEXT, comment, note,
    package::{Edits, Package, all, attribute, child, end_tag, escaped, is, margin, paragraphs_in},
    sheets::{DRAWINGS, HIDDEN_CELLS},
    symbols,
    writer::{HIDDEN_SLIDE, SLIDE},
};
use crate::superscript::{LOWERED, RAISED};
use anydoc::model::checkbox_text;
use roxmltree::Node;
use std::collections::HashMap;

const NAMESPACE: &str = "urn:oasis:names:tc:opendocument:xmlns";

/// What a style does, as far as it matters here.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Raises,
    Lowers,
    Hides,
    /// Its font is Symbol.
    ShowsSymbols,
}

pub(super) fn amend(package: &mut Package, missing: &mut Vec<String>) {
    let (mut effects, margins) = package
        .query("styles.xml", |root| (effects_of_styles(root), headers_and_footers(root)))
        .unwrap_or_default();

    package.amend("content.xml", |root, edits| {
        effects.extend(effects_of_styles(root));
        for element in root.descendants().filter(Node::is_element) {
            let effect = attribute(element, "style-name").and_then(|name| effects.get(name));
            amend_element(element, effect.copied(), edits, missing);
        }
        for text in all(root, "body").filter_map(|body| child(body, "text")) {
            for line in &margins {
                edits.append(text, paragraph(line));
            }
        }
    });
}

fn amend_element(
    element: Node,
    effect: Option<Effect>,
    edits: &mut Edits,
    missing: &mut Vec<String>,
) {
    match (element.tag_name().name(), effect) {
        ("span", Some(Effect::Raises)) => edits.enclose(element, RAISED),
        ("span", Some(Effect::Lowers)) => edits.enclose(element, LOWERED),
        ("span" | "p" | "h", Some(Effect::Hides)) => {
            note(missing, HIDDEN_TEXT);
            edits.replace(element.range(), "");
        }
        ("span", Some(Effect::ShowsSymbols)) => {
            edits.map_text(element, |character| symbols::shown("Symbol", character))
        }
        ("fieldmark", _)
            if attribute(element, "type").is_some_and(|kind| kind.ends_with("FORMCHECKBOX")) =>
        {
            let is_checked = all(element, "param").any(|one| {
                attribute(one, "name") == Some("Checkbox_Checked")
                    && attribute(one, "value") == Some("true")
            });
            edits.replace(element.range(), checkbox_text(is_checked));
        }
        ("page", _) => mark_slide(element, effect, edits),
        // On a slide it holds only a placeholder.
        ("page-number", _) => edits.replace(element.range(), ""),
        ("annotation", _) => spell_out_comment(element, edits, missing),
        ("frame", _) if element.ancestors().any(|outer| is(outer, "spreadsheet")) => {
            note(missing, DRAWINGS)
        }
        ("deletion", _) => note(missing, DELETED_TEXT),
        ("list", _) => join_to_list_before(element, edits, missing),
        ("table", Some(Effect::Hides)) => edits.replace(element.range(), ""),
        ("table-row", _) if is_collapsed(element) => {
            note(missing, HIDDEN_CELLS);
            edits.replace(element.range(), "");
        }
        ("table-column", _) if is_collapsed(element) => {
            note(missing, "which columns are hidden, as they are shown here");
        }
        // As it is shown, 04/03 may be in March or in April.
        ("table-cell", _) => {
            if let Some((date, shown)) = attribute(element, "date-value").zip(child(element, "p")) {
                edits.replace(shown.range(), paragraph(&date.replace('T', " ")));
            }
        }
        _ => {}
    }
}

fn is_collapsed(row_or_column: Node) -> bool {
    attribute(row_or_column, "visibility").is_some_and(|value| value != "visible")
}

fn effects_of_styles(root: Node) -> HashMap<String, Effect> {
    let mut effects = HashMap::new();
    for style in all(root, "style") {
        let value_of = |name| style.children().find_map(|properties| attribute(properties, name));
        let position = value_of("text-position").and_then(|value| value.split([' ', '%']).next());
        let effect = match position.unwrap_or("0") {
            _ if matches!(value_of("display"), Some("none" | "false"))
                || value_of("visibility") == Some("hidden") =>
            {
                Effect::Hides
            }
            "0" if value_of("font-name")
                .is_some_and(|font| font.trim_end_matches(char::is_numeric) == "Symbol") =>
            {
                Effect::ShowsSymbols
            }
            "0" => continue,
            rise if rise == "sub" || rise.starts_with('-') => Effect::Lowers,
            _ => Effect::Raises,
        };
        effects.extend(attribute(style, "name").map(|name| (name.to_owned(), effect)));
    }
    effects
}

fn headers_and_footers(root: Node) -> Vec<String> {
    let mut texts = Vec::new();
    for (name, label) in [("header", "Header"), ("header-first", "Header"), ("footer", "Footer")] {
        texts.extend(all(root, name).filter_map(|element| margin(label, element)));
    }
    texts.dedup();
    texts
}

/// The library puts a slide's titles first, so the mark is one.
fn mark_slide(page: Node, effect: Option<Effect>, edits: &mut Edits) {
    let mark = if effect == Some(Effect::Hides) { HIDDEN_SLIDE } else { SLIDE };
    let frame = format!(
        "<frame xmlns=\"{NAMESPACE}:drawing:1.0\" xmlns:p=\"{NAMESPACE}:presentation:1.0\" \
         p:class=\"title\"><text-box>{}</text-box></frame>",
        paragraph(&mark.to_string())
    );
    match page.first_child() {
        Some(first) => edits.insert(first.range().start, frame),
        None => edits.replace(
            page.range(),
            format!("<page xmlns=\"{NAMESPACE}:drawing:1.0\">{frame}</page>"),
        ),
    }
}

fn spell_out_comment(annotation: Node, edits: &mut Edits, missing: &mut Vec<String>) {
    let author = child(annotation, "creator").and_then(|creator| creator.text());
    let text = comment(author, &paragraphs_in(annotation));
    match annotation.parent() {
        Some(cell) if is(cell, "table-cell") => {
            edits.replace(annotation.range(), "");
            edits.append(cell, paragraph(&text));
        }
        Some(page) if is(page, "page") => note(missing, COMMENTS),
        _ => edits.replace(annotation.range(), escaped(&text)),
    }
}

/// Where clause 2.2 follows a remark, its list starts anew within an empty clause, and the library counts
/// that one: "3.1". So the two lists are made one, with the remark in the clause before it.
fn join_to_list_before(list: Node, edits: &mut Edits, missing: &mut Vec<String>) {
    let is_outermost = list.parent().is_some_and(|parent| !is(parent, "list-item"));
    let continued = list.attributes().find(|attribute| attribute.name() == "continue-list");
    if !is_outermost
        || (continued.is_none() && attribute(list, "continue-numbering") != Some("true"))
    {
        return;
    }
    if list.first_element_child().and_then(opening_list).is_none() {
        // The list that it names may lose its name in a join.
        let named = list
            .prev_siblings()
            .find(|other| attribute(*other, "id") == continued.map(|id| id.value()));
        if let Some(continued) = continued.filter(|_| {
            named.and_then(|named| opening_list(named.first_element_child()?)).is_some()
        }) {
            let by_style =
                format!("xmlns:t=\"{NAMESPACE}:text:1.0\" t:continue-numbering=\"true\"");
            edits.replace(continued.range(), by_style);
        }
        return;
    }

    let before = list.prev_siblings().skip(1).find(|other| is(*other, "list"));
    let before =
        before.filter(|other| attribute(*other, "style-name") == attribute(list, "style-name"));
    if before.and_then(|before| join(before, list, edits)).is_none() {
        note(missing, "the right numbers of a list that is resumed after another");
    }
}

fn join(before: Node, list: Node, edits: &mut Edits) -> Option<()> {
    let (mut last, mut first) = (before.last_element_child()?, list.first_element_child()?);
    while let Some(inner) = opening_list(first)
        && let Some(inner_before) = last.last_element_child().filter(|node| is(*node, "list"))
    {
        (last, first) = (inner_before.last_element_child()?, inner.first_element_child()?);
    }

    let last_end = end_tag(last)?;
    edits.replace(last_end..before.range().end, "");
    match opening_list(first) {
        Some(inner) => edits.replace(list.range().start..inner.range().start, ""),
        None => {
            let end_tag = &last.document().input_text()[last_end..last.range().end];
            edits.replace(list.range().start..first.range().start, end_tag);
        }
    }
    Some(())
}

/// The list with which an item begins, if it has no text of its own.
fn opening_list<'a, 'xml>(item: Node<'a, 'xml>) -> Option<Node<'a, 'xml>> {
    item.first_element_child().filter(|first| is(*first, "list"))
}

fn paragraph(text: &str) -> String {
    format!("<p xmlns=\"{NAMESPACE}:text:1.0\">{}</p>", escaped(text))
}
