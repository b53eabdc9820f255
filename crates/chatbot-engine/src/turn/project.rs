//! A turn's project: reading it as it now is, and keeping its words to the model that it names.

use crate::{
    chat::{ApprovalPolicy, Chat},
    error::{Error, ErrorKind, Result},
    frontend::{ApprovalReason, ApprovalRequest, Decision, Frontend},
};
use chatbot_models::{CancellationToken, Model};
use serde_json::json;
use session_core::{Advice, project::Project, tools::SaveProject};

/// The chat may have been moved, and the project or its files changed, since the last turn.
pub async fn refresh(chat: &mut Chat, frontend: &dyn Frontend) -> Result<()> {
    let (transcripts, engine) = (chat.transcripts().clone(), chat.engine().clone());
    if chat.view.is_stored {
        chat.project.place = transcripts.place_of(chat.id()).await?;
    }
    let Some(reader) = engine.file_reader() else { return Ok(()) };
    for project in chat.project.guide.iter_mut().chain([&mut chat.project.place.project]) {
        for warning in transcripts.keep_files_current(project, reader).await {
            chat.setup.warn_once(frontend, warning);
        }
    }
    Ok(())
}

/// Fails unless each project of the chat names its model, or none, or the user says yes.
pub async fn check_model(
    chat: &Chat,
    frontend: &dyn Frontend,
    cancel: &CancellationToken,
) -> Result<()> {
    for project in chat.project.projects() {
        let Some(label) = &project.model else { continue };
        if goes_to_own_model(chat, project, label) {
            note_endpoint(chat, project).await;
            continue;
        }
        let advice = Advice::UseProjectsModel { label: label.clone() };
        ask_for_other(chat, project, &chat.model, frontend, cancel).await.map_err(|error| {
            match error.kind() {
                ErrorKind::Invalid => error.with_advice(advice),
                _ => error,
            }
        })?;
    }
    Ok(())
}

/// The same for a model that turns speech into text. One at the server of the project's model needs no yes.
pub async fn check_transcriber(
    chat: &Chat,
    transcriber: &Model,
    frontend: &dyn Frontend,
    cancel: &CancellationToken,
) -> Result<()> {
    for project in chat.project.projects() {
        if chat.engine().is_outside_project(transcriber, project) {
            ask_for_other(chat, project, transcriber, frontend, cancel).await?;
        }
    }
    Ok(())
}

async fn ask_for_other(
    chat: &Chat,
    project: &Project,
    other: &Model,
    frontend: &dyn Frontend,
    cancel: &CancellationToken,
) -> Result<()> {
    let receiver = format!("{} at {}", other.label(), other.address());
    // Whoever started a server with --yes did not speak for each program that calls it.
    let has_said_yes =
        chat.setup.options.approval == ApprovalPolicy::AllowAll && !chat.project.is_programs;
    let consent = format!("{} {receiver}", project.id);
    if has_said_yes || chat.setup.trusted_endpoints.contains(&consent) {
        return Ok(());
    }

    let own = Vec::from_iter(project.model.iter().chain(&project.endpoint).map(String::as_str))
        .join(" at ");
    let request = ApprovalRequest {
        call_id: chat.id().to_string(),
        tool: receiver.clone(),
        arguments: json!({"project": project.name, "model": own}),
        reason: ApprovalReason::OtherModel,
    };
    match cancel.run_until_cancelled(frontend.approve(request)).await {
        Some(Decision::Allow | Decision::AllowAlways | Decision::AllowAndSave) => {
            chat.setup.trusted_endpoints.insert(consent);
            Ok(())
        }
        Some(Decision::Refuse | Decision::NobodyToAsk) => {
            let message = format!(
                "the words of {} go to {own}, so nothing was sent to {receiver}",
                project.name
            );
            Err(Error::new(ErrorKind::Invalid, message))
        }
        Some(Decision::CancelTurn) | None => Err(Error::cancelled()),
    }
}

fn goes_to_own_model(chat: &Chat, project: &Project, label: &str) -> bool {
    chat.engine().model(label).is_ok_and(|own| own.label() == chat.model.label())
        && project.endpoint.as_ref().is_none_or(|address| *address == chat.model.address())
}

/// For a model that could not be reached where it was chosen. A token that may not do this leaves it open.
async fn note_endpoint(chat: &Chat, project: &Project) {
    if project.endpoint.is_none() && !chat.is_restricted() {
        let change =
            SaveProject { endpoint: Some(chat.model.address()), ..SaveProject::new(project.id) };
        let _ = chat.transcripts().save_project(change).await;
    }
}
