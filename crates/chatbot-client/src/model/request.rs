//! The one builder of requests. Its input is any list of messages; its output is what the strictest
//! provider accepts.

use super::failure::Failure;
use crate::{config::Sampling, tools::Offer};
use serde_json::{Map, Value, json};
use session_core::{Message, Role, SessionId, ToolCall};
use std::collections::HashSet;

/// What the model is shown: one system text, then turns in which each call is followed by its result.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<Offer>,
}

/// A part of a request that a provider may refuse, and that we can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quirk {
    StreamOptions,
    Temperature,
    ReasoningEffort,
    /// It wants the other of the two names for the output limit.
    OutputLimitName,
    Images,
    ReturnedFields,
    LongCallIds,
    Tools,
    SystemRole,
    Streaming,
}

impl Quirk {
    /// The quirk that explains this refusal of `body`, and what to tell the user.
    pub fn explaining(
        failure: &Failure,
        body: &Value,
        known: &HashSet<Self>,
    ) -> Option<(Self, &'static str)> {
        if !matches!(failure.status, None | Some(400 | 404 | 415 | 422 | 500 | 501))
            || failure.is_overflow()
        {
            return None;
        }
        let has = |name: &str| body.get(name).is_some();
        let in_messages = |test: fn(&Value) -> bool| {
            body["messages"].as_array().is_some_and(|messages| messages.iter().any(test))
        };
        let says = |words: &[&str]| failure.mentions(words);
        let unsupported = says(&[
            "support",
            "not allowed",
            "not permitted",
            "unknown",
            "unrecognized",
            "unexpected",
            "requires",
            "enable",
            "invalid param",
        ]);
        let candidates = [
            (
                Self::StreamOptions,
                has("stream_options") && says(&["stream_options", "include_usage"]),
                "stream_options, so token usage may be missing",
            ),
            (Self::Temperature, has("temperature") && says(&["temperature"]), "the temperature"),
            (
                Self::ReasoningEffort,
                has("reasoning_effort")
                    && says(&["reasoning_effort", "reasoning effort", "support thinking"]),
                "the reasoning effort",
            ),
            (
                Self::OutputLimitName,
                (has("max_tokens") || has("max_completion_tokens"))
                    && says(&["max_completion_tokens"]),
                "one name of the output limit",
            ),
            (
                Self::Images,
                in_messages(|message| message["content"].is_array())
                    && says(&["image", "vision", "multimodal", "must be a string"]),
                "images",
            ),
            (
                Self::ReturnedFields,
                unsupported
                    && says(&[
                        "reasoning_content",
                        "reasoning_details",
                        "extra_content",
                        "provider_specific_fields",
                    ]),
                "its own reasoning fields",
            ),
            (
                Self::LongCallIds,
                says(&["tool call id", "tool_call_id", ".id'"])
                    && says(&["length", "too long", "pattern"]),
                "these tool call ids",
            ),
            (
                Self::Tools,
                has("tools")
                    && unsupported
                    && says(&["tool", "function call"])
                    && !says(&["pars", "streaming is", "streaming with"]),
                "tools",
            ),
            (
                Self::SystemRole,
                unsupported
                    && says(&[
                        "system role",
                        "system message",
                        "'system'",
                        "developer instruction",
                    ]),
                "a system message",
            ),
            (
                Self::Streaming,
                has("stream") && unsupported && says(&["'stream'", "\"stream\"", "streaming"]),
                "streaming",
            ),
        ];
        candidates
            .into_iter()
            .find(|(quirk, fits, _)| *fits && !known.contains(quirk))
            .map(|(quirk, _, what)| (quirk, what))
    }
}

pub struct Dialect<'a> {
    pub model: &'a str,
    /// Fields are returned only to the provider at this address.
    pub address: &'a str,
    pub sampling: &'a Sampling,
    pub quirks: &'a HashSet<Quirk>,
}

pub fn build(prompt: &Prompt, dialect: &Dialect) -> Value {
    let takes = |quirk| !dialect.quirks.contains(&quirk);
    let mut turns = Turns::default();
    turns.say(if takes(Quirk::SystemRole) { "system" } else { "user" }, &prompt.system, Vec::new());
    for message in &prompt.messages {
        turns.add(message, dialect);
    }
    let mut body = json!({"model": dialect.model});
    body["messages"] = turns.messages.into();
    if takes(Quirk::Tools) && !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(Offer::to_json).collect();
    }
    let Sampling { temperature, max_tokens, reasoning_effort } = dialect.sampling;
    let streams = takes(Quirk::Streaming);
    let optional = [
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
    for (name, value) in optional.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        body[name] = value;
    }
    body
}

#[derive(Default)]
struct Turns {
    messages: Vec<Value>,
    used_ids: HashSet<String>,
    /// The ids under which the latest calls went out, for their results, which follow in order.
    open_ids: std::collections::VecDeque<String>,
}

impl Turns {
    fn last_role(&self) -> &str {
        self.messages.last().and_then(|last| last["role"].as_str()).unwrap_or("system")
    }

    /// Adds text so that user and assistant alternate, starting with the user.
    fn say(&mut self, role: &str, text: &str, images: Vec<Value>) {
        match (self.last_role(), role) {
            ("system", "assistant") => {
                self.say("user", "(The conversation goes on from earlier.)", Vec::new())
            }
            ("tool", "user") => self.say("assistant", "(No reply was given.)", Vec::new()),
            _ => {}
        }
        if self.messages.is_empty() || self.last_role() != role {
            self.messages.push(json!({"role": role, "content": ""}));
        }
        let Some(Value::Object(last)) = self.messages.last_mut() else { return };
        let content = &mut last["content"];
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

    fn add(&mut self, message: &Message, dialect: &Dialect) {
        let takes = |quirk| !dialect.quirks.contains(&quirk);
        match message.role {
            Role::Tool if takes(Quirk::Tools) => {
                let content =
                    if message.content.is_empty() { "(no output)" } else { &message.content };
                self.messages.push(json!({"role": "tool", "tool_call_id": self.open_ids.pop_front(), "content": content}));
            }
            Role::Tool => {
                self.say("user", &format!("[The tool returned: {}]", message.content), Vec::new())
            }
            Role::Assistant if takes(Quirk::Tools) && !message.tool_calls.is_empty() => {
                self.add_calls(message, dialect)
            }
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

    fn add_calls(&mut self, message: &Message, dialect: &Dialect) {
        let own = message.provider_fields.as_ref().filter(|fields| {
            fields.provider == dialect.address && !dialect.quirks.contains(&Quirk::ReturnedFields)
        });
        self.say("assistant", &message.content, Vec::new());
        let mut calls = Vec::new();
        for call in &message.tool_calls {
            let id = self.wire_id(call, dialect.quirks.contains(&Quirk::LongCallIds));
            let is_object = serde_json::from_str::<Map<String, Value>>(&call.arguments).is_ok();
            let function = json!({"name": crate::tools::legal_name(&call.name), "arguments": if is_object { &call.arguments } else { "{}" }});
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
        if let Some(Value::Object(last)) = self.messages.last_mut() {
            last.insert("tool_calls".into(), calls.into());
            last.extend(own.map(|fields| fields.message.clone()).unwrap_or_default());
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
