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

/// Where each part begins, with its number or name. Pages and slides are numbered in order, so a line
/// that only looks like a heading, as in a PDF that an earlier release read, begins none.
fn headings(text: &str, kind: PartKind) -> impl Iterator<Item = (usize, &str)> {
    let mark = kind.mark();
    let mut count = 0;
    text.match_indices(mark).filter_map(move |(start, _)| {
        if start > 0 && !text[..start].ends_with('\n') {
            return None;
        }
        let label = text[start + mark.len()..].lines().next()?.strip_suffix(']')?;
        let is_next = kind == PartKind::Sheet || label.parse() == Ok(count + 1);
        count += usize::from(is_next);
        is_next.then_some((start, label))
    })
}

/// Where each part after the first begins.
pub fn part_starts(text: &str) -> Vec<usize> {
    parts(text).into_iter().skip(1).map(|(_, bytes)| bytes.start).collect()
}

/// Each part's number or name, with its bytes.
pub fn parts(text: &str) -> Vec<(&str, Range<usize>)> {
    let Some(kind) = PartKind::of(text) else { return Vec::new() };
    let all = Vec::from_iter(headings(text, kind));
    let ends = all.iter().skip(1).map(|(start, _)| *start).chain([text.len()]);
    all.iter().zip(ends).map(|(&(start, label), end)| (label, start..end)).collect()
}

/// The place of these bytes, such as "page 250" or "pages 3 to 4", if `text` is a document's.
pub fn place_in(text: &str, bytes: Range<usize>) -> Option<String> {
    let kind = PartKind::of(text)?;
    let (mut first, mut last) = (None, None);
    for (start, label) in headings(text, kind) {
        if start <= bytes.start {
            first = Some(label);
        } else if start < bytes.end {
            last = Some(label);
        } else {
            break;
        }
    }
    let shown = |label| crate::text::one_line(label, 60);
    let (word, first) = (kind.word(), shown(first?));
    Some(match last {
        Some(last) => format!("{word}s {first} to {}", shown(last)),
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

    #[test]
    fn a_line_that_names_another_page_begins_none() {
        let text = "[Page 1]\n[Page 102]\none\n[Page 2]\ntwo";
        assert_eq!(parts(text), [("1", 0..24), ("2", 24..text.len())]);
        assert_eq!(place_in(text, 20..23).unwrap(), "page 1");
    }
}
