//! Search over the passages of one user's messages.
//!
//! `find` runs a search: `catch_up` brings the index level with the transcripts, `query` reads the
//! question, `candidates` and `semantic` propose passages, and `rank` orders them.

mod batches;
mod candidates;
mod catch_up;
mod covered;
mod documents;
mod eligible;
mod embed;
mod find;
pub(crate) mod marks;
mod query;
mod rank;
mod semantic;
mod snippet;
mod term_mask;

pub use {catch_up::IndexReport, find::SearchFilter};
pub(crate) use {
    catch_up::{Backlog, catch_up_for, catch_up_with_files, index_only, update_index},
    covered::Covered,
    eligible::Eligible,
    find::{check_length, search},
    query::{Query, TermKind},
    rank::{Goal, Ranked, rank},
    semantic::{QueryMeaning, SemanticSearch},
};
