//! Which sessions to index first, when there are too many to index in one turn.

use super::{Query, idf, term_mask::TermMask};
use aho_corasick::AhoCorasick;
use session_core::limits::MIB;
use session_store::{Corpus, ListedSession};
use std::thread;

const BYTES_LOOKED_AT: usize = 4 * MIB;

/// First those whose stored text has the most and the rarest of the query's words, and of those alike the newest.
pub(super) fn likeliest_first(
    corpus: &Corpus,
    sessions: &[ListedSession],
    query: &Query,
) -> Vec<ListedSession> {
    // The stem of "allergy" ends in an i.
    let stems = query.terms.iter().map(|term| term.text.strip_suffix('i').unwrap_or(&term.text));
    let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(stems).ok();
    let words_in = |listed: &ListedSession| {
        let text = corpus.skim(listed.id, BYTES_LOOKED_AT).unwrap_or_default();
        let found = finder.iter().flat_map(|finder| finder.find_iter(&text));
        found.fold(TermMask::NONE, |held, found| held | TermMask::only(found.pattern().as_usize()))
    };

    let mut looked_at = Vec::from_iter(sessions.iter().map(|listed| (TermMask::NONE, *listed)));
    let share =
        sessions.len().div_ceil(thread::available_parallelism().map_or(1, usize::from)).max(1);
    thread::scope(|scope| {
        for part in looked_at.chunks_mut(share).filter(|_| !query.terms.is_empty()) {
            scope.spawn(|| part.iter_mut().for_each(|(held, listed)| *held = words_in(listed)));
        }
    });

    let holders_of = |place| looked_at.iter().filter(|(held, _)| held.contains(place)).count();
    let weights = Vec::from_iter(
        (0..query.terms.len()).map(|place| idf(holders_of(place) as f64, sessions.len() as f64)),
    );

    let mut scored =
        Vec::from_iter(looked_at.into_iter().map(|(held, listed)| (held.weight(&weights), listed)));
    scored.sort_unstable_by(|(one, first), (other, second)| {
        other.total_cmp(one).then(second.updated_at.cmp(&first.updated_at))
    });
    scored.into_iter().map(|(_, listed)| listed).collect()
}
