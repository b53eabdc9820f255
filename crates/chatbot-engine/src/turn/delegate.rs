//! Hands a task to another agent, which works on it in a session of its own.

use super::{
    caller::Caller,
    result::{CallError, CallResult, text_argument},
};
use crate::{
    chat::{Beginning, Chat},
    context::Origin,
    error::Error,
    event::Ending,
};
use serde_json::Value;
use session_core::{Message, Role};

const GREATEST_DEPTH: usize = 4;

pub(super) async fn run(
    caller: &Caller<'_>,
    agent_name: &str,
    arguments: &Value,
) -> Result<CallResult, CallError> {
    let task = text_argument(arguments, "task")?;
    check_lineage(&caller.lineage, agent_name)?;

    let mut chat = start_chat(caller, agent_name).await?;
    chat.view.queue(vec![Message::bare(Role::User, task)]).map_err(|refused| refused.error)?;
    let outcome = (caller.run_turn)(&mut chat, caller.controls).await;

    let result = match outcome.ending {
        Ending::Answered | Ending::SessionEnded => CallResult::success(outcome.reply),
        Ending::Cancelled => CallResult::failure(CallError(format!(
            "the user cancelled the task. {}",
            outcome.reply
        ))),
        Ending::Failed(error) => {
            caller.controls.pass_on_advice(&error);
            CallResult::failure(CallError(format!("the agent failed: {error}")))
        }
    };
    Ok(CallResult { origin: Origin::Outside, delegate_session: Some(chat.id()), ..result })
}

fn check_lineage(lineage: &[String], next: &str) -> Result<(), CallError> {
    let cause = if lineage.iter().any(|agent| agent == next) {
        format!("it would be a cycle: {} → {next}", lineage.join(" → "))
    } else if lineage.len() > GREATEST_DEPTH {
        format!("delegation is limited to a depth of {GREATEST_DEPTH}")
    } else {
        return Ok(());
    };
    Err(CallError(format!("refused, because {cause}. Do the task yourself.")))
}

async fn start_chat(caller: &Caller<'_>, agent_name: &str) -> Result<Chat, Error> {
    let engine = &caller.setup.engine;
    let agent = engine.config().agent(agent_name)?.clone();
    let model = match &agent.model {
        Some(label) => engine.model(label)?,
        None => caller.model.clone(),
    };

    let project = caller.project.place.project.clone();
    let beginning = Beginning { project, name: None, parent: Some(caller.session) };
    let mut chat = caller.setup.clone().start(Some(agent), model, beginning).await?;
    chat.project.guide.clone_from(&caller.project.guide);
    chat.project.is_programs = caller.project.is_programs;
    chat.delegated_by.clone_from(&caller.lineage);
    // A delegate never sees further than the chat that it works for.
    chat.recall = chat.recall.min(caller.recall);
    chat.web = caller.web;
    Ok(chat)
}
