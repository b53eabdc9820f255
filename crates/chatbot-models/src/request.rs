//! The one builder of requests. Its input is any list of messages; its output is what the strictest
//! provider accepts.

use super::{Prompt, Shown, quirk::Quirk};
use crate::{Offer, Sampling};
use serde::Serialize;
use serde_json::{Map, Value, json};
use session_core::{Role, SessionId, ToolCall};
use std::collections::HashSet;

#[derive(Serialize)]
pub struct Body {
    /// All but the messages.
    #[serde(flatten)]
    pub options: Map<String, Value>,
    messages: Vec<Sent>,
}

/// A JSON object for each of thousands of messages would take ten times the memory.
#[derive(Serialize)]
struct Sent {
    role: &'static str,
    /// Text, or a list of parts if there are images.
    content: Value,
    #[serde(flatten)]
    others: Option<Box<Map<String, Value>>>,
}

impl Body {
    pub fn has_images(&self) -> bool {
        self.messages.iter().any(|message| message.content.is_array())
    }
}

pub struct Dialect<'a> {
    pub model: &'a str,
    /// Fields are returned only to the provider at this address.
    pub address: &'a str,
    pub sampling: &'a Sampling,
    pub quirks: &'a HashSet<Quirk>,
}

pub fn build(prompt: &Prompt, dialect: &Dialect) -> Body {
    let takes = |quirk| !dialect.quirks.contains(&quirk);
    let mut turns =
        Turns { messages: Vec::with_capacity(prompt.messages.len() + 2), ..Turns::default() };
    turns.say(if takes(Quirk::SystemRole) { "system" } else { "user" }, &prompt.system, Vec::new());
    for message in &prompt.messages {
        turns.add(message, dialect);
    }
    let offers_tools = takes(Quirk::Tools) && !prompt.tools.is_empty();
    let Sampling { temperature, max_tokens, reasoning_effort } = dialect.sampling;
    let streams = takes(Quirk::Streaming);
    let optional = [
        ("model", Some(dialect.model.into())),
        ("tools", offers_tools.then(|| prompt.tools.iter().map(Offer::to_json).collect())),
        ("stream", streams.then_some(json!(true))),
        (
            "stream_options",
            (streams && takes(Quirk::StreamOptions)).then(|| json!({"include_usage": true})),
        ),
        ("temperature", temperature.filter(|_| takes(Quirk::Temperature)).map(Value::from)),
        (
            "reasoning_effort",
            reasoning_effort.clone().filter(|_| takes(Quirk::ReasoningEffort)).map(Value::from),
        ),
        (
            if takes(Quirk::OutputLimitName) { "max_tokens" } else { "max_completion_tokens" },
            max_tokens.map(|limit| limit.get().into()),
        ),
    ];
    let options =
        optional.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
    Body { options, messages: turns.messages }
}

#[derive(Default)]
struct Turns {
    messages: Vec<Sent>,
    used_ids: HashSet<String>,
    /// The ids under which the latest calls went out, for their results, which follow in order.
    open_ids: std::collections::VecDeque<String>,
}

impl Turns {
    fn last_role(&self) -> &str {
        self.messages.last().map_or("system", |last| last.role)
    }

    /// Adds text so that user and assistant alternate, starting with the user.
    fn say(&mut self, role: &'static str, text: &str, images: Vec<Value>) {
        match (self.last_role(), role) {
            ("system", "assistant") => {
                self.say("user", "(The conversation goes on from earlier.)", Vec::new())
            }
            ("tool", "user") => self.say("assistant", "(No reply was given.)", Vec::new()),
            _ => {}
        }
        if self.messages.is_empty() || self.last_role() != role {
            self.messages.push(Sent { role, content: "".into(), others: None });
        }
        let Some(Sent { content, .. }) = self.messages.last_mut() else { return };
        if let Value::String(earlier) = content {
            if images.is_empty() {
                earlier.extend([
                    if earlier.is_empty() || text.is_empty() { "" } else { "\n\n" },
                    text,
                ]);
                return;
            }
            *content = [earlier]
                .iter()
                .filter(|earlier| !earlier.is_empty())
                .map(|earlier| json!({"type": "text", "text": earlier}))
                .collect();
        }
        if let Value::Array(parts) = content {
            parts.extend(
                (!text.is_empty())
                    .then(|| json!({"type": "text", "text": text}))
                    .into_iter()
                    .chain(images),
            );
        }
    }

