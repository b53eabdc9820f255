//! The files in the home that hold one user's words outside the store: the input history, input
//! that could not be stored, replies that are still arriving, and uploads.

mod folders;
mod matching;
mod spool;
mod turn_mark;
mod uploads;

pub use {
    folders::UserFiles,
    spool::{AbandonedReply, ReplySpool},
    turn_mark::TurnMark,
    uploads::{UploadFolder, remove_abandoned_uploads},
};
