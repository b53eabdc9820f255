//! OpenAI's Chat Completions, as the many servers that copy it really speak it.

mod calls;
mod own_fields;
mod reader;
mod request;
mod think_tag;

use super::{wire_format::WireFormat, wishes::change_parts};
use crate::{
    dialect::Dialect, http::ChunkReader, providers::Provider, quirk::Quirk, request::Request,
};
use serde_json::Value;

pub(super) struct ChatCompletions;

impl WireFormat for ChatCompletions {
    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn quirks(&self, provider: &Provider, model: &str) -> Vec<Quirk> {
        let model = model.to_lowercase();
        let mut quirks = Vec::new();
        if provider.is("mistral") || model.contains("stral") {
            quirks.push(Quirk::ShortCallIds);
        }
        if provider.is("openai") || provider.is("azure") {
            quirks.push(Quirk::MaxCompletionTokens);
        }
        if provider.is("deepseek") {
            quirks.push(Quirk::ReasoningOnEveryReply);
        }
        if !provider.is("openrouter") || !model.contains("claude") {
            quirks.push(Quirk::NoCacheControl);
        }
        quirks
    }

    fn body(&self, request: &Request<'_>, dialect: &Dialect) -> serde_json::Result<String> {
        serde_json::to_string(&request::build(request, dialect))
    }

    fn add_parameter(&self, name: &str, value: &Value, body: &mut Value) -> bool {
        if name == "detail" {
            change_parts(&mut body["messages"], "image_url", |part| {
                part["image_url"][name] = value.clone()
            });
        } else {
            body[name] = value.clone();
        }
        true
    }

    fn reader(&self, dialect: &Dialect) -> Box<dyn ChunkReader> {
        Box::new(reader::ReplyReader::new(dialect))
    }
}
