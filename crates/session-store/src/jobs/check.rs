//! Looking for damage.

use crate::{
    error::Result,
    store::{Finding, Store},
};
use session_core::UserId;

/// What [`SessionStore::check`](crate::SessionStore::check) found.
#[derive(Debug)]
#[non_exhaustive]
pub struct CheckReport {
    /// How many sessions were read.
    pub sessions: usize,
    /// Damage, and whatever else is worth knowing.
    pub findings: Vec<Finding>,
}

pub(crate) fn check(store: &dyn Store, users: &[UserId]) -> Result<CheckReport> {
    let mut report = CheckReport { sessions: 0, findings: store.check_whole()? };
    for user in users {
        report.findings.extend(store.check(user)?);
        report.sessions += store.list(user)?.len();
    }
    Ok(report)
}
