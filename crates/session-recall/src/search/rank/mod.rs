//! Ranking for conversations. BM25 scores a passage's own words; the passages around it, its
//! session, its speaker and its date then adjust that, because an answer seldom repeats its
//! question.
//!
//! `stages` lists the steps in order, and `tests` shows what each is for.

mod closeness;
mod measure;
mod neighbours;
mod period_sample;
mod score;
mod stages;
#[cfg(test)]
mod tests;

pub(crate) use {
    score::{Goal, Ranked},
    stages::rank,
};