    fn add(&mut self, message: &Shown, dialect: &Dialect) {
        let takes = |quirk| !dialect.quirks.contains(&quirk);
        match message.role {
            Role::Tool if takes(Quirk::Tools) => {
                let content =
                    if message.content.is_empty() { "(no output)" } else { &message.content };
                let others =
                    Map::from_iter([("tool_call_id".into(), self.open_ids.pop_front().into())]);
                self.messages.push(Sent {
                    role: "tool",
                    content: content.into(),
                    others: Some(others.into()),
                });
            }
            Role::Tool => {
                self.say("user", &format!("[The tool returned: {}]", message.content), Vec::new())
            }
            Role::Assistant if message.tool_calls.is_empty() => {
                self.say("assistant", &message.content, Vec::new())
            }
            Role::Assistant if takes(Quirk::Tools) => self.add_calls(message, dialect),
            Role::Assistant => {
                let calls = message
                    .tool_calls
                    .iter()
                    .map(|call| format!("[I called {} with {}]", call.name, call.arguments));
                self.say(
                    "assistant",
                    &format!("{}{}", message.content, calls.collect::<String>()),
                    Vec::new(),
                );
            }
            Role::User | Role::System => {
                let files = message.attachments.iter().filter(|_| takes(Quirk::Images));
                let image = |file: &session_core::Attachment| {
                    Some(
                        json!({"type": "image_url", "image_url": {"url": format!("data:{};base64,{}", file.media_type, file.data.as_ref()?)}}),
                    )
                };
                self.say("user", &message.content, files.filter_map(image).collect());
            }
        }
    }

    fn add_calls(&mut self, message: &Shown, dialect: &Dialect) {
        let own = message.provider_fields.as_ref().filter(|fields| {
            fields.provider == dialect.address && !dialect.quirks.contains(&Quirk::ReturnedFields)
        });
        self.say("assistant", &message.content, Vec::new());
        let mut calls = Vec::new();
        for call in &message.tool_calls {
            let id = self.wire_id(call, dialect.quirks.contains(&Quirk::LongCallIds));
            let is_object = serde_json::from_str::<Map<String, Value>>(&call.arguments).is_ok();
            let function = json!({"name": crate::legal_name(&call.name), "arguments": if is_object { &call.arguments } else { "{}" }});
            let mut sent = Map::from_iter([
                ("id".into(), id.as_str().into()),
                ("type".into(), "function".into()),
                ("function".into(), function),
            ]);
            sent.extend(
                own.and_then(|fields| fields.calls.get(&call.id)?.as_object().cloned())
                    .unwrap_or_default(),
            );
            calls.push(Value::Object(sent));
            self.open_ids.push_back(id);
        }
        let mut others = own.map(|fields| fields.message.clone()).unwrap_or_default();
        others.retain(|name, _| name != "role" && name != "content");
        others.insert("tool_calls".into(), calls.into());
        if let Some(last) = self.messages.last_mut() {
            last.others = Some(others.into());
        }
    }

    /// The call's own id if it is acceptable and unused, and otherwise nine letters and digits
    /// that are the same in every request.
    fn wire_id(&mut self, call: &ToolCall, must_be_short: bool) -> String {
        let is_plain = |id: &str| {
            id.bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || !must_be_short && b"_-".contains(&byte))
        };
        let mut id = call.id.clone();
        let lengths = if must_be_short { 9..=9 } else { 1..=40 };
        while !(is_plain(&id) && lengths.contains(&id.len()) && self.used_ids.insert(id.clone())) {
            id = SessionId::derived_from(&format!("{id}{}", self.used_ids.len()))
                .to_string()
                .replace('-', "")[..9]
                .to_owned();
        }
        id
    }
}
