//! Search over one user's messages.
//!
//! `find` runs a search: `catch_up` brings the index level with the transcripts, `query` reads the
//! question, `candidates` and `semantic` propose messages, and `rank` orders them.

mod candidates;
mod catch_up;
mod corpus;
mod dates;
mod english;
mod find;
mod query;
mod rank;
mod semantic;
mod snippet;
mod term_mask;
mod words;

pub use {catch_up::IndexReport, find::SearchFilter};
pub(crate) use {catch_up::update_index, corpus::Corpus, find::search, semantic::SemanticSearch};
