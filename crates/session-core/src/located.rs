//! The lines that say where in a document its text stands, so that a quotation can name the place.

use std::ops::Range;

/// What a document is divided into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartKind {
    Page,
    Sheet,
    Slide,
}

impl PartKind {
    /// That of `text`, if it is a document's.
    pub fn of(text: &str) -> Option<Self> {
        [Self::Page, Self::Sheet, Self::Slide]
            .into_iter()
            .find(|kind| text.starts_with(kind.mark()))
    }

    /// The line with which the part of this number or name begins.
    pub fn heading(self, label: &str) -> String {
        format!("{}{}]", self.mark(), label.replace('\n', " "))
    }

    /// A part's text, in which no line passes for a heading.
    pub fn escape(self, text: &str) -> String {
        let lines = text.split_inclusive('\n');
        lines
            .flat_map(|line| [if line.starts_with(self.mark()) { " " } else { "" }, line])
            .collect()
    }

    fn mark(self) -> &'static str {
        match self {
            Self::Page => "[Page ",
            Self::Sheet => "[Sheet ",
            Self::Slide => "[Slide ",
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Page => "page",
            Self::Sheet => "sheet",
            Self::Slide => "slide",
        }
    }
}

/// Where each part after the first begins.
pub fn part_starts(text: &str) -> Vec<usize> {
    let Some(kind) = PartKind::of(text) else { return Vec::new() };
    text.match_indices(&format!("\n{}", kind.mark()))
        .map(|(line_break, _)| line_break + 1)
        .collect()
}

/// Each part's number or name, with its bytes.
pub fn parts(text: &str) -> Vec<(&str, Range<usize>)> {
    let Some(kind) = PartKind::of(text) else { return Vec::new() };
    let bounds = [vec![0], part_starts(text), vec![text.len()]].concat();
    let labelled = bounds.windows(2).filter_map(|pair| {
        let label = text[pair[0] + kind.mark().len()..].lines().next()?.strip_suffix(']')?;
        Some((label, pair[0]..pair[1]))
    });
    labelled.collect()
}

/// The place of these bytes, such as "page 250" or "pages 3 to 4", if `text` is a document's.
pub fn place_in(text: &str, bytes: Range<usize>) -> Option<String> {
    let kind = PartKind::of(text)?;
    let (mark, word) = (kind.mark(), kind.word());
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
        let text =
            format!("{}\none\n{}\ntwo", PartKind::Page.heading("1"), PartKind::Page.heading("2"));
        let second = text.rfind('[').unwrap();
        assert_eq!(part_starts(&text), [second]);
        assert_eq!(parts(&text), [("1", 0..second), ("2", second..text.len())]);
        assert_eq!(place_in(&text, 0..second).unwrap(), "page 1");
        assert_eq!(place_in(&text, second..text.len()).unwrap(), "page 2");
        assert_eq!(place_in(&text, second - 1..second + 1).unwrap(), "pages 1 to 2");
        assert_eq!(place_in("plain\n[Page 2]\n", 12..13), None);
    }
}
