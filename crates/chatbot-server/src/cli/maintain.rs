//! `check` and `index`.

use super::say;
use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use session_core::UserId;
use session_store::{Progress, SessionStore, Sessions};
use std::process::ExitCode;

pub(super) fn check(store: &SessionStore, only: Option<&UserId>) -> Result<ExitCode> {
    let report = store.check(only)?;
    for finding in &report.findings {
        let kind = if finding.is_damage { "damage" } else { "note" };
        say(format_args!("{kind}: {}", finding.text))?;
    }

    let damaged = report.findings.iter().filter(|finding| finding.is_damage).count();
    say(format_args!("Sessions checked: {}. Problems: {damaged}.", report.sessions))?;
    Ok(ExitCode::from(u8::from(damaged > 0)))
}

pub(super) fn choose_embeddings(store: &SessionStore, model: &str) -> Result<()> {
    let bar = progress_bar("");
    store.choose_embeddings(&crate::embedder::lasting_label(model), &|progress| {
        if bar.message() != progress.doing && bar.is_hidden() {
            eprintln!("{}", progress.doing);
        }
        show(&bar, progress);
    })?;
    Ok(())
}

pub(super) fn reindex(store: &SessionStore, only: Option<&UserId>) -> Result<()> {
    let bar = progress_bar("Indexing");
    let indexed = store.rebuild_index(only, &|progress| show(&bar, progress))?;
    drop(bar);

    say(format_args!("Indexed {} messages in {} sessions.", indexed.messages, indexed.sessions))?;
    Ok(())
}

pub(super) fn index_new(sessions: &Sessions) -> Result<()> {
    let bar = progress_bar("Indexing");
    sessions.update_index(&|progress| show(&bar, progress))?;
    Ok(())
}

pub(super) fn show(bar: &ProgressBar, progress: Progress) {
    if bar.message() != progress.doing {
        bar.set_message(progress.doing.to_owned());
    }
    bar.set_length(progress.total);
    bar.set_position(progress.done);
}

/// A bar on stderr, drawn only on a terminal and gone when it is dropped.
pub(super) fn progress_bar(doing: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(1).with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear)
}
