//! Finds what was said in a [`session_store`], and recalls what bears on a message.
//!
//! A [`Searcher`] does both, for one user's sessions at a time. Search goes by words. Given an
//! [`EmbedderSource`] in the [`Options`], it also goes by meaning. Every call blocks.
//!
//! An index only says which passages hold a term. Splitting words and ranking are done here, so all
//! stores rank alike. Searches bring the index up to date, so appends never wait for it.
//!
//! ```
//! use session_core::{Message, Role};
//! use session_recall::{Options, SearchFilter, Searcher};
//! use session_store::{Location, NewSession, SessionStore};
//!
//! let folder = tempfile::tempdir()?;
//! let store = SessionStore::open(&Location::folder(folder.path()))?;
//! let searcher = Searcher::new(store.clone(), Options::default());
//! let sessions = store.sessions("ada".parse()?);
//!
//! let id = sessions.start(NewSession::new())?;
//! sessions.append(id, vec![Message::bare(Role::User, "I am allergic to peanuts.")])?;
//!
//! let hits = searcher.search(&sessions, "peanut", &SearchFilter::default(), 10)?.hits;
//! assert_eq!(hits[0].snippet, "I am allergic to «peanuts».");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// The layers, each of which uses only those before it: `language`, `search`, `recall`, `searcher`.
mod embedder;
mod language;
mod recall;
mod search;
mod searcher;

pub use crate::{
    embedder::{Embedder, EmbedderSource},
    recall::RecallRequest,
    search::{IndexReport, SearchFilter},
    searcher::{Options, Searcher},
};
