//! What the library passes over in a workbook.

use super::{
    note,
    package::{Edits, Package, all, attribute, child, escaped},
};
use crate::{content::counted, kind::ZIP};
use calamine::{Reader, SheetVisible, Sheets};
use roxmltree::Node;
use std::{
    collections::{BTreeMap, HashMap},
    io::Cursor,
};

pub(super) const HIDDEN_CELLS: &str = "hidden rows or columns";
pub(super) const DRAWINGS: &str = "any charts, pictures and text boxes";
const NAMESPACE: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
/// A sheet with none of these needs no second reading.
const SIGNS: [&str; 5] = ["f></", "f><v/>", "f><v />", "f><v></v>", "hidden=\""];

/// The library names no sheet if only one is shown.
pub(super) fn first_name(bytes: &[u8], missing: &mut Vec<String>) -> String {
    let Ok(workbook) = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)) else {
        return "1".to_owned();
    };
    if !bytes.starts_with(ZIP) || matches!(workbook, Sheets::Xlsb(_)) {
        note(missing, "any comments, and any hidden rows or columns");
    }
    let sheets = workbook.sheets_metadata().iter();
    let (shown, hidden): (Vec<_>, Vec<_>) =
        sheets.partition(|sheet| sheet.visible == SheetVisible::Visible);
    missing.extend(counted(hidden.len(), "hidden sheet"));
    shown.first().map_or_else(|| "1".to_owned(), |sheet| sheet.name.clone())
}

pub(super) fn amend(package: &mut Package, missing: &mut Vec<String>) {
    if !package.names(|name| name.starts_with("xl/drawings/drawing")).is_empty() {
        note(missing, DRAWINGS);
    }
    for name in package.names(|name| name.starts_with("xl/worksheets/") && name.ends_with(".xml")) {
        let comments = comments_of(&name, package).unwrap_or_default();
        let has_sign = |xml: String| SIGNS.iter().any(|sign| xml.contains(sign));
        if comments.is_empty() && !package.text(&name).is_some_and(has_sign) {
            continue;
        }
        package.amend(&name, |root, edits| {
            if all(root, "row").chain(all(root, "col")).any(is_hidden) {
                note(missing, HIDDEN_CELLS);
            }
            all(root, "c").for_each(|cell| show_formula(cell, edits));
            add_comments(root, comments, edits);
        });
    }
}

fn is_hidden(element: Node) -> bool {
    matches!(attribute(element, "hidden"), Some("1" | "true"))
}

/// A program that writes a workbook often leaves its formulas with no results.
fn show_formula(cell: Node, edits: &mut Edits) {
    let value = child(cell, "v");
    let has_result =
        value.is_some_and(|value| value.has_children() || attribute(cell, "t") == Some("str"));
    if let Some(formula) = child(cell, "f").filter(|_| !has_result) {
        let place = attribute(cell, "r").map(|place| format!("r=\"{place}\"")).unwrap_or_default();
        let text = format!("={}", formula.text().unwrap_or("(as in the cell before)"));
        edits.replace(cell.range(), text_cell(&place, &text));
    }
}

/// Each cell's address, with what was remarked on it.
fn comments_of(sheet: &str, package: &mut Package) -> Option<Vec<(String, String)>> {
    let (folder, file) = sheet.rsplit_once('/')?;
    let target = package.query(&format!("{folder}/_rels/{file}.rels"), |root| {
        let is_comments =
            |link: &Node| attribute(*link, "Type").is_some_and(|kind| kind.ends_with("/comments"));
        Some(attribute(all(root, "Relationship").find(is_comments)?, "Target")?.to_owned())
    })??;
    package.query(target.replacen("../", "xl/", 1).trim_start_matches('/'), |root| {
        let mut comments = Vec::new();
        for comment in all(root, "comment") {
            let text = String::from_iter(all(comment, "t").filter_map(|text| text.text()));
            comments.push((attribute(comment, "ref").unwrap_or_default().to_owned(), text));
        }
        comments
    })
}

/// They go in their rows, after the last column. Within a cell, one would undo the number's format.
fn add_comments(root: Node, comments: Vec<(String, String)>, edits: &mut Edits) {
    let rows: HashMap<&str, Node> =
        all(root, "row").filter_map(|row| Some((attribute(row, "r")?, row))).collect();
    let width_of =
        |row: Node| all(row, "c").last().and_then(|last| attribute(last, "r")).map_or(0, column_of);
    let width = rows.values().map(|row| width_of(*row)).max().unwrap_or(0);

    let mut by_row: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (place, text) in &comments {
        let row = place.trim_start_matches(char::is_alphabetic);
        by_row.entry(row).or_default().push(format!("[Comment on {place}: {text}]"));
    }
    for (number, texts) in by_row {
        let cell = text_cell("", &texts.join(" "));
        let is_in_row = rows.get(number).is_some_and(|row| {
            let gap = format!("<c xmlns=\"{NAMESPACE}\"/>").repeat(width - width_of(*row));
            edits.append(*row, gap + &cell)
        });
        if let Some(data) = all(root, "sheetData").next().filter(|_| !is_in_row) {
            edits.append(data, format!("<row xmlns=\"{NAMESPACE}\">{cell}</row>"));
        }
    }
}

/// 1 for `A7`, and 27 for `AA7`.
fn column_of(place: &str) -> usize {
    let letters = place.bytes().take_while(u8::is_ascii_uppercase).take(3);
    letters.fold(0, |column, letter| column * 26 + usize::from(letter - b'A' + 1))
}

fn text_cell(attributes: &str, text: &str) -> String {
    let text = escaped(text);
    format!("<c xmlns=\"{NAMESPACE}\" {attributes} t=\"inlineStr\"><is><t>{text}</t></is></c>")
}
