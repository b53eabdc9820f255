//! The search indexes, which are opened beside a store and know nothing of it.

mod fts;
mod interface;
mod postgres;

pub(crate) use {
    fts::FtsIndexes,
    interface::{Batch, Document, Form, Index, IndexedSession, Indexes, Key, Scope, Similar},
    postgres::PostgresIndexes,
};
