//! What the server and the client share: ids, the stored record, views of a transcript, and the
//! arguments and results of the tools. No I/O and no async.

pub mod arguments;
mod error_code;
mod id;
mod lenient;
pub mod limits;
mod message;
pub mod rpc;
pub mod text;
pub mod view;
pub mod wire;

pub use id::{InvalidId, SessionId, UserId};
pub use message::{
    Attachment, Entry, InvalidMessage, Message, ProviderFields, Role, Summary, ToolCall, Usage,
};
