//! Ranking for conversations. A passage is ranked by its words, with BM25, and by its meaning, and the two
//! ranks are fused. It borrows from the messages around it, because an answer seldom repeats its question.
//!
//! `stages` lists the steps in order, and `tests` shows what each is for.

mod measure;
mod period_sample;
mod score;
mod stages;
#[cfg(test)]
mod tests;

pub(crate) use {
    score::{Goal, Ranked},
    stages::Ranking,
};
