//! `prune`: retention, and erasing one user.

use super::output::print_line;
use anyhow::{Result, bail};
use jiff::{Span, Timestamp, civil::DateTime, tz::TimeZone};
use session_core::{UserId, wire::SessionInfo};
use session_store::{PrunePlan, SessionStore};
use std::io::{self, BufRead, Read};

/// How many of the sessions are named before we ask.
const NAMED_SESSIONS: usize = 20;
const ANSWER_BYTES: u64 = 100;

#[derive(clap::Args)]
#[group(id = "what", required = true, args = ["older_than", "erase_user"])]
pub(super) struct Options {
    /// Delete the sessions that were last used before this age, such as 90d, 12w or 1y,
    /// or before a date
    #[arg(long, value_name = "AGE", value_parser = parse_cutoff)]
    older_than: Option<Timestamp>,
    /// Delete all of this user's sessions and tokens
    #[arg(long, value_name = "USER", conflicts_with = "older_than")]
    erase_user: Option<UserId>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

/// A moment, a date or time in UTC, or an age.
fn parse_cutoff(text: &str) -> Result<Timestamp, &'static str> {
    if let Ok(time) = text.parse() {
        return Ok(time);
    }
    if let Ok(time) = text.parse::<DateTime>()
        && let Ok(time) = TimeZone::UTC.to_timestamp(time)
    {
        return Ok(time);
    }
    time_ago(text).ok_or("give an age such as 90d, 12w, 6mo or 1y, or a date such as 2026-03-01")
}

fn time_ago(age: &str) -> Option<Timestamp> {
    // A bare `m` could be minutes or months, and guessing wrong would delete nearly everything.
    if age.ends_with(['m', 'M']) {
        return None;
    }
    let age: Span = age.parse().ok()?;
    if age.is_negative() {
        return None;
    }

    let now = Timestamp::now().to_zoned_datetime(TimeZone::UTC);
    Some(now.checked_sub(age).ok()?.timestamp())
}

pub(super) fn run(store: &SessionStore, only: Option<&UserId>, options: &Options) -> Result<()> {
    let plan = match (&options.erase_user, options.older_than) {
        (Some(user), _) => store.plan_erase_user(user.clone())?,
        (None, Some(cutoff)) => store.plan_prune(cutoff, only)?,
        (None, None) => unreachable!("clap requires one of the two"),
    };
    if plan.deletions().is_empty() && plan.tokens().is_empty() {
        // A user with no sessions may still have an input history, or what a crash left.
        if options.erase_user.is_some() && options.yes {
            return carry_out(plan, "There was no session or token to remove.");
        }
        print_line("There is nothing to remove.")?;
        return Ok(());
    }

    describe(&plan)?;
    if !options.yes && !is_confirmed()? {
        bail!("nothing was removed; answer yes, or pass --yes");
    }

    carry_out(plan, "Removed.")
}

fn carry_out(plan: PrunePlan, when_done: &str) -> Result<()> {
    let erasure = plan.carry_out(&mut |id| {
        // If stdout has failed, the last line reports it.
        let _ = print_line(format_args!("Kept {id}, which was used meanwhile."));
    })?;
    for copy in &erasure.copies {
        print_line(format_args!("Kept {}, a fork with its own copy of some.", copy.session_id))?;
    }
    for place in &erasure.out_of_reach {
        print_line(format_args!("Out of reach: {place}."))?;
    }
    if !erasure.unfinished.is_empty() {
        let causes = erasure.unfinished.join("; ");
        bail!("this is not finished: {causes}. A running server, or the next start, tries again");
    }
    print_line(when_done)?;
    Ok(())
}

fn describe(plan: &PrunePlan) -> io::Result<()> {
    let deletions = plan.deletions();
    for deletion in deletions.iter().take(NAMED_SESSIONS) {
        let user = deletion.user();
        let SessionInfo { session_id, updated_at, title, .. } = deletion.session();
        print_line(format_args!("{user}  {session_id}  {updated_at:.0}  {title}"))?;
    }

    let sessions = deletions.len();
    let messages: u64 = deletions.iter().map(|deletion| deletion.session().count).sum();
    let tokens = plan.tokens().len();
    print_line(format_args!(
        "This removes {sessions} sessions with {messages} messages, and {tokens} tokens, for good."
    ))
}

fn is_confirmed() -> io::Result<bool> {
    eprint!("Go on? [y/N] ");
    let mut answer = String::new();
    io::stdin().lock().take(ANSWER_BYTES).read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cutoff_is_a_date_or_an_age_that_cannot_be_misread() {
        assert_eq!(parse_cutoff("2026-03-01").unwrap().to_string(), "2026-03-01T00:00:00Z");

        let cutoff = parse_cutoff("2d").unwrap();
        assert_eq!(Timestamp::now().duration_since(cutoff).as_hours(), 48);

        for unclear in ["6m", "6M", "-2d", "soon"] {
            assert!(parse_cutoff(unclear).is_err(), "{unclear}");
        }
    }
}
