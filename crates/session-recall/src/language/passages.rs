//! Cuts a text into passages, which are what is indexed, embedded and quoted.

use std::ops::Range;

/// A text of up to this many characters is one passage, and so is quoted whole.
const WHOLE_CHARS: usize = 1_200;
/// About a paragraph.
const USUAL_BYTES: usize = 500;

/// Where a passage may end, best first. It ends after the mark.
const BREAKS: [&[&str]; 4] =
    [&["\n\n", "\n\r\n"], &["\n"], &[". ", "? ", "! ", "。", "？", "！", "। "], &[" ", "，"]];

/// At most `most` passages, in order, which cover the text. They grow to keep to that number. One begins
/// at each of `starts`, unless those are too many, so that a quotation is from one page.
pub(crate) fn split(text: &str, starts: &[usize], most: usize) -> Vec<Range<usize>> {
    if starts.is_empty() && text.chars().nth(WHOLE_CHARS).is_none() {
        return vec![Range { start: 0, end: text.len() }];
    }
    let starts = if starts.len() <= most * 3 / 4 { starts } else { &[] };
    let bytes = USUAL_BYTES.max(2 * text.len().div_ceil(most - starts.len()));

    let mut passages = Vec::new();
    let mut start = 0;
    for end in starts.iter().copied().chain([text.len()]) {
        let own = split_into(&text[start..end], bytes).into_iter();
        passages.extend(own.map(|own| start + own.start..start + own.end));
        start = end;
    }
    passages
}

/// Passages of about `bytes`, and of at least half of that.
pub(crate) fn split_into(text: &str, bytes: usize) -> Vec<Range<usize>> {
    let shortest = bytes * 3 / 4;
    let longest = bytes * 5 / 4;

    let mut passages = Vec::new();
    let mut start = 0;
    // The last takes in what would be too short to stand alone.
    while text.len() - start > bytes + shortest {
        let earliest = text.ceil_char_boundary(start + shortest.max(1));
        let latest = text.ceil_char_boundary(start + longest.max(1));
        let end = earliest + best_break(&text[earliest..latest]);
        passages.push(start..end);
        start = end;
    }
    passages.push(start..text.len());
    passages
}

fn best_break(stretch: &str) -> usize {
    for marks in BREAKS {
        let ends = marks.iter().filter_map(|mark| Some(stretch.find(mark)? + mark.len()));
        if let Some(end) = ends.min() {
            return end;
        }
    }
    stretch.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_text_is_whole_and_a_long_one_is_cut_between_paragraphs() {
        assert_eq!(split(&"é".repeat(WHOLE_CHARS), &[], 100).len(), 1);

        let paragraph = format!("{}\n\n", "Some words. ".repeat(40));
        let text = paragraph.repeat(4);
        let passages: Vec<_> = split(&text, &[], 100).into_iter().map(|at| &text[at]).collect();
        assert_eq!(passages, [&paragraph; 4]);
    }

    #[test]
    fn no_passage_spans_two_pages_unless_there_are_too_many() {
        assert_eq!(split("one two six", &[4, 8], 4), [0..4, 4..8, 8..11]);
        assert_eq!(split("one two six", &[4, 8], 2).len(), 1);
    }

    #[test]
    fn any_text_is_covered_by_no_more_passages_than_are_allowed() {
        for piece in ["x", "word ", "我们。", "\n", "🙂"] {
            let text = piece.repeat(20_000);
            let passages = split(&text, &[], 16);
            assert!((2..=16).contains(&passages.len()), "{piece}: {}", passages.len());

            let joined: String = passages.into_iter().map(|at| &text[at]).collect();
            assert_eq!(joined, text);
        }
    }
}
