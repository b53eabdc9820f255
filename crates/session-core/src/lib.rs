//! What the server and the client share: ids, the stored record, views of a transcript, and the
//! arguments and results of the tools. No I/O and no async.
//!
//! A transcript is a list of [`Message`]s that only grows. [`view`] derives from it what people
//! see. [`tools`] has a type for each of the server's tools, and [`wire`] the results that they share.
//!
//! ```
//! use session_core::{Entry, Message, Role, view};
//!
//! let question = Entry { index: 0, message: Message::bare(Role::User, "What is 6 × 7?") };
//! let mistake = Entry { index: 1, message: Message::bare(Role::Assistant, "41") };
//! let undo = Entry { index: 2, message: Message::retraction(vec![mistake.key().into_owned()]) };
//!
//! assert_eq!(view::plain(vec![question.clone(), mistake, undo]), [question]);
//! ```

mod advice;
pub mod agents;
pub mod conversation;
pub mod erasure;
mod error_code;
pub mod filing;
mod id;
mod lenient;
pub mod limits;
pub mod located;
pub mod memory;
mod message;
mod message_schema;
pub mod noticing;
pub mod project;
pub mod recall;
mod reply;
mod restoring;
pub mod rpc;
pub mod text;
pub mod tools;
pub mod value_limit;
pub mod view;
pub mod wire;
pub mod words;

pub use advice::Advice;
pub use id::{ANY_SESSION_FORMAT, InvalidId, SESSION_FORMAT, SessionId, SessionKind, UserId};
pub use message::{
    Attachment, Entry, InvalidMessage, Message, ProviderFields, Role, Source, Summary, ToolCall,
};
pub use reply::{Citation, Usage, UsageDetails, WebSearch, sum_of_costs};
