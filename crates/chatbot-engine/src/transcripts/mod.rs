//! One user's transcripts, reached through the tools of a `chatbot-server` and in no other way.

mod connection;
mod memories;
mod messages;
mod naming;
mod sessions;
mod transfer;

pub use connection::{ServerCommand, Transcripts};
pub use sessions::SessionKinds;
