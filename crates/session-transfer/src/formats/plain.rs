//! Plain lists of `{role, content}`: OpenAI's, and the TypeScript chatbot's files.

use super::{
    conversation::{Details, SourceFile, parse_role},
    fields::{Fields, items, part_text},
    time,
};
use crate::{
    error::Error,
    loader::Loader,
    report::{NO_TEXT, Report, UNKNOWN_ROLE},
};
use jiff::Timestamp;
use serde_json::{Map, Value, value::RawValue};
use session_core::{Message, Role, SessionId, ToolCall};

const TIME_KEYS: [&str; 3] = ["createdAt", "created_at", "timestamp"];

/// These formats have no ids, so a conversation is known by its file's name and how it starts.
pub(super) struct PlainFile<'a> {
    source: SourceFile<'a>,
    conversations: usize,
}

impl<'a> PlainFile<'a> {
    pub fn new(source: SourceFile<'a>) -> Self {
        Self { source, conversations: 0 }
    }

    /// One of a run of messages, which together are a conversation.
    pub fn read_message(
        &mut self,
        object: Map<String, Value>,
        loader: &mut Loader,
    ) -> Result<(), Error> {
        let Some(message) = convert(object, &mut loader.report) else { return Ok(()) };

        if !loader.is_open() {
            let id = self.id_for_run(&message);
            let modified = self.source.modified;
            let details = Details { updated_at: Some(modified), ..Details::default() };
            let mut conversation = details.into_conversation(id, vec![message.clone()], modified);
            conversation.messages.clear();
            loader.begin(conversation)?;
        }
        loader.push(message)
    }

    /// A whole conversation, with whatever `fields` say of it. Says whether it was one.
    pub fn read_conversation(
        &mut self,
        fields: &Fields,
        exported: &[&RawValue],
        loader: &mut Loader,
    ) -> Result<bool, Error> {
        let mut messages = Vec::new();
        for item in exported {
            if let Ok(object) = serde_json::from_str(item.get())
                && let Some(message) = convert(object, &mut loader.report)
            {
                messages.push(message);
            }
        }
        if messages.is_empty() {
            return Ok(false);
        }

        let first_question = messages.iter().position(|message| message.role == Role::User);
        let opening = &messages[..=first_question.unwrap_or(0)];
        let texts: Vec<&str> = opening.iter().map(|message| message.content.as_str()).collect();
        let id = self.next_id(&texts);

        let details = Details {
            title: fields.text(&["title", "name"]),
            created_at: fields.time(&["createdAt", "created_at"]),
            updated_at: fields.time(&["updatedAt", "updated_at"]),
        };
        loader.load(details.into_conversation(id, messages, self.source.modified))?;
        Ok(true)
    }

    /// The id of a conversation of which only the first message is known yet.
    fn id_for_run(&mut self, first: &Message) -> SessionId {
        if first.role != Role::System {
            return self.next_id(&[&first.content]);
        }

        // Many different chats open with the same system prompt, in files of the same name.
        let full_path = self.source.path.canonicalize().unwrap_or_default();
        self.next_id(&[&first.content, &full_path.to_string_lossy()])
    }

    fn next_id(&mut self, opening: &[&str]) -> SessionId {
        self.conversations += 1;
        let stem = self.source.path.file_stem().unwrap_or_default().to_string_lossy();

        // A file of the TypeScript chatbot keeps its id.
        if self.conversations == 1
            && let Ok(id) = stem.parse()
        {
            return id;
        }
        let identity = format!("file:{stem}:{}:{}", self.conversations, opening.join("\0"));
        SessionId::derived_from(&identity)
    }
}

/// Fields that we do not know stay with the message.
fn convert(mut object: Map<String, Value>, report: &mut Report) -> Option<Message> {
    let Some(role) = object.get("role").and_then(Value::as_str).and_then(parse_role) else {
        report.skip(UNKNOWN_ROLE, 1);
        return None;
    };

    let content = object.remove("content").or_else(|| object.remove("text"));
    // With no key that we know for its text, it is not stored as an empty message.
    if content.is_none() && !object.contains_key("tool_calls") && !object.contains_key("toolCalls")
    {
        report.skip(NO_TEXT, 1);
        return None;
    }
    let content = text_of(content.unwrap_or_default());
    let tool_calls = object.remove("tool_calls").unwrap_or_default();
    let tool_call_id = object.remove("tool_call_id");
    let time = first_time(&object);

    object.insert("role".into(), role.as_str().into());
    object.insert("content".into(), content.into());
    if let Some(id) = tool_call_id {
        object.insert("toolCallId".into(), id);
    }
    let mut message = Message::try_from(object).ok()?;

    if message.time().is_none() {
        message.created_at = time.map(|time| time.to_string());
        message.extra.remove("createdAt");
    }
    // An id that is not text, such as a number, was taken for an unknown field.
    if let Some(id) = message.extra.remove("id") {
        message.id = Some(id.to_string());
    }
    message.tool_calls.extend(items(&tool_calls).iter().map(convert_tool_call));

    if says_nothing(&message) {
        report.skip(NO_TEXT, 1);
        return None;
    }
    Some(message)
}

/// The content is a text, or a list of parts.
fn text_of(content: Value) -> String {
    if let Value::String(text) = content {
        return text;
    }
    let texts: Vec<&str> = items(&content).iter().filter_map(part_text).collect();
    texts.join("\n")
}

fn first_time(object: &Map<String, Value>) -> Option<Timestamp> {
    TIME_KEYS.iter().filter_map(|key| object.get(*key)).find_map(time::from_value)
}

fn convert_tool_call(call: &Value) -> ToolCall {
    ToolCall {
        id: text_or_json(&call["id"]),
        name: text_or_json(&call["function"]["name"]),
        arguments: text_or_json(&call["function"]["arguments"]),
        ..ToolCall::default()
    }
}

fn text_or_json(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn says_nothing(message: &Message) -> bool {
    message.content.is_empty()
        && message.tool_calls.is_empty()
        && message.id.is_none()
        && message.role != Role::Tool
}
