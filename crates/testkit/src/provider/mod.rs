//! A scripted provider. It rejects whatever a strict real one would.
//!
//! Tests write scripts, and read requests, in the shape of Chat Completions. When the client speaks
//! another format, both are translated, and the official SDKs check what was sent each way.

mod messages;
mod reading;
mod reply;
mod request;
mod responses;
mod script;
mod sdk_check;
mod server;
mod strict;
mod transcription;

pub use reading::messages_to_read;
pub use request::{contents, tool_names};
pub use script::{PAUSE, Script, event, search_call, search_result, words};
pub use server::Provider;
