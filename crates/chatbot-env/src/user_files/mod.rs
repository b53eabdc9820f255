//! The files in the home that hold one user's words outside the store: the input history, input
//! that could not be stored, and replies that are still arriving.

mod folders;
mod matching;
mod spool;

pub use {
    folders::UserFiles,
    spool::{AbandonedReply, ReplySpool},
};
