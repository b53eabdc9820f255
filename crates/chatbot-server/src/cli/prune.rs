//! `prune`: retention, and erasing one user.

use super::say;
use crate::{error::Error, sessions::Sessions};
use anyhow::{Result, bail};
use jiff::{Timestamp, tz::TimeZone};
use session_core::UserId;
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
    pub erase_user: Option<UserId>,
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

pub(super) fn run(users: &[Sessions], options: &Options) -> Result<()> {
    let mut doomed = Vec::new();
    for sessions in users {
        let all = sessions.browse(usize::MAX, None, true)?.sessions;
        // Delegated sessions go when their parents do.
        let is_old = |session: &session_core::wire::SessionInfo| {
            options
                .older_than
                .is_none_or(|cutoff| session.updated_at < cutoff && session.parent.is_none())
        };
        doomed.extend(all.into_iter().filter(is_old).map(|session| (sessions, session)));
    }
    let erased = options.erase_user.as_ref().and(users.first());
    let mut tokens = erased.map(|erased| erased.store.tokens()).transpose()?.unwrap_or_default();
    tokens.retain(|token| Some(&token.user) == options.erase_user.as_ref());
    if doomed.is_empty() && tokens.is_empty() {
        return Ok(say("There is nothing to remove.")?);
    }
    for (sessions, session) in doomed.iter().take(NAMED) {
        say(format_args!(
            "{}  {}  {:.0}  {}",
            sessions.user, session.session_id, session.updated_at, session.title
        ))?;
    }
    let messages: u64 = doomed.iter().map(|(_, session)| session.count).sum();
    say(format_args!(
        "This removes {} sessions with {messages} messages, and {} tokens, for good.",
        doomed.len(),
        tokens.len()
    ))?;
    if !options.yes {
        eprint!("Go on? [y/N] ");
        let mut answer = String::new();
        std::io::stdin().lock().take(100).read_line(&mut answer)?;
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            bail!("nothing was removed; answer yes, or pass --yes");
        }
    }
    if let Some(erased) = erased {
        tokens.iter().try_for_each(|token| erased.store.revoke_token(&token.name).map(drop))?;
        erased.store.index(&erased.user).clear()?;
        // Listed anew, since the tokens worked while we were asking.
        doomed = erased
            .browse(usize::MAX, None, true)?
            .sessions
            .into_iter()
            .map(|session| (erased, session))
            .collect();
    }
    for (sessions, session) in &doomed {
        // One that has grown since it was listed is in use again.
        let at_most =
            if erased.is_some() || session.damage.is_some() { u64::MAX } else { session.count };
        match sessions.delete(session.session_id, at_most) {
            Ok(()) | Err(Error::NotFound(_)) => {}
            Err(Error::Invalid(_)) => {
                say(format_args!("Kept {}, which was used meanwhile.", session.session_id))?
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(say("Removed.")?)
}
