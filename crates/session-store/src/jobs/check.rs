//! Looking for damage.

use crate::{
    audit::AuditRecord,
    error::Result,
    sessions::unfinished_erasures,
    store::{Finding, Store},
};
use session_core::UserId;

#[derive(Debug)]
pub struct CheckReport {
    pub sessions: usize,
    pub findings: Vec<Finding>,
}

const UNFINISHED: &str = "is not finished. The next start of the server or the client finishes it, \
    unless another program is reading the store.";

/// `only` is the one user that `users` names, if it is not all.
pub(crate) fn check(
    store: &dyn Store,
    users: &[UserId],
    only: Option<&UserId>,
) -> Result<CheckReport> {
    let mut report = CheckReport { sessions: 0, findings: store.check_whole()? };
    for AuditRecord { at, user, action, .. } in unfinished_erasures(store)? {
        if only.is_none_or(|only| *only == user) {
            let text = format!("the erasure that {user} began at {at:.0} ({action}) {UNFINISHED}");
            report.findings.push(Finding::damage(text));
        }
    }

    for user in users {
        report.findings.extend(store.check(user)?);
        report.sessions += store.list(user)?.len();

        let drafts = store.drafts(user)?.len();
        if drafts > 0 {
            report.findings.push(Finding::note(format!(
                "{user} has {drafts} forks, imports or copies that are running or were cut off. \
                 They are in no listing, and the next erasure removes them."
            )));
        }
    }
    Ok(report)
}
