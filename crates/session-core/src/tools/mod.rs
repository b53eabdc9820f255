//! The server's tools, one type for each.
//!
//! A type's fields are the tool's arguments, and its doc comments are what hosts and their models are
//! told. The server derives both schemas from it, and the engine calls it by it.
//!
//! ```
//! use session_core::tools::{Effect, SearchMessages, Tool};
//!
//! let search = SearchMessages { limit: Some(3), ..SearchMessages::new("peanuts") };
//!
//! assert_eq!((SearchMessages::NAME, SearchMessages::EFFECT), ("search_messages", Effect::Searches));
//! assert_eq!(serde_json::json!(search)["query"], "peanuts");
//! ```
//!
//! An argument that is `null` counts as absent. A time is text, because the server also takes a date:
//! `2026-03-01T09:30:00Z` or `2026-03-01`.

mod classic;
mod erasing;
mod importing;
mod memory;
mod messages;
mod noticing;
mod projects;
mod sessions;
mod tool;

pub use {
    classic::*, erasing::*, importing::*, memory::*, messages::*, noticing::*, projects::*,
    sessions::*, tool::*,
};
