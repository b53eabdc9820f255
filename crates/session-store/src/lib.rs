//! Keeps chat transcripts durably, in a folder of JSON files, in SQLite or in
//! PostgreSQL. All three behave alike.
//!
//! - A [`Location`] says where a store is, and [`SessionStore::open`] opens it.
//! - [`SessionStore::sessions`] gives one user's [`Sessions`]: start one, append to it, read,
//!   fork, forget and delete. They also keep the user's projects and memories. No call there reaches
//!   another user's sessions, and a handle that is [narrowed](Sessions::narrowed) keeps to one project.
//! - The [`SessionStore`] itself has what concerns all users: bearer [`Token`]s, and an operator's
//!   jobs, which check, copy and prune.
//! - Each user has an [`index`], which erasing clears. `session-recall` fills and searches it,
//!   through a [`Corpus`].
//!
//! Every call blocks, and a change is on disk when its call returns. From async code, make the
//! calls on a blocking thread. Any number of threads and processes may use one store at once.
//!
//! ```
//! use session_core::{Message, Role};
//! use session_store::{Location, NewSession, SessionStore};
//!
//! let folder = tempfile::tempdir()?;
//! let store = SessionStore::open(&Location::folder(folder.path()))?;
//! let sessions = store.sessions("ada".parse()?);
//!
//! let id = sessions.start(NewSession::new())?;
//! sessions.append(id, vec![Message::bare(Role::User, "I am allergic to peanuts.")])?;
//! assert_eq!(sessions.info(id)?.title, "I am allergic to peanuts.");
//!
//! sessions.forget(id, 0)?;
//! assert!(sessions.read(id, 0, 1, usize::MAX)?.messages[0].message.forgotten);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// The layers, each of which uses only those before it: `db`; `store` and `index`; `backend`,
// `audit` and `quota`; `location`; `sessions`; `corpus` and `jobs`; `session_store`.
mod audit;
mod backend;
mod corpus;
mod db;
mod error;
pub mod index;
mod jobs;
mod location;
mod progress;
mod quota;
mod session_store;
mod sessions;
mod store;
mod token;

pub use crate::{
    audit::AuditRecord,
    corpus::Corpus,
    error::{Error, Result, SqliteError, unless_gone},
    jobs::{CheckReport, CopyReport, PlannedDeletion, PrunePlan},
    location::Location,
    progress::Progress,
    quota::Quota,
    session_store::{Options, SessionStore},
    sessions::{
        ChatQuery, Listing, Member, NewMemory, Remembered, Sessions, StoredMemory, Withheld,
        first_message_key,
    },
    store::{Changes, Finding, Head, Kind, ListedSession, NewSession, Span},
    token::{Token, TokenHash, TokenRole},
};
