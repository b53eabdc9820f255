//! The store as SQL that SQLite and PostgreSQL both run. Each supplies a [`Database`].

mod append;
mod database;
mod deletion;
mod messages;
mod placed;
mod row;
mod store;
mod whole;

pub(crate) use store::SqlStore;
pub(super) use {
    append::{AppendState, NewRow},
    database::{Database, Run},
    row::{Cell, Row},
};
