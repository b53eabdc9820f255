//! What a front end can do with a [`Chat`](crate::Chat). Each file adds functions to it.

mod attachments;
mod first_start;
mod forget;
mod notes;
mod noticing;
mod projects;
mod reports;
mod restoring;
mod servers;
mod sessions;
mod settings;
mod title;
mod turns;
mod unstored;

pub use first_start::MemoryQuestion;
pub use reports::{ContextReport, UsageReport};
pub use restoring::Alternative;
pub use servers::{ServerPrompt, ServerResource};
pub use sessions::Departure;
pub use turns::UserInput;
pub(crate) use turns::{ContinueRequest, retraction_of};
