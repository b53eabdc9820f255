//! The body of a request. What changes from turn to turn comes last.

use super::thinking;
use crate::{
    dialect::Dialect,
    dialogue::{self, Part, Utterance},
    formats::{
        call_ids::CallIds,
        layout::{self, Piece},
        wire_format::{MOST_SEARCHES, linked_url, whole_arguments},
    },
    prompt::ToolSpec,
    quirk::Quirk,
    request::Request,
};
use serde_json::{Value, json};
use session_core::{Attachment, Role};

pub(super) fn build(request: &Request<'_>, dialect: &Dialect) -> Value {
    let prompt = request.prompt;
    let thinking = thinking::setting(request, dialect);
    let mut body = json!({"model": dialect.model});
    if !dialect.has(Quirk::NoStreaming) {
        body["stream"] = true.into();
    }
    if !dialect.has(Quirk::NoCacheControl) {
        body["cache_control"] = ephemeral();
    }
    // Claude's current models take none, and others do.
    if let Some(temperature) = request.sampling.temperature
        && !dialect.has(Quirk::NoTemperature)
    {
        body["temperature"] = temperature.into();
    }
    if let Some(effort) = thinking::effort(request, dialect) {
        body["output_config"]["effort"] = effort.into();
    }
    if let Some(schema) = request.schema {
        body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
    }
    if !prompt.tools.is_empty() || request.web_search {
        let search = request.web_search.then(|| search_tool(dialect));
        body["tools"] = prompt.tools.iter().map(tool).chain(search).collect();
    }

    let mut turns = Turns {
        returns_thinking: thinking.is_some(),
        returns_searches: request.web_search,
        ..Turns::new(dialect)
    };
    for utterance in dialogue::arrange(prompt, dialect.abilities(prompt)) {
        turns.add(utterance);
    }
    if !turns.system.is_empty() {
        body["system"] = turns.system.into();
    }
    body["messages"] = turns.messages.into_iter().map(Message::into_json).collect();
    body["max_tokens"] = thinking::max_tokens(request, dialect).into();
    if let Some(thinking) = thinking {
        body["thinking"] = thinking;
    }
    body
}

fn ephemeral() -> Value {
    json!({"type": "ephemeral"})
}

fn tool(tool: &ToolSpec) -> Value {
    let ToolSpec { name, description, parameters, .. } = tool;
    let mut written = json!({"name": name, "description": description, "input_schema": parameters});
    if tool.strict {
        written["strict"] = true.into();
    }
    written
}

fn search_tool(dialect: &Dialect) -> Value {
    let mut tool =
        json!({"type": "web_search_20260318", "name": "web_search", "max_uses": MOST_SEARCHES});
    if dialect.has(Quirk::OnlyDirectSearch) {
        tool["allowed_callers"] = json!(["direct"]);
    }
    tool
}

struct Message {
    role: Role,
    blocks: Vec<Value>,
}

impl Message {
    fn into_json(self) -> Value {
        let mut message = json!({"role": self.role});
        message["content"] = self.blocks.into();
        message
    }
}

struct Turns<'a> {
    dialect: &'a Dialect,
    /// With no `thinking` in the request, a block that no longer fits would fail it.
    returns_thinking: bool,
    /// Their blocks need the tool to be on offer.
    returns_searches: bool,
    system: Vec<Value>,
    messages: Vec<Message>,
    call_ids: CallIds,
}

impl<'a> Turns<'a> {
    fn new(dialect: &'a Dialect) -> Self {
        Self {
            dialect,
            returns_thinking: false,
            returns_searches: false,
            system: Vec::new(),
            messages: Vec::new(),
            call_ids: CallIds::default(),
        }
    }

    fn add(&mut self, utterance: Utterance<'_>) {
        if utterance.is_transient && !self.dialect.has(Quirk::NoCacheControl) {
            self.end_cache_here();
        }
        match utterance.role {
            Role::System if self.messages.is_empty() => self.system = blocks(utterance),
            role @ (Role::System | Role::User) => self.add_blocks(role, blocks(utterance)),
            Role::Assistant => {
                let blocks = self.reply_blocks(&utterance);
                self.add_blocks(Role::Assistant, blocks);
            }
            Role::Tool => {
                let mut result =
                    json!({"type": "tool_result", "tool_use_id": self.call_ids.answer()});
                if utterance.text.starts_with("Error") {
                    result["is_error"] = true.into();
                }
                result["content"] = blocks(utterance).into();
                self.add_blocks(Role::User, vec![result]);
            }
        }
    }

    /// The results of one reply's calls must be one message.
    fn add_blocks(&mut self, role: Role, blocks: Vec<Value>) {
        match self.messages.last_mut() {
            Some(last) if last.role == role => last.blocks.extend(blocks),
            _ => self.messages.push(Message { role, blocks }),
        }
    }

    /// The cache is written only where a request marks it. The mark at the top stands for the end of
    /// this request, which the next one will not repeat if it holds quotations.
    fn end_cache_here(&mut self) {
        let blocks = match self.messages.last_mut() {
            Some(message) => &mut message.blocks,
            None => &mut self.system,
        };
        if let Some(block) = blocks.iter_mut().rfind(|block| block["type"] == "text") {
            block["cache_control"] = ephemeral();
        }
    }

    fn reply_blocks(&mut self, utterance: &Utterance<'_>) -> Vec<Value> {
        let mut blocks = Vec::new();
        for piece in layout::pieces_of(utterance, self.dialect) {
            match piece {
                Piece::Opaque(block) if thinking::is_thinking(&block) => {
                    blocks.extend(self.returns_thinking.then_some(block))
                }
                Piece::Opaque(block) => blocks.extend(self.returns_searches.then_some(block)),
                Piece::Text { text, fields } => {
                    let Some(mut block) = text_block(text) else { continue };
                    if let Some(citations) =
                        fields.get("citations").filter(|_| self.returns_searches)
                    {
                        block["citations"] = citations.clone();
                    }
                    blocks.push(block);
                }
                Piece::Call { call, .. } => {
                    let input: Value =
                        serde_json::from_str(whole_arguments(call)).unwrap_or_default();
                    let id = self.call_ids.assign(&call.id, self.dialect);
                    let name = ToolSpec::legal_name(&call.name);
                    blocks
                        .push(json!({"type": "tool_use", "id": id, "name": name, "input": input}));
                }
            }
        }
        blocks
    }
}

fn blocks(utterance: Utterance<'_>) -> Vec<Value> {
    utterance.into_parts().into_iter().filter_map(block).collect()
}

fn block(part: Part<'_>) -> Option<Value> {
    match part {
        Part::Text(text) => text_block(&text),
        Part::Image { media_type, base64 } => {
            let source = match linked_url(media_type, base64) {
                Some(url) => json!({"type": "url", "url": url}),
                None => json!({"type": "base64", "media_type": media_type, "data": base64}),
            };
            Some(json!({"type": "image", "source": source}))
        }
        Part::Pdf { base64, .. } => {
            let source = json!({"type": "base64", "media_type": Attachment::PDF, "data": base64});
            Some(json!({"type": "document", "source": source}))
        }
    }
}

/// A blank one would be refused.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}
