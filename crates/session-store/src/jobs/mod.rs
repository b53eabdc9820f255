//! What an operator does to a store.

mod check;
mod copy;
mod prune;

pub use {
    check::CheckReport,
    copy::CopyReport,
    prune::{PlannedDeletion, PrunePlan},
};
pub(crate) use {
    check::check,
    copy::{copy_audit, copy_sessions, copy_settings, copy_tokens},
};
