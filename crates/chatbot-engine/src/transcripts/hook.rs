//! What to put before another agent's prompt.

use super::connection::Transcripts;
use crate::{error::Result, time};
use serde::Deserialize;
use serde_json::json;
use session_core::{
    SessionId,
    agents::{HOOK_CLOSING, HOOK_OPENING, Program},
    recall::{Reason, Recollection},
    text,
    tools::RecallDetails,
};

/// It is added to every prompt, and stays in the host's context. Claude Code takes 10,000 characters.
const RECALLED_BYTES: u64 = 5_000;
const MOST_QUOTATIONS: usize = 6;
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
    /// What a host's hook should print: the memories and a few quotations from all of the user's
    /// other sessions, in the host's format. `None` if there are none.
    pub async fn hook_output(&self, input: &HookInput) -> Result<Option<String>> {
        let is_gemini = input.hook_event_name.as_deref() == Some(GEMINI_EVENT);
        let mut request = RecallDetails {
            query: Some(both_ends(&input.prompt)),
            max_bytes: Some(RECALLED_BYTES),
            now: Some(time::now_with_zone()),
            ..RecallDetails::default()
        };
        request.project.clone_from(&input.cwd);
        if let Some(own_id) = &input.session_id {
            request.session_id = self.archived_as(own_id).await;
        }

        let prose = with_few_quotations(self.recall(request).await?).prose(None);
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
    async fn archived_as(&self, own_id: &str) -> Option<SessionId> {
        let ids = Program::ALL.iter().map(|program| program.session(own_id));
        let looks = ids.map(async |id| self.version(id).await.is_ok().then_some(id));
        futures::future::join_all(looks).await.into_iter().flatten().next()
    }
}

fn both_ends(prompt: &str) -> String {
    if prompt.len() <= 2 * END_BYTES {
        return prompt.to_owned();
    }
    let end = prompt.floor_char_boundary(prompt.len() - END_BYTES);
    format!("{}\n{}", text::head(prompt, END_BYTES), &prompt[end..])
}

fn with_few_quotations(mut recollection: Recollection) -> Recollection {
    let mut count = 0;
    recollection.quotations.retain(|quotation| {
        count += usize::from(quotation.reason != Reason::Standing);
        quotation.reason == Reason::Standing || count <= MOST_QUOTATIONS
    });
    recollection
}
