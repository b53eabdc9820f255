//! Imports chats from other products, and exports ours. The server runs this on its store, and the
//! client over MCP.
//!
//! [`import()`] reads the exports of ChatGPT, Claude and Open WebUI, the files of `llm` and aichat,
//! coding agents' logs, plain lists of `{role, content}`, and our own exports: as a file, a zip or a
//! folder. It tells them apart by their shape, holds a few megabytes at a time, and adds only what
//! is new. A [`Syncer`] finds the agents' logs by itself, and reads only what they have gained.
//! [`export()`] writes JSON that imports back equal, or Markdown. All work on any [`Archive`].
//!
//! ```
//! use session_core::{Message, SessionId, conversation::Erased, wire::Page};
//! use session_core::erasure::{Erasure, ErasureList, ErasureRecord};
//! use session_transfer::{Archive, ArchiveError, Header, import};
//! use std::{cell::RefCell, collections::BTreeMap};
//!
//! /// Holds one conversation.
//! #[derive(Default)]
//! struct Transcript(RefCell<Vec<Message>>);
//!
//! impl Archive for Transcript {
//!     fn begin(&self, _: &Header) -> Result<u64, ArchiveError> {
//!         Ok(self.0.borrow().len() as u64)
//!     }
//!
//!     fn add(&self, _: &Header, messages: Vec<Message>) -> Result<u64, ArchiveError> {
//!         self.0.borrow_mut().extend(messages);
//!         Ok(self.0.borrow().len() as u64)
//!     }
//!
//!     fn erasures(&self, _: Option<SessionId>) -> Result<ErasureList, ArchiveError> {
//!         Ok(ErasureList::default())
//!     }
//!
//!     fn add_erasures(
//!         &self,
//!         _: BTreeMap<SessionId, ErasureRecord>,
//!     ) -> Result<Option<Erasure>, ArchiveError> {
//!         Ok(None)
//!     }
//!
//!     fn page(&self, _: SessionId, _: u64) -> Result<Page, ArchiveError> {
//!         Err("only an export reads".into())
//!     }
//! }
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("chat.jsonl");
//! std::fs::write(&path, r#"{"role": "user", "content": "Hello"}"#)?;
//! let transcript = Transcript::default();
//!
//! let report = import(&path, &transcript, Erased::Skip, &|_done, _total| {})?;
//! assert_eq!(report.added, 1);
//! assert_eq!(transcript.0.borrow()[0].content, "Hello");
//!
//! let repeat = import(&path, &transcript, Erased::Skip, &|_done, _total| {})?;
//! assert_eq!(repeat.already_there, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod archive;
mod elements;
mod error;
mod export;
mod files;
mod formats;
mod import;
mod loader;
mod logs;
mod order;
mod page;
mod report;
mod secrets;
mod single;
#[cfg(test)]
mod strict_archive;
mod sync;
mod unpack;

pub use archive::{Archive, Header};
pub use error::{ArchiveError, Error};
pub use export::{Format, Selection, export};
pub use import::import;
pub use report::Report;
pub use sync::{AgentFolders, FoundLogs, Syncer};
