//! The weights of ranking. They were chosen on half of each data set, and `docs/performance.md` shows
//! what reach loses without them.

/// The share of its words, or of its closeness, that a message lends to the next and the last.
pub(super) const NEIGHBOUR: f64 = 0.5;
/// What it lends to the messages beyond those, which are usually by the same speaker.
pub(super) const SECOND_NEIGHBOUR: f64 = 0.35;
/// For a model's or a tool's words, against a person's.
pub(super) const REPLY: f64 = 0.25;
/// For a file's words, against a person's.
pub(super) const FILE: f64 = 0.8;
/// For the words of a speaker whom the query names.
pub(super) const NAMED_SPEAKER: f64 = 2.0;
/// What is added to the factor 1 for what was said at the date that the query names.
pub(super) const NAMED_DATE: f64 = 3.0;
/// What standing for the query's period is worth, against all of its words.
pub(super) const PERIOD: f64 = 0.25;
/// Recall divides a score by the passage's length to this power, since it fills a budget.
pub(super) const LENGTH_POWER: f64 = 0.3;
/// For each passage of a message but its best.
pub(super) const FURTHER_PASSAGE: f64 = 0.5;
/// In fusion, a rank by words counts in full for a message that holds this share of the query's words.
pub(super) const TRUSTED_COVERAGE: f64 = 0.5;
/// What reciprocal rank fusion adds to each rank. A small one lets the top of either list through.
const RANK_OFFSET: f64 = 5.0;

/// What a place in one list, from 1, adds to a fused score.
pub(crate) fn of_rank(rank: usize) -> f64 {
    1.0 / (RANK_OFFSET + rank as f64)
}
