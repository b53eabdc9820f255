//! Search over the passages of one user's messages.
//!
//! `find` runs a search: `covered` says which sessions it has and brings the index level with them, `query`
//! reads the question, `candidates` and `semantic` propose passages, and `rank` orders them.

mod batches;
mod calibration;
mod candidates;
mod catch_up;
mod covered;
mod documents;
mod eligible;
mod embed;
mod find;
mod likeliest;
pub(crate) mod marks;
mod other_languages;
mod query;
mod rank;
mod roster;
mod semantic;
mod snippet;
mod term_mask;
pub(crate) mod weights;

pub(crate) use {
    calibration::Close,
    candidates::idf,
    catch_up::{Bound, catch_up_for, update_index},
    covered::Covered,
    eligible::Eligible,
    find::{check_length, search},
    other_languages::has_other_languages,
    query::{Query, TermKind},
    rank::{Goal, Ranked, Ranking},
    semantic::{QueryMeaning, SemanticSearch},
};
pub use {catch_up::IndexReport, find::SearchFilter};
