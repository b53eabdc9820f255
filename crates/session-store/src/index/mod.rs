//! The search indexes, which are opened beside a store and know nothing of it.

mod document;
mod fts;
mod interface;
mod key;
mod nearest;
mod postgres;
mod quantised;
mod scope;

pub use {
    document::{Document, Form, Voice},
    fts::in_memory,
    interface::{Batch, Index, IndexedSession, Posting, Similar, Terms, Tier},
    key::{Key, MOST_MESSAGES, MOST_PARTS},
    scope::Scope,
};
pub(crate) use {fts::FtsIndexes, interface::Indexes, postgres::PostgresIndexes};
