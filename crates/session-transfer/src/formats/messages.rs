//! Plain lists of `{role, content}`: OpenAI's, and the TypeScript chatbot's files.

use super::{Fields, NO_TEXT, Piece, field, header, items, time};
use crate::loader::Loader;
use jiff::Timestamp;
use serde_json::{Map, Value, value::RawValue};
use session_core::{Message, Role, SessionId, ToolCall};
use std::path::Path;

/// These formats have no ids, so a conversation is known by its file's name and how it starts.
pub(super) struct File<'a> {
    pub path: &'a Path,
    pub modified: Timestamp,
    conversations: usize,
}

impl<'a> File<'a> {
    pub fn new(path: &'a Path, modified: Timestamp) -> Self {
        Self { path, modified, conversations: 0 }
    }

    fn next_id(&mut self, opening: &[Message]) -> SessionId {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        self.conversations += 1;
        // A file of the TypeScript chatbot keeps its id.
        stem.parse().ok().filter(|_| self.conversations == 1).unwrap_or_else(|| {
            let opening: Vec<_> = opening.iter().map(|message| message.content.as_str()).collect();
            SessionId::derived_from(&format!(
                "file:{stem}:{}:{}",
                self.conversations,
                opening.join("\0")
            ))
        })
    }

    /// One of a run of messages, which together are a conversation.
    pub fn message(
        &mut self,
        fields: Map<String, Value>,
        loader: &mut Loader,
    ) -> Result<(), Piece> {
        let Some(message) = convert(fields, loader) else { return Ok(()) };
        if loader.is_open() {
            return Ok(loader.push(message)?);
        }
        let opening = std::slice::from_ref(&message);
        // Many different chats open with the same system prompt, in files of the same name.
        let folder = Message::bare(
            Role::System,
            self.path.canonicalize().unwrap_or_default().to_string_lossy(),
        );
        let id = if message.role == Role::System {
            self.next_id(&[message.clone(), folder])
        } else {
            self.next_id(opening)
        };
        loader.begin(header(
            id,
            &Value::Null,
            [None, Some(self.modified)],
            opening,
            self.modified,
        ))?;
        Ok(loader.push(message)?)
    }

    /// A whole conversation, with whatever `fields` say of it. Says whether it was one.
    pub fn conversation(
        &mut self,
        fields: &Fields,
        turns: Vec<&RawValue>,
        loader: &mut Loader,
    ) -> Result<bool, Piece> {
        let turns = turns
            .iter()
            .filter_map(|turn| serde_json::from_str::<Map<String, Value>>(turn.get()).ok());
        let messages: Vec<_> = turns.filter_map(|turn| convert(turn, loader)).collect();
        if messages.is_empty() {
            return Ok(false);
        }
        let opening = messages.iter().position(|message| message.role == Role::User).unwrap_or(0);
        let id = self.next_id(&messages[..=opening]);
        let times = [["createdAt", "created_at"], ["updatedAt", "updated_at"]]
            .map(|names| time(&field(fields, &names)));
        super::load(
            loader,
            id,
            &field(fields, &["title", "name"]),
            times,
            messages,
            self.modified,
        )?;
        Ok(true)
    }
}

pub(super) fn role(name: &str) -> Option<Role> {
    match name.trim().to_lowercase().as_str() {
        "human" => Some(Role::User),
        "model" | "ai" => Some(Role::Assistant),
        "developer" => Some(Role::System),
        "function" => Some(Role::Tool),
        other => Role::named(other),
    }
}

fn convert(mut fields: Map<String, Value>, loader: &mut Loader) -> Option<Message> {
    let Some(role) = fields.get("role").and_then(Value::as_str).and_then(role) else {
        loader.report.skip(super::UNKNOWN_ROLE, 1);
        return None;
    };
    let text = match fields.remove("content").unwrap_or_default() {
        Value::String(text) => text,
        parts => items(&parts)
            .filter_map(|part| part.as_str().or(part["text"].as_str()))
            .collect::<Vec<_>>()
            .join("\n"),
    };
    let calls = fields.remove("tool_calls").unwrap_or_default();
    let answers = fields.remove("tool_call_id");
    let said_at =
        ["createdAt", "created_at", "timestamp"].iter().find_map(|name| time(fields.get(*name)?));
    fields.extend([("role".into(), role.as_str().into()), ("content".into(), text.into())]);
    fields.extend(answers.map(|id| ("toolCallId".into(), id)));
    let mut message = Message::try_from(fields).ok()?;
    if message.time().is_none() {
        message.created_at = said_at.map(|time| time.to_string());
        message.extra.remove("createdAt");
    }
    if let Some(id) = message.extra.remove("id") {
        message.id = Some(id.to_string());
    }
    let string = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    message.tool_calls.extend(items(&calls).map(|call| ToolCall {
        id: string(&call["id"]),
        name: string(&call["function"]["name"]),
        arguments: string(&call["function"]["arguments"]),
        ..ToolCall::default()
    }));
    let says_nothing = message.content.is_empty()
        && message.tool_calls.is_empty()
        && message.id.is_none()
        && role != Role::Tool;
    loader.report.skip(NO_TEXT, usize::from(says_nothing));
    (!says_nothing).then_some(message)
}
