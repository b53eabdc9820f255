//! OpenAI's Responses API. Nothing is stored with the provider, so each request holds the whole chat.

mod parameters;
mod reader;
mod request;

use super::wire_format::WireFormat;
use crate::{
    dialect::Dialect, http::ChunkReader, providers::Provider, quirk::Quirk, request::Request,
};
use serde_json::Value;

pub(super) struct Responses;

impl WireFormat for Responses {
    fn path(&self) -> &'static str {
        "/responses"
    }

    fn quirks(&self, provider: &Provider, model: &str) -> Vec<Quirk> {
        let mut quirks = Vec::new();
        let is_at_openai = provider.is_at("api.openai.com") || provider.is("azure");
        if is_at_openai && (model.starts_with("gpt-4") || model.starts_with("gpt-3")) {
            quirks.extend([Quirk::NoEncryptedReasoning, Quirk::NoReasoningSummary]);
        }
        // Earlier models cache any prefix by themselves.
        if !is_at_openai || !(model.starts_with("gpt-6") || model.starts_with("gpt-5.6")) {
            quirks.push(Quirk::NoCacheControl);
        }
        quirks
    }

    fn body(&self, request: &Request<'_>, dialect: &Dialect) -> serde_json::Result<String> {
        serde_json::to_string(&request::build(request, dialect))
    }

    fn add_parameter(&self, name: &str, value: &Value, body: &mut Value) -> bool {
        parameters::add(name, value, body)
    }

    fn reader(&self, dialect: &Dialect) -> Box<dyn ChunkReader> {
        Box::new(reader::ReplyReader::new(dialect))
    }
}
