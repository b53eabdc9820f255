//! A chat's state, and how it begins. `turn` and `operations` add what can be done with it.

mod options;
mod shared_set;
mod state;
mod view;

pub use options::{ApprovalPolicy, ChatOptions, Program};
pub use state::Chat;
pub(crate) use state::{ChatSetup, ServerToolName};
