//! The part of a message that shows why it was found.

use super::{query::Query, words};
use std::ops::Range;

const SNIPPET_BYTES: usize = 240;
const LEAD_BYTES: usize = 60;

/// The stretch of `text` with the most different query terms, each match between `«` and `»`.
pub(super) fn snippet(text: &str, query: &Query) -> String {
    let mut matches: Vec<(Range<usize>, usize)> = Vec::new();
    words::terms(text, |term| {
        matches.extend(query.place_of(&term.text).map(|place| (term.at, place)))
    });
    matches.sort_by_key(|(at, _)| at.start);
    let variety = |first: usize| {
        let end = matches[first].0.start + SNIPPET_BYTES - LEAD_BYTES;
        let shown = matches[first..].iter().take_while(|(at, _)| at.start < end).take(64);
        shown.fold(0_u64, |held, (_, place)| held | 1 << place).count_ones()
    };
    let best = (0..matches.len())
        .rev()
        .max_by_key(|&first| variety(first))
        .map_or(0, |first| matches[first].0.start);
    let mut start = text.floor_char_boundary(
        best.saturating_sub(LEAD_BYTES).min(text.len().saturating_sub(SNIPPET_BYTES)),
    );
    let end = text.floor_char_boundary(start + SNIPPET_BYTES);
    if start > 0 {
        start += text[start..best].find(' ').map_or(0, |space| space + 1);
    }

    let mut shown = String::from(if start > 0 { "…" } else { "" });
    let mut at = start;
    let plain = |part: &str| part.replace(['«', '»'], "\"");
    for (found, _) in matches.iter().filter(|(found, _)| found.start >= start && found.end <= end) {
        if found.start > at || !shown.ends_with('»') {
            shown += &format!("{}«", plain(&text[at..found.start]));
            at = found.start;
        } else {
            shown.pop();
        }
        shown += &format!("{}»", &text[at..found.end.max(at)]);
        at = found.end.max(at);
    }
    shown + &plain(&text[at..end]) + if end < text.len() { "…" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_are_marked_in_the_best_stretch() {
        assert_eq!(
            snippet("我们去北京了 with Dogs", &Query::parse("北京 dog")),
            "我们去«北京»了 with «Dogs»"
        );
        let long = format!("red {} a red foo-bar {}", "x ".repeat(300), "y ".repeat(300));
        let shown = snippet(&long, &Query::parse("red foo-bar"));
        assert!(
            shown.starts_with("…x")
                && shown.contains("a «red» «foo-bar» y")
                && shown.ends_with('…'),
            "{shown}"
        );
    }
}
