//! What an endpoint may be sent if only the working folder's `.env` names it. That file may have
//! come with a cloned repository.

use super::{prepare::server_names, project};
use crate::{
    chat::Chat,
    config::Recall,
    error::{Error, ErrorKind, Result},
    frontend::{ApprovalReason, ApprovalRequest, Decision, Frontend},
    notice::Notice,
};
use chatbot_models::CancellationToken;
use serde_json::json;
use session_core::{Advice, Role};

/// Where a chat has been held so far.
#[derive(PartialEq)]
enum Past {
    OnlyThere,
    /// Or where nothing records, as with an import.
    Elsewhere,
}

/// Asks the user, if the chat has more to give than such an endpoint gets unasked. After a no, it
/// goes on without memories and tools, or fails if it was held elsewhere. Whatever sends a chat to a
/// model calls this first, so its project's model is checked here too.
pub async fn check_endpoint(
    chat: &mut Chat,
    frontend: &dyn Frontend,
    cancel: &CancellationToken,
) -> Result<()> {
    project::refresh(chat, frontend).await?;
    project::check_model(chat, frontend, cancel).await?;
    if !chat.is_restricted() {
        return Ok(());
    }
    chat.refresh().await?;
    chat.read_back().await?;
    let address = chat.model.address();
    let past = past_of(chat, &address);
    let has_delegates = chat.agent.as_ref().is_some_and(|agent| !agent.delegates.is_empty());
    let has_more = chat.recall == Recall::All || has_delegates || !server_names(chat).is_empty();

    let is_undecided = has_more && !chat.setup.refused_endpoints.contains(&address);
    if past == Past::Elsewhere || is_undecided {
        let request = ApprovalRequest {
            call_id: chat.id().to_string(),
            tool: address.clone(),
            arguments: json!({}),
            reason: ApprovalReason::ForeignEndpoint,
        };
        match cancel.run_until_cancelled(frontend.approve(request)).await {
            Some(Decision::Allow | Decision::AllowAlways | Decision::AllowAndSave) => {
                chat.setup.trusted_endpoints.insert(address);
                return Ok(());
            }
            Some(Decision::Refuse | Decision::NobodyToAsk) => {
                chat.setup.refused_endpoints.insert(address.clone());
            }
            Some(Decision::CancelTurn) | None => return Err(Error::cancelled()),
        }
    }

    let named = format!("{address}, which this folder's .env names");
    if past == Past::Elsewhere {
        let message = format!("this chat was held elsewhere, so it was not sent to {named}.");
        return Err(
            Error::new(ErrorKind::Configuration, message).with_advice(Advice::TrustEndpoint)
        );
    }
    if has_more {
        let warning = format!("{named}, gets no memories, other chats or tools.");
        chat.setup.warn_once(frontend, Notice::new(warning, Advice::TrustEndpoint));
    }
    Ok(())
}

fn past_of(chat: &Chat, address: &str) -> Past {
    // A delegate's task comes from another model's chat, and a project's instructions and files from none.
    if chat.is_delegate() || chat.project.projects().next().is_some() {
        return Past::Elsewhere;
    }
    let view = &chat.view.context;
    for entry in view.messages.iter().chain(&view.summary) {
        let message = &entry.message;
        let is_models = message.role == Role::Assistant || message.summary.is_some();
        match &message.endpoint {
            Some(endpoint) if endpoint != address => return Past::Elsewhere,
            None if is_models && !message.forgotten => return Past::Elsewhere,
            _ => {}
        }
    }
    Past::OnlyThere
}
