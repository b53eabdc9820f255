//! Choosing a session by typing a part of its title.

use crate::{
    Misuse,
    history::History,
    screen::{listing, terminal},
};
use anyhow::{Result, ensure};
use session_core::SessionId;

const OFFERED: usize = 2_000;

/// `None` if the user backs out.
pub async fn pick(history: &History) -> Result<Option<SessionId>> {
    ensure!(
        terminal::has_user(),
        Misuse("the picker needs a terminal; name the session, as in -r ID, or use -c".into())
    );
    let mut sessions = history.sessions(OFFERED, false).await?;
    sessions.retain(|session| session.count > 0);
    ensure!(!sessions.is_empty(), "there are no sessions to resume yet");
    let width = usize::from(console::Term::stderr().size().1).saturating_sub(4);
    let labels: Vec<_> = sessions
        .iter()
        .map(|session| console::truncate_str(&listing::describe(session), width, "…").into_owned())
        .collect();
    let choose = move || {
        dialoguer::FuzzySelect::new()
            .with_prompt("Resume (type to filter, Esc to cancel)")
            .items(labels)
            .default(0)
            .max_length(12)
            .report(false)
            .interact_opt()
    };
    let chosen = tokio::task::spawn_blocking(choose).await?;
    terminal::reset_modes();
    Ok(chosen.ok().flatten().map(|at| sessions[at].session_id))
}
