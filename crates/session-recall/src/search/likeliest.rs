//! Which sessions to index first, when there are too many to index in one turn.

use super::{Query, idf};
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
        found.fold(0_u64, |held, found| held | 1 << found.pattern().as_usize())
    };

    let mut looked_at = Vec::from_iter(sessions.iter().map(|listed| (0, *listed)));
    let share =
        sessions.len().div_ceil(thread::available_parallelism().map_or(1, usize::from)).max(1);
    thread::scope(|scope| {
        for part in looked_at.chunks_mut(share).filter(|_| !query.terms.is_empty()) {
            scope.spawn(|| part.iter_mut().for_each(|(held, listed)| *held = words_in(listed)));
        }
    });

    let has = |held: u64, place: usize| held >> place & 1 == 1;
    let holders_of = |place| looked_at.iter().filter(|(held, _)| has(*held, place)).count();
    let weights = Vec::from_iter(
        (0..query.terms.len()).map(|place| idf(holders_of(place) as f64, sessions.len() as f64)),
    );
    let score = |held| -> f64 {
        (0..weights.len()).filter(|place| has(held, *place)).map(|place| weights[place]).sum()
    };

    let mut scored =
        Vec::from_iter(looked_at.into_iter().map(|(held, listed)| (score(held), listed)));
    scored.sort_unstable_by(|(one, first), (other, second)| {
        other.total_cmp(one).then(second.updated_at.cmp(&first.updated_at))
    });
    scored.into_iter().map(|(_, listed)| listed).collect()
}
