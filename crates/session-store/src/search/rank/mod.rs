//! Ranking for conversations. BM25 scores a message's own words; the messages around it, its
//! session, its speaker and its date then adjust that, because an answer seldom repeats its
//! question.
//!
//! `stages` lists the steps in order, and `tests` shows what each is for.

mod closeness;
mod measure;
mod score;
mod stages;
#[cfg(test)]
mod tests;

pub(super) use {score::Ranked, stages::rank};
