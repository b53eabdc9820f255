//! `prune`: retention, and erasing one user.

use super::say;
use anyhow::{Result, bail};
use jiff::{Timestamp, tz::TimeZone};
use session_core::UserId;
use session_store::SessionStore;
use std::io::{BufRead, Read};

const NAMED: usize = 20;

#[derive(clap::Args)]
#[group(id = "what", required = true, args = ["older_than", "erase_user"])]
pub(super) struct Options {
    /// Delete the sessions that were last used before this age, such as 90d, 12w or 1y, or before a date
    #[arg(long, value_name = "AGE", value_parser = cutoff)]
    older_than: Option<Timestamp>,
    /// Delete all of this user's sessions and tokens
    #[arg(long, value_name = "USER", conflicts_with = "older_than")]
    erase_user: Option<UserId>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

fn cutoff(text: &str) -> Result<Timestamp, &'static str> {
    let start_of_day = || TimeZone::UTC.to_timestamp(text.parse().ok()?).ok();
    let ago = || {
        // A bare `m` could be minutes or months, and guessing wrong would delete nearly everything.
        let span: jiff::Span =
            Some(text).filter(|text| !text.ends_with(['m', 'M']))?.parse().ok()?;
        Some(
            Timestamp::now()
                .to_zoned_datetime(TimeZone::UTC)
                .checked_sub(span)
                .ok()
                .filter(|_| !span.is_negative())?
                .timestamp(),
        )
    };
    text.parse()
        .ok()
        .or_else(start_of_day)
        .or_else(ago)
        .ok_or("give an age such as 90d, 12w, 6mo or 1y, or a date such as 2026-03-01")
}

pub(super) fn run(store: &SessionStore, only: Option<&UserId>, options: &Options) -> Result<()> {
    let plan = match (&options.erase_user, options.older_than) {
        (Some(user), _) => store.plan_erase_user(user.clone())?,
        (None, Some(cutoff)) => store.plan_prune(cutoff, only)?,
        (None, None) => unreachable!("clap requires one of the two"),
    };
    let deletions = plan.deletions();
    if deletions.is_empty() && plan.tokens().is_empty() {
        return Ok(say("There is nothing to remove.")?);
    }
    for deletion in deletions.iter().take(NAMED) {
        let session = deletion.session();
        say(format_args!(
            "{}  {}  {:.0}  {}",
            deletion.user(),
            session.session_id,
            session.updated_at,
            session.title
        ))?;
    }
    let messages: u64 = deletions.iter().map(|deletion| deletion.session().count).sum();
    say(format_args!(
        "This removes {} sessions with {messages} messages, and {} tokens, for good.",
        deletions.len(),
        plan.tokens().len()
    ))?;
    if !options.yes {
        eprint!("Go on? [y/N] ");
        let mut answer = String::new();
        std::io::stdin().lock().take(100).read_line(&mut answer)?;
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            bail!("nothing was removed; answer yes, or pass --yes");
        }
    }
    plan.carry_out(&mut |id| {
        // If stdout has failed, the last line reports it.
        let _ = say(format_args!("Kept {id}, which was used meanwhile."));
    })?;
    Ok(say("Removed.")?)
}
