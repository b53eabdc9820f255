//! Runs the calls of one reply side by side, and stores each result as it comes.

use super::{
    approval::{self, AdmittedCall},
    caller::{Caller, RunTurn},
    controls::TurnControls,
    delegate, own_tools,
    result::{CallError, CallResult},
    server_call,
};
use crate::{
    chat::Chat,
    error::Error,
    event::Event,
    tools::{
        ToolRegistry, ToolTarget,
        outcome::{CANCELLED_BEFORE, CallOutcome},
        own::{NOT_RUN, OwnTool},
    },
};
use futures::{StreamExt, stream::FuturesUnordered};
use session_core::{Message, ToolCall};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SessionState {
    Open,
    /// The model called `end_session`.
    Ended,
}

struct FinishedCall {
    result: Message,
    ends_session: bool,
}

pub(super) async fn run_all(
    chat: &mut Chat,
    tools: &ToolRegistry,
    calls: &[ToolCall],
    controls: &TurnControls,
    run_turn: RunTurn,
) -> Result<SessionState, Error> {
    let caller = Caller::of(chat, controls, run_turn);
    // Nothing starts until every question is answered, so no output interrupts one.
    let mut running = FuturesUnordered::new();
    let waiting_for_user = controls.account.call_budget.pause();
    for call in calls {
        let admitted = approval::admit(chat, tools, call, controls).await;
        running.push(run_and_show(&caller, call, admitted));
    }
    drop(waiting_for_user);

    let mut state = SessionState::Open;
    let mut stored = Ok(());
    while let Some(finished) = running.next().await {
        if finished.ends_session {
            state = SessionState::Ended;
        }
        // A result that cannot be stored yet stays with the chat, and the others still finish.
        stored = chat.view.store_answer(finished.result, &caller.given).await;
    }
    stored?;
    Ok(state)
}

async fn run_and_show(
    caller: &Caller<'_>,
    call: &ToolCall,
    admitted: Result<AdmittedCall<'_>, CallError>,
) -> FinishedCall {
    let call_id = approval::event_id(caller.session, call);
    let tool = match caller.lineage.last() {
        Some(agent) if caller.is_delegate => format!("{agent} › {}", call.name),
        _ => call.name.clone(),
    };
    caller.controls.show(Event::CallStarted { call_id: call_id.clone(), tool: tool.clone() });

    let mut stored_name = NOT_RUN;
    let mut is_end_session = false;
    let outcome = match admitted {
        Ok(admitted) => {
            stored_name = &call.name;
            is_end_session = matches!(admitted.target, ToolTarget::Own(OwnTool::EndSession));
            run(caller, admitted, &call_id).await
        }
        Err(error) => Err(error),
    };
    let result = outcome.unwrap_or_else(CallResult::failure);

    let failed = result.failed;
    let text = result.text.clone();
    let result = result.into_message(&call.id, stored_name);
    let outcome = CallOutcome::of(&result);
    caller.controls.show(Event::CallEnded { call_id, tool, failed, outcome, result: text });
    FinishedCall { result, ends_session: is_end_session && !failed }
}

async fn run(
    caller: &Caller<'_>,
    call: AdmittedCall<'_>,
    call_id: &str,
) -> Result<CallResult, CallError> {
    let cancel = &caller.controls.cancel;
    if cancel.is_cancelled() {
        return Err(CallError::new(CANCELLED_BEFORE));
    }
    match call.target {
        ToolTarget::Own(tool) => own_tools::run(caller, *tool, &call.arguments).await,
        // Not dropped when the turn is cancelled: it stops by itself, and stores what it has.
        ToolTarget::Delegate(agent) => delegate::run(caller, agent, &call.arguments).await,
        ToolTarget::Program => Err(CallError::new("only the calling program can run this tool.")),
        ToolTarget::Server(tool) => {
            let calling = server_call::run(caller.controls, tool, call.arguments, call_id);
            cancel.run_until_cancelled(calling).await.ok_or_else(CallError::cancelled)?
        }
    }
}
