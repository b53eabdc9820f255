//! Recall: what a model should be shown of a user's memories and chats for one message.
//!
//! `gather` has the order of need. `statements` finds what the user has said about themselves,
//! `reminders` picks what of that to say again, `follow_up` widens a question that leans on earlier
//! turns, and `selection` fills the budget.

mod follow_up;
mod gather;
mod quoter;
mod reminders;
mod request;
mod selection;
mod skim;
mod source;
mod statements;
mod wording;

pub(crate) use gather::gather;
pub use request::RecallRequest;
