//! Recall: what a model should be shown of a user's memories and chats for one message.
//!
//! `gather` has the order of need. `memories` picks those, `facts` finds the passages in which something
//! that matters was noticed, and `follow_up` widens a question that leans on earlier turns. `named`
//! finds the files and pages that a message `mentions`. `selection` fills the budget, with each passage's
//! `frames` and updates.

mod facts;
mod follow_up;
mod frames;
mod gather;
mod memories;
mod mentions;
mod named;
mod quoter;
mod request;
mod selection;
mod wording;

pub use request::RecallRequest;
pub(crate) use {gather::gather, memories::in_view};
