//! `check` and `index`.

use super::say;
use crate::{search, sessions::Sessions, store::Store};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::process::ExitCode;

pub(super) fn check(store: &dyn Store, users: &[Sessions]) -> Result<ExitCode> {
    let (mut findings, mut checked) = (store.check_whole()?, 0);
    for Sessions { user, .. } in users {
        findings.extend(store.check(user)?);
        checked += store.list(user)?.len();
    }
    for finding in &findings {
        say(format_args!(
            "{}: {}",
            if finding.is_damage { "damage" } else { "note" },
            finding.text
        ))?;
    }
    let damaged = findings.iter().filter(|finding| finding.is_damage).count();
    say(format_args!("Sessions checked: {checked}. Problems: {damaged}."))?;
    Ok(ExitCode::from(u8::from(damaged > 0)))
}

/// The choice is kept only once the model has been seen to work.
pub(super) fn choose_embeddings(sessions: &Sessions, model: &str) -> Result<()> {
    let bar = progress_bar("");
    let show = |doing: &str, done, total| {
        if bar.message() != doing && bar.is_hidden() {
            eprintln!("{doing}");
        }
        bar.set_message(doing.to_owned());
        bar.set_length(total);
        bar.set_position(done);
    };
    Ok(sessions.meaning.choose(sessions, model, &show)?)
}

pub(super) fn reindex(users: &[Sessions]) -> Result<()> {
    let (mut count, mut messages) = (0, 0);
    for sessions in users {
        sessions.store.index(&sessions.user).clear()?;
        let indexed = index_new(sessions)?;
        let bar = progress_bar("Embedding");
        bar.set_length(indexed.1);
        sessions.meaning.embed_grown(sessions, None, &|done| bar.inc(done))?;
        (count, messages) = (count + indexed.0, messages + indexed.1);
    }
    Ok(say(format_args!("Indexed {messages} messages in {count} sessions."))?)
}

/// Indexes what is new, and returns how many sessions and messages the index then covers.
pub(super) fn index_new(sessions: &Sessions) -> Result<(usize, u64)> {
    let bar = progress_bar("Indexing");
    let indexed = search::catch_up(sessions, None, |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    })?;
    sessions.store.index(&sessions.user).tidy()?;
    Ok((indexed.len(), indexed.iter().map(|session| session.count).sum()))
}

/// A bar on stderr, drawn only on a terminal and gone when it is dropped.
pub(super) fn progress_bar(doing: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(1).with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear)
}
