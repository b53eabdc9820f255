//! What a provider wants back with calls that went to a program, such as Gemini's thought signature. Most
//! programs drop what they do not know, and their history may be stored nowhere.

use super::{history::call_key, request::Exchange};
use crate::{chat::Chat, open_webui::own_words, transcripts::Transcripts};
use session_core::{Message, Role, SessionId, ToolCall, project::ProjectId};

pub(super) async fn keep(chat: &Chat, calls: &[ToolCall]) {
    let newest = |role: Role| {
        let mut messages = chat.view.context.messages.iter().map(|entry| &entry.message);
        messages.rfind(|message| message.role == role)
    };
    if let Some(fields) = newest(Role::Assistant).and_then(|reply| reply.provider_fields.clone())
        && !calls.is_empty()
    {
        let key = key_of(chat.project().id, newest(Role::User), calls);
        chat.transcripts().keep_handed_out(key, fields).await;
    }
}

pub(super) async fn give_back(transcripts: &Transcripts, exchange: &mut Exchange) {
    let mut question = None;
    let mut keys = Vec::new();
    for (place, message) in exchange.messages.iter().enumerate() {
        if message.role == Role::User {
            question = Some(message);
        } else if !message.tool_calls.is_empty() {
            keys.push((place, key_of(exchange.projects.own.id, question, &message.tool_calls)));
        }
    }
    for (place, fields) in transcripts.handed_out(keys).await {
        exchange.messages[place].provider_fields = Some(fields);
    }
}

/// Some providers give every call the same id, so that alone does not tell two callers apart.
fn key_of(project: ProjectId, question: Option<&Message>, calls: &[ToolCall]) -> SessionId {
    let question = question.map(|message| own_words(&message.content));
    SessionId::derived_from(&format!("{project} {question:?} {}", call_key(calls)))
}
