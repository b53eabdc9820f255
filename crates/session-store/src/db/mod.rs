//! Connections to SQLite and PostgreSQL, and their schemas. Stores and indexes both stand on these.

pub(crate) mod derived;
pub(crate) mod per_user;
pub(crate) mod postgres;
pub(crate) mod schema;
pub(crate) mod sqlite;
