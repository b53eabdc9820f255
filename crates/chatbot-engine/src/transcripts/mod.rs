//! One user's transcripts, reached through the tools of a `chatbot-server` and in no other way.

mod access;
mod api_chat_cache;
mod api_chats;
mod connection;
mod embedding;
mod erasing;
mod handed_out_cache;
mod hook;
mod memories;
mod messages;
mod naming;
mod outlines;
mod projects;
mod recalled;
mod sessions;
mod stall;
mod standing_files;
mod thread;
mod transfer;
mod tree;
mod versions;

pub use access::Access;
pub(crate) use api_chat_cache::ApiChat;
pub use connection::{ServerCommand, Transcripts};
pub use embedding::Embedding;
pub use hook::HookInput;
pub(crate) use outlines::{GUIDE, INSTRUCTIONS, MORE_INSTRUCTIONS};
pub use recalled::Recalled;
pub use sessions::{LastChat, SessionKinds};
pub use stall::watch_store;
pub(crate) use stall::without_waiting;
pub use thread::{SHOWN_TEXT_BYTES, Step, Thread};
pub use tree::{Branch, as_tree};
