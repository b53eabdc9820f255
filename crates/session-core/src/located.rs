//! The lines that say where in a document its text stands, so that a quotation can name the place.

const PAGE: &str = "[Page ";
const SHEET: &str = "[Sheet ";

pub fn page_heading(number: u32) -> String {
    format!("{PAGE}{number}]")
}

pub fn sheet_heading(name: &str) -> String {
    format!("{SHEET}{}]", name.replace('\n', " "))
}

/// The place of the byte at `offset`, such as "page 250", if `text` is a document's.
pub fn place_in(text: &str, offset: usize) -> Option<String> {
    let (mark, word) =
        [(PAGE, "page"), (SHEET, "sheet")].into_iter().find(|(mark, _)| text.starts_with(mark))?;
    let end = text.floor_char_boundary(offset.saturating_add(mark.len()));
    let start = text[..end].rfind(&format!("\n{mark}")).map_or(0, |line_break| line_break + 1);
    let label = text[start + mark.len()..].lines().next()?.strip_suffix(']')?;
    Some(format!("{word} {}", crate::text::one_line(label, 60)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_counts_from_its_own_start_on() {
        let text = format!("{}\none\n{}\ntwo", page_heading(1), page_heading(2));
        let second = text.rfind('[').unwrap();
        assert_eq!(place_in(&text, second - 1).unwrap(), "page 1");
        assert_eq!(place_in(&text, second).unwrap(), "page 2");
        assert_eq!(place_in("plain\n[Page 2]\n", 12), None);
    }
}
