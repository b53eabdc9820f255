//! Choosing a session by typing a part of its title.

use crate::{
    misuse::Misuse,
    screen::{listing, terminal},
};
use anyhow::{Result, ensure};
use chatbot_engine::{SessionKinds, Transcripts};
use session_core::SessionId;

const SESSIONS_OFFERED: usize = 2_000;
const ROWS: usize = 12;
const NEEDS_TERMINAL: &str =
    "the picker needs a terminal; name the session, as in -r ID, or use -c";

/// `None` if the user backs out.
pub async fn pick(transcripts: &Transcripts) -> Result<Option<SessionId>> {
    ensure!(terminal::has_user(), Misuse::new(NEEDS_TERMINAL));
    let mut sessions = transcripts.sessions(SessionKinds::Chats, SESSIONS_OFFERED).await?;
    sessions.retain(|session| session.count > 0);
    ensure!(!sessions.is_empty(), "there are no sessions to resume yet");

    let (_rows, columns) = console::Term::stderr().size();
    let width = usize::from(columns).saturating_sub(4);
    let mut labels = Vec::new();
    for session in &sessions {
        labels.push(console::truncate_str(&listing::describe(session), width, "…").into_owned());
    }

    let chosen = tokio::task::spawn_blocking(|| choose(labels)).await?;
    terminal::reset_modes();
    Ok(chosen.map(|place| sessions[place].session_id))
}

fn choose(labels: Vec<String>) -> Option<usize> {
    let picker = dialoguer::FuzzySelect::new()
        .with_prompt("Resume (type to filter, Esc to cancel)")
        .items(labels)
        .default(0)
        .max_length(ROWS)
        .report(false);
    // Ctrl-C comes as an error.
    picker.interact_opt().unwrap_or_default()
}
