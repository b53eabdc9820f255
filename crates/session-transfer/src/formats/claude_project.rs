//! A project in Claude's export: its name, its instructions and its documents.

use super::{
    conversation::{SourceFile, project_name, project_of},
    fields::{Fields, items},
    time,
};
use crate::{error::Error, loader::Loader};
use jiff::Timestamp;
use serde_json::Value;
use session_core::{
    Attachment, Message, Role, SessionId,
    conversation::Conversation,
    project::{ProjectId, Setting},
};

pub(super) fn is_project(fields: &Fields) -> bool {
    fields.has("uuid")
        && fields.has("name")
        && (fields.has("prompt_template") || fields.has("docs"))
}

pub(super) fn read(fields: &Fields, source: SourceFile, loader: &mut Loader) -> Result<(), Error> {
    let own_id = fields.text(&["uuid"]).unwrap_or_default();
    let project = project_of("claude", &own_id);
    let Some(id) = project.session() else { return Ok(()) };
    let created_at = fields.time(&["created_at"]).unwrap_or(source.modified);
    let updated_at = fields.time(&["updated_at"]).unwrap_or(created_at);

    let instructions = fields.text(&["prompt_template"]).unwrap_or_default();
    let setting = Setting::Instructions.message(instructions.trim());
    let mut settings = part(id, project, updated_at, setting, &instructions);
    settings.title = Some(project_name("claude", &own_id, fields.text(&["name"]).as_deref()));
    loader.load(Conversation { created_at, ..settings })?;

    let mut names = Vec::new();
    for document in items(&fields.value(&["docs"])) {
        let Some(text) = document["content"].as_str().filter(|text| !text.is_empty()) else {
            continue;
        };
        let name = unused_name(document, &mut names);
        let attachments = vec![Attachment::from_text(&name, text)];
        let message = Message { attachments, outside: true, ..Message::bare(Role::User, "") };
        let id = project.file_version(
            &name,
            SessionId::derived_from(text),
            session_core::SessionKind::File,
        );
        let added_at = time::from_value(&document["created_at"]).unwrap_or(updated_at);
        loader.load(Conversation {
            title: Some(name),
            ..part(id, project, added_at, message, text)
        })?;
    }
    Ok(())
}

/// The message's id follows from `text`, so that a repeat adds nothing and a later export adds the change.
fn part(
    id: SessionId,
    project: ProjectId,
    time: Timestamp,
    mut message: Message,
    text: &str,
) -> Conversation {
    message.id = Some(SessionId::derived_from(text).to_string());
    message.created_at = Some(time.to_string());
    let mut part = Conversation { messages: vec![message], ..Conversation::new(id, time) };
    part.filing.project_id = Some(project);
    part
}

/// Claude lets two documents have one name, and here the second would replace the first.
fn unused_name(document: &Value, names: &mut Vec<String>) -> String {
    let name =
        document["filename"].as_str().filter(|name| !name.trim().is_empty()).unwrap_or("document");
    let namesakes = names.iter().filter(|other| *other == name).count();
    names.push(name.to_owned());
    if namesakes == 0 { name.to_owned() } else { format!("{name} ({})", namesakes + 1) }
}
