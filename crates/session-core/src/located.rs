//! The lines that say where in a document its text stands, so that a quotation can name the place.

use std::ops::Range;

const PAGE: &str = "[Page ";
const SHEET: &str = "[Sheet ";

pub fn page_heading(number: u32) -> String {
    format!("{PAGE}{number}]")
}

pub fn sheet_heading(name: &str) -> String {
    format!("{SHEET}{}]", name.replace('\n', " "))
}

/// The mark of its headings and the word for its parts, if `text` is a document's.
fn kind_of(text: &str) -> Option<(&'static str, &'static str)> {
    [(PAGE, "page"), (SHEET, "sheet")].into_iter().find(|(mark, _)| text.starts_with(mark))
}

/// Where each page or sheet after the first begins.
pub fn part_starts(text: &str) -> Vec<usize> {
    let Some((mark, _)) = kind_of(text) else { return Vec::new() };
    text.match_indices(&format!("\n{mark}")).map(|(line_break, _)| line_break + 1).collect()
}

/// The place of these bytes, such as "page 250" or "pages 3 to 4", if `text` is a document's.
pub fn place_in(text: &str, bytes: Range<usize>) -> Option<String> {
    let (mark, word) = kind_of(text)?;
    let label_at = |offset: usize| {
        let end = text.floor_char_boundary(offset.saturating_add(mark.len()));
        let start = text[..end].rfind(&format!("\n{mark}")).map_or(0, |line_break| line_break + 1);
        let label = text[start + mark.len()..].lines().next()?.strip_suffix(']')?;
        Some(crate::text::one_line(label, 60))
    };
    let first = label_at(bytes.start)?;
    Some(match label_at(bytes.end.saturating_sub(1)).filter(|last| *last != first) {
        Some(last) => format!("{word}s {first} to {last}"),
        None => format!("{word} {first}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_counts_from_its_own_start_on() {
        let text = format!("{}\none\n{}\ntwo", page_heading(1), page_heading(2));
        let second = text.rfind('[').unwrap();
        assert_eq!(part_starts(&text), [second]);
        assert_eq!(place_in(&text, 0..second).unwrap(), "page 1");
        assert_eq!(place_in(&text, second..text.len()).unwrap(), "page 2");
        assert_eq!(place_in(&text, second - 1..second + 1).unwrap(), "pages 1 to 2");
        assert_eq!(place_in("plain\n[Page 2]\n", 12..13), None);
    }
}
