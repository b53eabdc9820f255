//! A chat's state, and how it begins. `turn` and `operations` add what can be done with it.

mod options;
mod project_view;
mod shared_set;
mod state;
mod view;
mod web;

pub use options::{ApprovalPolicy, ChatOptions, Program};
pub use state::Chat;
pub(crate) use state::{ChatSetup, ServerToolName};

pub(crate) use project_view::ProjectView;

pub(crate) use state::Beginning;
