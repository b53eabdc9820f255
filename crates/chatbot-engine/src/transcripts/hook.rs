//! What to put before another agent's prompt.

use super::connection::Transcripts;
use crate::{
    error::{Error, ErrorKind, Result},
    time,
};
use serde::Deserialize;
use serde_json::json;
use session_core::{
    SessionId,
    agents::{HOOK_CLOSING, HOOK_OPENING, Program},
    project::ProjectName,
    text,
    tools::RecallDetails,
};

/// It is added to every prompt, and stays in the host's context. Claude Code takes 10,000 characters.
const RECALLED_BYTES: u64 = 5_000;
const MOST_QUOTATIONS: u64 = 6;
/// Of a long prompt, which is mostly pasted, this much of each end is searched for.
const END_BYTES: usize = 1_500;
const GEMINI_EVENT: &str = "BeforeAgent";

/// What Claude Code, Codex and Gemini CLI give their hook for a prompt.
#[derive(Debug, Deserialize)]
pub struct HookInput {
    /// What the user has typed.
    pub prompt: String,
    /// The host's own id for its session.
    pub session_id: Option<String>,
    /// The folder in which it works.
    pub cwd: Option<String>,
    /// It tells Gemini CLI from the others.
    pub hook_event_name: Option<String>,
}

impl Transcripts {
    /// What a host's hook should print: the memories and a few quotations from the other sessions of one
    /// project, in the host's format. `None` if there are none. Unless the user has `chosen` a project, it
    /// is that of the folder in which the host works.
    pub async fn hook_output(
        &self,
        input: &HookInput,
        chosen: Option<&str>,
    ) -> Result<Option<String>> {
        let is_gemini = input.hook_event_name.as_deref() == Some(GEMINI_EVENT);
        let folder = input
            .cwd
            .as_deref()
            .filter(|folder| matches!(ProjectName::of(folder), ProjectName::Folder(_)));
        let name = chatbot_env::project_named(chosen.or(folder).unwrap_or("."));
        let (project, session_id) =
            futures::join!(self.project(Some(&name)), self.archived_as(input));
        let project = project?;
        if project.model.is_some() && chosen.is_none() {
            let message = format!(
                "{} names a model, so no other program gets its words unasked; add --project to the hook",
                project.name
            );
            return Err(Error::new(ErrorKind::Configuration, message));
        }
        let request = RecallDetails {
            query: Some(text::both_ends(&input.prompt, 2 * END_BYTES)),
            max_bytes: Some(RECALLED_BYTES),
            max_quotations: Some(MOST_QUOTATIONS),
            now: Some(time::now_with_zone()),
            project: Some(project.id.to_string()),
            session_id,
            ..RecallDetails::default()
        };

        let prose = self.recall(request).await?.prose(None);
        if prose.is_empty() {
            return Ok(None);
        }
        let context =
            format!("{HOOK_OPENING}\n{}\n{HOOK_CLOSING}", text::printable(prose.trim_end()));
        if !is_gemini {
            return Ok(Some(context));
        }
        let output = json!({"hookEventName": GEMINI_EVENT, "additionalContext": context});
        Ok(Some(json!({"hookSpecificOutput": output}).to_string()))
    }

    /// A hook's input does not say whose it is, so each program is tried.
    async fn archived_as(&self, input: &HookInput) -> Option<SessionId> {
        let own_id = input.session_id.as_ref()?;
        let ids = Program::ALL.iter().map(|program| program.session(own_id));
        let looks = ids.map(async |id| self.version(id).await.is_ok().then_some(id));
        futures::future::join_all(looks).await.into_iter().flatten().next()
    }
}
