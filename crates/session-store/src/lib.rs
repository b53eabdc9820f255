//! Keeps and searches chat transcripts.

pub mod browse;
pub mod embedder;
pub mod error;
pub mod forget;
mod log;
pub mod search;
pub mod sessions;
pub mod store;
