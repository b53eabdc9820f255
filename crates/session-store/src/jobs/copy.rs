//! Copying what a store keeps beside its sessions, and the report of a whole copy.

use crate::{
    audit::{self, AuditRecord},
    error::Result,
    sessions::{ERASE_USER, REVOKE_TOKEN},
    store::{SETTINGS, Store},
    token::Token,
};
use session_core::UserId;
use std::collections::HashSet;

#[derive(Debug, Default)]
pub struct CopyReport {
    /// How many of the source's sessions the target now has.
    pub sessions: usize,
    /// How many messages both stores now hold alike.
    pub messages: u64,
    /// How many of the source's messages stay out, because the target has erased them.
    pub left_out: u64,
    /// How many of the target's sessions were deleted, because the source has deleted them.
    pub erased_sessions: u64,
    pub tokens: usize,
    /// What could not be copied, a line for each. All else was copied and verified.
    pub faults: Vec<String>,
}

pub(crate) fn copy_tokens(
    source: &dyn Store,
    target: &dyn Store,
    only: Option<&UserId>,
    copied: &mut CopyReport,
) -> Result<()> {
    let history = audit::all(target, only)?;
    for token in source.tokens()? {
        let is_revoked = history.iter().any(|(_, record)| revokes(record, &token));
        if is_revoked || only.is_some_and(|user| *user != token.user) {
            continue;
        }
        copied.tokens += 1;

        let was_added = target.add_token(&token)?;
        if !was_added && target.token(&token.hash)?.is_none() {
            copied.faults.push(format!("the target has another token named {}", token.name));
        }
    }
    Ok(())
}

fn revokes(record: &AuditRecord, token: &Token) -> bool {
    let names_it =
        record.action == REVOKE_TOKEN && record.detail.starts_with(&format!("{} ", token.name));
    record.user == token.user
        && record.at >= token.created_at
        && (names_it || record.action == ERASE_USER)
}

pub(crate) fn copy_audit(
    source: &dyn Store,
    target: &dyn Store,
    only: Option<&UserId>,
) -> Result<()> {
    let there: HashSet<String> =
        audit::all(target, only)?.into_iter().map(|(name, _)| name).collect();
    for (name, record) in audit::all(source, only)? {
        if !there.contains(&name) {
            audit::put(target, &name, &record)?;
        }
    }
    Ok(())
}

/// A setting that the target already has is left as it is.
pub(crate) fn copy_settings(source: &dyn Store, target: &dyn Store) -> Result<()> {
    for name in SETTINGS {
        let value = source.setting(name)?;
        let is_set_there = target.setting(name)?.is_some();
        if let Some(value) = value
            && !is_set_there
        {
            target.set_setting(name, &value)?;
        }
    }
    Ok(())
}
