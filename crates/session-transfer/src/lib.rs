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
//! use session_transfer::{Archive, Error, ImportOptions, import};
//!
//! fn import_from_chatgpt(archive: &dyn Archive) -> Result<(), Error> {
//!     let on_progress = |done, total| eprintln!("{done} of {total} bytes");
//!     let report = import("chatgpt.zip".as_ref(), archive, ImportOptions::default(), &on_progress)?;
//!     println!("{} messages are new, and {} were there", report.added, report.already_there);
//!     Ok(())
//! }
//! ```

mod archive;
mod branches;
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
mod placing;
mod report;
mod secrets;
mod single;
#[cfg(test)]
mod strict_archive;
mod sync;
mod unpack;
mod uploads;
mod versions;

pub use archive::Archive;
pub use error::{ArchiveError, Error};
pub use export::{Format, Selection, export};
pub use import::import;
pub use placing::ImportOptions;
pub use report::Report;
pub use sync::{AgentFolders, FoundLogs, Syncer};
pub use uploads::DocumentReader;
