//! Runs the tools that act on the user's own sessions and memories.

use super::{
    caller::Caller,
    lookups,
    result::{CallError, CallResult, optional_text, text_argument},
};
use crate::{error::ErrorKind, event::Event, tools::own::OwnTool};
use jiff::Timestamp;
use serde_json::Value;
use session_core::{Message, Role, tools::Remember};

pub(super) async fn run(
    caller: &Caller<'_>,
    tool: OwnTool,
    arguments: &Value,
) -> Result<CallResult, CallError> {
    match tool {
        OwnTool::AddNote => add_note(caller, text_argument(arguments, "note")?).await,
        OwnTool::Remember => remember(caller, arguments).await,
        OwnTool::EndSession => {
            let answer = caller.setup.transcripts.end_session(caller.session).await?;
            Ok(CallResult::success(answer))
        }
        OwnTool::ListSessions => lookups::list_sessions(caller).await,
        OwnTool::Read => lookups::read(caller, arguments).await,
        OwnTool::Search => {
            let searching = lookups::search(caller, arguments);
            let found = caller.controls.cancel.run_until_cancelled(searching).await;
            found.ok_or_else(CallError::cancelled)?
        }
    }
}

async fn add_note(caller: &Caller<'_>, note: &str) -> Result<CallResult, CallError> {
    let note = Message::bare(Role::System, note).stamped(Timestamp::now());
    caller.setup.transcripts.append(caller.session, &[note], Some(&caller.given)).await?;
    Ok(CallResult::success("System note added successfully."))
}

/// The source is ours to set: the message that the turn answers.
async fn remember(caller: &Caller<'_>, arguments: &Value) -> Result<CallResult, CallError> {
    let text = text_argument(arguments, "text")?;
    let mut memory = Remember {
        replaces: optional_text(arguments, "replaces"),
        index: caller.question,
        session_id: Some(caller.session),
        ..Remember::new(text)
    };

    let transcripts = &caller.setup.transcripts;
    let mut remark = "";
    let id = match transcripts.remember(memory.clone()).await {
        // A model that makes an id up seldom tries again, and the fact would be lost.
        Err(error) if error.kind() == ErrorKind::Invalid && memory.replaces.is_some() => {
            memory.replaces = None;
            remark = " It replaces none, since no memory has that id or it is another person's.";
            transcripts.remember(memory).await?
        }
        outcome => outcome?,
    };

    let result = CallResult::success(format!("Saved as memory {id}.{remark}"));
    caller.controls.show(Event::Remembered { id, text: text.to_owned() });
    Ok(result)
}
