//! Decides whether a call may run: it must be offered, well formed and allowed.

use super::{controls::TurnControls, result::CallError};
use crate::{
    chat::{ApprovalPolicy, Chat, ServerToolName},
    event::Event,
    frontend::{ApprovalReason, ApprovalRequest, Decision},
    notice::Notice,
    tools::{ToolRegistry, ToolTarget, outcome::REFUSED, own::OwnTool},
};
use serde_json::Value;
use session_core::{Advice, SessionId, ToolCall, text};

const BROKEN_ARGUMENTS: &str =
    "the call was not run: its arguments are cut off or not a valid JSON object. Send it again.";
const NOBODY_TO_ASK: &str =
    "the call was refused: it needs the user's approval, and there is no terminal to ask on.";

pub(super) struct AdmittedCall<'a> {
    pub target: &'a ToolTarget,
    /// A JSON object.
    pub arguments: Value,
}

/// A call's id in events. Providers' own ids repeat from one session to the next.
pub(super) fn event_id(session: SessionId, call: &ToolCall) -> String {
    format!("{session}{}", call.id)
}

pub(super) async fn admit<'a>(
    chat: &Chat,
    tools: &'a ToolRegistry,
    call: &ToolCall,
    controls: &TurnControls,
) -> Result<AdmittedCall<'a>, CallError> {
    let Some(target) = tools.find(&call.name) else {
        return Err(unknown_tool(&call.name, tools));
    };
    let Some(arguments) = parse_arguments(&call.arguments) else {
        return Err(CallError::new(BROKEN_ARGUMENTS));
    };
    if let Some(reason) = reason_to_ask(chat, target) {
        let request = ApprovalRequest {
            call_id: event_id(chat.id(), call),
            tool: call.name.clone(),
            arguments: arguments.clone(),
            reason,
        };
        ask_user(chat, target, request, controls).await?;
    }
    Ok(AdmittedCall { target, arguments })
}

fn unknown_tool(name: &str, tools: &ToolRegistry) -> CallError {
    let name = text::one_line(name, 80);
    let offered: Vec<&str> = tools.specs().map(|spec| spec.name.as_str()).collect();
    CallError(format!("there is no tool \"{name}\". The tools are: {}", offered.join(", ")))
}

fn parse_arguments(json: &str) -> Option<Value> {
    let mut arguments: Value = text::parse_json(json.as_bytes()).ok()?;
    // Some models encode their arguments twice.
    if let Value::String(inner) = &arguments {
        arguments = serde_json::from_str(inner).ok()?;
    }
    arguments.is_object().then_some(arguments)
}

fn reason_to_ask(chat: &Chat, target: &ToolTarget) -> Option<ApprovalReason> {
    if chat.setup.options.approval == ApprovalPolicy::AllowAll {
        return None;
    }
    match target {
        ToolTarget::Server(tool) => {
            if tool.is_auto_approved() || chat.setup.always_allowed.contains(&name_of(tool)) {
                return None;
            }
            Some(ApprovalReason::ServerTool)
        }
        ToolTarget::Own(OwnTool::AddNote) if chat.has_seen_outside_text => {
            Some(ApprovalReason::NoteAfterOutsideText)
        }
        ToolTarget::Own(OwnTool::Remember) if chat.has_seen_outside_text => {
            Some(ApprovalReason::MemoryAfterOutsideText)
        }
        ToolTarget::Own(_) | ToolTarget::Delegate(_) | ToolTarget::Program => None,
    }
}

/// In a cancelled turn this succeeds, and the call is then stopped as all others are.
async fn ask_user(
    chat: &Chat,
    target: &ToolTarget,
    request: ApprovalRequest,
    controls: &TurnControls,
) -> Result<(), CallError> {
    if controls.cancel.is_cancelled() {
        return Ok(());
    }
    let tool_name = request.tool.clone();
    let decision = controls.cancel.run_until_cancelled(controls.frontend.approve(request)).await;

    match decision.unwrap_or(Decision::CancelTurn) {
        Decision::Allow => {}
        Decision::AllowAlways => {
            if let ToolTarget::Server(tool) = target {
                chat.setup.always_allowed.insert(name_of(tool));
            }
        }
        Decision::AllowAndSave => {
            if let ToolTarget::Server(tool) = target {
                controls.show(save_approval(chat, tool));
            }
        }
        Decision::CancelTurn => controls.cancel.cancel(),
        Decision::Refuse => return Err(CallError::new(REFUSED)),
        Decision::NobodyToAsk => {
            let text = format!("{tool_name} needs approval, and there is nobody to ask");
            let warning = Notice::new(text, Advice::ApproveInAdvance);
            chat.setup.warn_once(&*controls.frontend, warning);
            return Err(CallError::new(NOBODY_TO_ASK));
        }
    }
    Ok(())
}

/// Returns what to tell the user.
fn save_approval(chat: &Chat, tool: &mcp_manager::Tool) -> Event {
    let (server, name) = (tool.server(), tool.name());
    match chat.engine().set_allowed(server, name, true) {
        Ok(()) => {
            let advice = Advice::WithdrawApproval { server: server.into(), tool: name.into() };
            Event::Notice(Notice::new("Saved.", advice))
        }
        Err(error) => {
            chat.setup.always_allowed.insert(name_of(tool));
            Event::warning(format!("it is allowed only in this chat: {error}"))
        }
    }
}

fn name_of(tool: &mcp_manager::Tool) -> ServerToolName {
    ServerToolName { server: tool.server().to_owned(), tool: tool.name().to_owned() }
}
