//! Keeps chat transcripts durably and searches them, in a folder of JSON files, in SQLite or in
//! PostgreSQL. All three behave alike.
//!
//! - A [`Location`] says where a store is, and [`SessionStore::open`] opens it.
//! - [`SessionStore::sessions`] gives one user's [`Sessions`]: start one, append to it, read,
//!   search, fork, forget and delete. They also keep the user's memories, and recall what bears on
//!   a message. No call there reaches another user's sessions.
//! - The [`SessionStore`] itself has what concerns all users: bearer [`Token`]s, and an operator's
//!   jobs, which check, index, copy and prune.
//! - Search goes by words. Given an [`EmbedderSource`] in the [`Options`], also by meaning.
//!
//! Every call blocks, and a change is on disk when its call returns. From async code, make the
//! calls on a blocking thread. Any number of threads and processes may use one store at once.
//!
//! ```
//! use session_core::{Message, Role};
//! use session_store::{Location, NewSession, SearchFilter, SessionStore};
//!
//! let folder = tempfile::tempdir()?;
//! let store = SessionStore::open(&Location::folder(folder.path()))?;
//! let sessions = store.sessions("ada".parse()?);
//!
//! let id = sessions.start(NewSession::new())?;
//! sessions.append(id, vec![Message::bare(Role::User, "I am allergic to peanuts.")])?;
//!
//! let hits = sessions.search("peanut", &SearchFilter::default(), 10)?;
//! assert_eq!(hits[0].snippet, "I am allergic to «peanuts».");
//!
//! sessions.forget(id, hits[0].index)?;
//! assert!(sessions.search("peanut", &SearchFilter::default(), 10)?.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

// The layers, each of which uses only those before it: `db` and `language`; `store` and
// `index`; `backend`, `audit` and `quota`; `search` and `location`; `recall`; `sessions`; `jobs`; `session_store`.
mod audit;
mod backend;
mod db;
mod embedder;
mod error;
mod index;
mod jobs;
mod language;
mod location;
mod progress;
mod quota;
mod recall;
mod search;
mod session_store;
mod sessions;
mod store;
mod token;

pub use crate::{
    audit::AuditRecord,
    embedder::{Embedder, EmbedderSource},
    error::{Error, Result, SqliteError},
    jobs::{CheckReport, CopyReport, PlannedDeletion, PrunePlan},
    location::Location,
    progress::Progress,
    quota::Quota,
    recall::RecallRequest,
    search::{IndexReport, SearchFilter},
    session_store::{Options, SessionStore},
    sessions::{Listing, NewMemory, Sessions},
    store::{Finding, NewSession},
    token::{Token, TokenHash, TokenRole},
};
