//! A scripted OpenAI-compatible provider. It rejects whatever a strict real one would.

mod request;
mod script;
mod server;
mod strict;

pub use request::{contents, tool_names};
pub use script::{Script, event, words};
pub use server::Provider;
