//! What an operator does to a store.

mod check;
mod copy;
mod copy_sessions;
mod prune;

pub use {
    check::CheckReport,
    copy::CopyReport,
    prune::{PlannedDeletion, PrunePlan},
};
pub(crate) use {
    check::check,
    copy::{copy_audit, copy_settings, copy_tokens},
    copy_sessions::copy_sessions,
};
