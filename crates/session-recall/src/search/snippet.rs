//! The part of a message that shows why it was found.

use super::{query::Query, term_mask::TermMask};
use crate::language::words::{self, Purpose};
use session_core::text::SENTENCE_ENDS;
use std::ops::Range;

const SNIPPET_BYTES: usize = 240;
/// How much is shown before the first match.
const LEAD_BYTES: usize = 60;
/// Bounds the cost of a text that is nothing but matches.
const MOST_MATCHES_COUNTED: usize = 64;

/// One of the query's terms in the text.
struct Match {
    at: Range<usize>,
    term: TermMask,
}

pub(super) struct Snippet {
    pub text: String,
    /// The query's terms that the text has just as the query wrote them, but for letter case.
    pub verbatim: TermMask,
    /// The one in which the matches begin.
    pub sentence: Range<usize>,
}

/// The stretch of `text` with the most different query terms, each match between `«` and `»`.
pub(super) fn snippet(text: &str, query: &Query) -> Snippet {
    let matches = find_matches(text, query);
    let first_match = richest_start(&matches);
    let stretch = stretch_around(text, first_match);

    let mut shown = String::new();
    if stretch.start > 0 {
        shown.push('…');
    }
    push_marked(&mut shown, text, &stretch, &matches);
    if stretch.end < text.len() {
        shown.push('…');
    }
    let sentence = sentence_at(text, first_match);
    Snippet { text: shown, verbatim: verbatim_terms(text, &matches, query), sentence }
}

fn sentence_at(text: &str, offset: usize) -> Range<usize> {
    let mut start = 0;
    let mut end = 0;
    for piece in text.split_inclusive(SENTENCE_ENDS) {
        end += piece.len();
        // A full stop within a number or a name ends nothing.
        let goes_on = piece.ends_with('.') && text[end..].starts_with(char::is_alphanumeric);
        if !goes_on && end > offset {
            break;
        } else if !goes_on {
            start = end;
        }
    }
    let sentence = &text[start..end];
    let start = end - sentence.trim_start().len();
    start..start + sentence.trim().len()
}

fn verbatim_terms(text: &str, matches: &[Match], query: &Query) -> TermMask {
    let mut verbatim = TermMask::NONE;
    for Match { at, term } in matches {
        let written = text[at.clone()].to_lowercase();
        if term.places().any(|place| query.terms[place].written.to_lowercase() == written) {
            verbatim |= *term;
        }
    }
    verbatim
}

/// In the order of their starts. They may overlap, as a compound does its parts.
fn find_matches(text: &str, query: &Query) -> Vec<Match> {
    let mut matches = Vec::new();
    for term in words::terms(text, Purpose::Index) {
        if let Some(place) = query.place_of(&term.text).or_else(|| query.place_of_loose(&term.text))
        {
            matches.push(Match { at: term.at, term: TermMask::only(place) });
        }
    }
    matches.sort_by_key(|found| found.at.start);
    matches
}

/// Where the first match starts from which a snippet would show the most different terms.
fn richest_start(matches: &[Match]) -> usize {
    let mut best_start = 0;
    let mut most_terms = 0;
    for (place, first) in matches.iter().enumerate() {
        let end = first.at.start + SNIPPET_BYTES - LEAD_BYTES;
        let following = matches[place..].iter().take(MOST_MATCHES_COUNTED);

        let mut terms = TermMask::NONE;
        for shown in following.take_while(|found| found.at.start < end) {
            terms |= shown.term;
        }
        if terms.count() > most_terms {
            most_terms = terms.count();
            best_start = first.at.start;
        }
    }
    best_start
}

fn stretch_around(text: &str, first_match: usize) -> Range<usize> {
    let latest_start = text.len().saturating_sub(SNIPPET_BYTES);
    let mut start =
        text.floor_char_boundary(first_match.saturating_sub(LEAD_BYTES).min(latest_start));
    let end = text.floor_char_boundary(start + SNIPPET_BYTES);

    // It should not begin in the middle of a word.
    if start > 0
        && let Some(space) = text[start..first_match].find(' ')
    {
        start += space + 1;
    }
    start..end
}

fn push_marked(shown: &mut String, text: &str, stretch: &Range<usize>, matches: &[Match]) {
    let mut copied = stretch.start;
    for Match { at, .. } in matches {
        if at.start < stretch.start || at.end > stretch.end {
            continue;
        }

        let continues_last_match = at.start <= copied && shown.ends_with('»');
        if continues_last_match {
            shown.pop();
        } else {
            push_unmarked(shown, &text[copied..at.start]);
            shown.push('«');
            copied = at.start;
        }

        let end = at.end.max(copied);
        shown.push_str(&text[copied..end]);
        shown.push('»');
        copied = end;
    }
    push_unmarked(shown, &text[copied..stretch.end]);
}

/// The text's own guillemets must not be taken for ours.
fn push_unmarked(shown: &mut String, text: &str) {
    shown.push_str(&text.replace(['«', '»'], "\""));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, query: &str) -> String {
        snippet(text, &Query::parse(query, &jiff::ZonedDateTime::default())).text
    }

    #[test]
    fn matches_are_marked_and_nothing_else_is() {
        let shown = shown("我们去北京了 «with» Dogs", "北京 dog");
        assert_eq!(shown, "我们去«北京»了 \"with\" «Dogs»");
    }

    #[test]
    fn a_sentence_goes_on_past_the_point_of_a_number() {
        let text = "One. Clause 2.1 says 3.5 days.\nThree";
        assert_eq!(&text[sentence_at(text, 16)], "Clause 2.1 says 3.5 days.");
        assert_eq!(&text[sentence_at(text, text.len() - 1)], "Three");
    }

    #[test]
    fn a_long_text_is_cut_to_the_stretch_with_the_most_terms() {
        let long = format!("red {} a red foo-bar {}", "x ".repeat(300), "y ".repeat(300));
        let shown = shown(&long, "red foo-bar");
        assert!(shown.starts_with("…x"), "{shown}");
        assert!(shown.contains("a «red» «foo-bar» y"), "{shown}");
        assert!(shown.ends_with('…'), "{shown}");
    }
}
