//! Has a model read what the user wrote in past chats, and propose memories.

mod batches;
mod learner;
mod proposals;

pub use learner::{Learner, LearningStart, Workload};
pub use proposals::Proposal;
