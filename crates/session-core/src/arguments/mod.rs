//! The arguments of the server's tools: one struct for each, named after its tool.
//!
//! `new` takes what the tool requires. Options are fields, and an absent one is not sent.
//!
//! ```
//! use session_core::arguments::{SearchMessages, ToolArguments};
//!
//! let mut search = SearchMessages::new("peanuts");
//! search.limit = Some(3);
//!
//! assert_eq!(SearchMessages::TOOL, "search_messages");
//! assert_eq!(serde_json::to_string(&search)?, r#"{"query":"peanuts","limit":3}"#);
//! # Ok::<(), serde_json::Error>(())
//! ```
//!
//! A time is text, because the server also takes a date: `2026-03-01T09:30:00Z` or `2026-03-01`.

mod classic;
mod erasure;
mod memory;
mod messages;
mod sessions;
mod tool;

pub use classic::{
    AddMessage, AddSystemNote, EndSession, GetTranscript, ListSessions, StartSession,
};
pub use erasure::{AddErasures, ForgetText, ForgetTitle, ListErasures, PreviewErasure};
pub use memory::{
    EmbedMessages, ForgetMemory, IndexMessages, ListMemories, Recall, RecallDetails, Remember,
};
pub use messages::{AppendMessages, ForgetMessage, ReadContext, ReadMessages, SearchMessages};
pub use sessions::{
    BrowseSessions, DeleteSession, FileSession, ForkSession, ImportSession, ImportSessions,
    RenameSession, SetSessionAgent, StartDraft,
};
pub use tool::ToolArguments;
