//! `audit`: who erased what, and who made or revoked a token.

use super::output::print_line;
use anyhow::Result;
use session_core::{UserId, text};
use session_store::{AuditRecord, SessionStore};

#[derive(clap::Args)]
pub(super) struct Options {
    /// Print a JSON array of {at, actor, user, action, detail}
    #[arg(long)]
    json: bool,
}

pub(super) fn run(store: &SessionStore, only: Option<&UserId>, options: &Options) -> Result<()> {
    let records = store.audit(only)?;
    if options.json {
        print_line(text::printable_json(serde_json::to_string(&records)?))?;
        return Ok(());
    }
    for AuditRecord { at, actor, user, action, detail } in records {
        print_line(format_args!("{at:.0}\t{actor}\tuser {user}\t{action}\t{detail}"))?;
    }
    Ok(())
}

/// Whoever runs this program, by the login that they came in with.
pub(super) fn operator() -> Option<String> {
    let variables = ["SUDO_USER", "USER", "USERNAME"];
    let login = variables.iter().find_map(|name| std::env::var(name).ok())?;
    Some(format!("operator {}", text::one_line(&login, 64)))
}
