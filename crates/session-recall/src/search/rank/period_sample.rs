//! The messages that stand for a period, when the query is after the period itself.

use foldhash::HashMap;
use session_store::index::{Key, Posting, Tier};

const MOST_SAMPLED: usize = 80;
/// How quickly a session's later messages count for less, so that every session gets its turn.
const FALL_PER_MESSAGE: f64 = 0.15;
const OTHERS_SHARE: f64 = 0.6;

/// Each with a strength of up to 1. `postings` are in the order of their keys.
pub(super) fn sample(postings: &[Posting]) -> HashMap<Key, f64> {
    let mut strengths = Vec::with_capacity(postings.len());
    for session in postings.chunk_by(|a, b| a.key.session() == b.key.session()) {
        for (place, posting) in session.iter().enumerate() {
            let share = if posting.tier == Tier::People { 1.0 } else { OTHERS_SHARE };
            strengths.push((posting.key, share / (1.0 + FALL_PER_MESSAGE * place as f64)));
        }
    }
    strengths.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    strengths.into_iter().take(MOST_SAMPLED).collect()
}
