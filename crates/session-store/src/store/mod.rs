//! Where transcripts live. A store only keeps and finds; what a call means is in `sessions`.

mod interface;
mod json;
mod placement;
mod postgres;
mod records;
mod span;
mod sql;
mod sqlite;
mod stored_message;

pub(crate) use {
    interface::{CALIBRATION, EMBEDDINGS, SETTINGS, Store},
    json::{ConflictCopy, JsonStore, Stamp, SyncedFolder, cache_folder as json_cache_folder},
    placement::{Among, PlacedSession, Placement},
    postgres::Postgres,
    records::{Book, Label, Stray, WholeSession},
    sql::SqlStore,
    sqlite::Sqlite,
    stored_message::StoredMessage,
};
pub use {
    records::{Changes, Finding, Head, ListedSession, NewSession},
    span::{Kind, Span},
};
