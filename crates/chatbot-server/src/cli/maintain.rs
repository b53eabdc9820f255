//! `check` and `index`.

use super::output::{print_line, progress_bar, show_progress};
use crate::embedder;
use anyhow::Result;
use session_core::UserId;
use session_recall::Searcher;
use session_store::SessionStore;
use std::process::ExitCode;

pub(super) fn check(store: &SessionStore, only: Option<&UserId>) -> Result<ExitCode> {
    let report = store.check(only)?;
    for finding in &report.findings {
        let kind = if finding.is_damage { "damage" } else { "note" };
        print_line(format_args!("{kind}: {}", finding.text))?;
    }

    let damaged = report.findings.iter().filter(|finding| finding.is_damage).count();
    print_line(format_args!("Sessions checked: {}. Problems: {damaged}.", report.sessions))?;
    Ok(if damaged == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub(super) fn choose_embeddings(searcher: &Searcher, model: &str) -> Result<()> {
    let bar = progress_bar("");
    searcher.choose_embeddings(&embedder::lasting_label(model), &|progress| {
        // With no terminal to draw on, a download is at least named.
        if bar.message() != progress.doing && bar.is_hidden() {
            eprintln!("{}", progress.doing);
        }
        show_progress(&bar, progress);
    })?;
    Ok(())
}

pub(super) fn reindex(searcher: &Searcher, only: Option<&UserId>) -> Result<()> {
    let bar = progress_bar("Indexing");
    let indexed = searcher.rebuild_index(only, &|progress| show_progress(&bar, progress))?;
    drop(bar);

    print_line(format_args!(
        "Indexed {} messages in {} sessions.",
        indexed.messages, indexed.sessions
    ))?;
    Ok(())
}
