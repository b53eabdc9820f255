//! Runs the tools that act on the user's own sessions.

use super::{
    caller::Caller,
    result::{CallError, CallResult, text_argument},
};
use crate::{
    config::Recall,
    context::{
        Origin,
        quotations::{Extent, quote},
    },
    tools::own::OwnTool,
    transcripts::SessionKinds,
};
use jiff::Timestamp;
use serde_json::{Value, json};
use session_core::{Message, Role, arguments::SearchMessages, text};

const SESSIONS_LISTED: usize = 20;
const HITS_QUOTED: u64 = 8;
/// Of a longer message, the model's search quotes only the best part.
const WHOLE_HIT_BYTES: usize = 2_000;

pub(super) async fn run(
    caller: &Caller<'_>,
    tool: OwnTool,
    arguments: &Value,
) -> Result<CallResult, CallError> {
    match tool {
        OwnTool::AddNote => add_note(caller, text_argument(arguments, "note")?).await,
        OwnTool::ListSessions => list_sessions(caller).await,
        OwnTool::EndSession => {
            let answer = caller.setup.transcripts.end_session(caller.session).await?;
            Ok(CallResult::success(answer))
        }
        OwnTool::Search => {
            let searching = search(caller, text_argument(arguments, "query")?);
            let found = caller.controls.cancel.run_until_cancelled(searching).await;
            found.ok_or_else(CallError::cancelled)?
        }
    }
}

async fn add_note(caller: &Caller<'_>, note: &str) -> Result<CallResult, CallError> {
    let note = Message::bare(Role::System, note).stamped(Timestamp::now());
    caller.setup.transcripts.append(caller.session, &[note]).await?;
    Ok(CallResult::success("System note added successfully."))
}

async fn list_sessions(caller: &Caller<'_>) -> Result<CallResult, CallError> {
    let mut rows = Vec::new();
    for session in caller.setup.transcripts.sessions(SessionKinds::Chats, SESSIONS_LISTED).await? {
        rows.push(json!({
            "sessionId": session.session_id,
            "title": text::one_line(&session.title, 80),
            "updatedAt": format!("{:.0}", session.updated_at),
        }));
    }
    Ok(CallResult::success(Value::Array(rows).to_string()))
}

/// The scope is ours to set, whatever else the model passed.
async fn search(caller: &Caller<'_>, query: &str) -> Result<CallResult, CallError> {
    let mut search = SearchMessages::new(query);
    search.limit = Some(HITS_QUOTED);
    if caller.recall != Recall::All {
        search.session_id = Some(caller.session);
    }
    let hits = caller.setup.transcripts.search(search).await?;
    if hits.is_empty() {
        return Ok(CallResult::success("No stored message matches."));
    }

    let mut quotations = String::new();
    for hit in &hits {
        let is_long = hit.content.len() > WHOLE_HIT_BYTES;
        let extent = if is_long { Extent::Excerpt } else { Extent::Whole };
        quotations += &quote(hit, caller.session, extent);
    }
    let origin = Origin::of_all(hits.iter().map(|hit| Origin::of_hit(hit, caller.session)));
    Ok(CallResult { origin, ..CallResult::success(quotations) })
}
