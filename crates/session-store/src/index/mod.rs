//! The search indexes, which are opened beside a store and know nothing of it.

mod document;
mod fts;
mod interface;
mod key;
mod postgres;
mod quantised;

pub(crate) use {
    document::{Document, Form, Voice},
    fts::{FtsIndexes, in_memory},
    interface::{Batch, Index, IndexedSession, Indexes, Posting, Scope, Similar, Terms, Tier},
    key::{Key, MOST_MESSAGES, MOST_PARTS},
    postgres::PostgresIndexes,
};
