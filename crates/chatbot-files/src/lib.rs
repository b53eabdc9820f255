//! Documents, spreadsheets, photos and folders as attachments to a chat.
//!
//! Libraries parse the formats. A damaged file can make one panic, loop or ask for all memory, so a
//! [`Reader`] has them do it in a helper process, with limits.

#![deny(clippy::print_stdout, clippy::print_stderr)]

mod content;
mod error;
mod folder;
mod helper;
mod html;
mod kind;
mod mail;
mod notebook;
mod office;
mod parse;
mod pdf;
mod photo;
mod reader;
mod recording;
mod superscript;
mod text;

pub use content::{Attached, FILE_BYTES};
pub use error::Error;
pub use helper::run_helper;
pub use reader::{Reader, Scans, attach_unparsed, last_change};
pub use recording::RECORDING_BYTES;
pub use text::{DecodedText, decode_text};
