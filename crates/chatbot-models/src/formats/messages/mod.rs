//! Anthropic's Messages API.

mod parameters;
mod reader;
mod request;
mod thinking;

use super::wire_format::WireFormat;
use crate::{
    dialect::Dialect, http::ChunkReader, providers::Provider, quirk::Quirk, request::Request,
};
use async_openai::config::Config;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use serde_json::Value;

const VERSION: &str = "2023-06-01";
const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";

pub(super) struct Messages;

impl WireFormat for Messages {
    fn path(&self) -> &'static str {
        "/messages"
    }

    fn quirks(&self, _provider: &Provider, _model: &str) -> Vec<Quirk> {
        Vec::new()
    }

    /// Every request must name a limit for the reply, and the report has its ceiling.
    fn needs_report(&self) -> bool {
        true
    }

    /// Gateways take the key in one header or the other.
    fn headers(&self, provider: &Provider) -> HeaderMap {
        let mut headers = provider.headers();
        headers.entry("anthropic-version").or_insert(HeaderValue::from_static(VERSION));

        let bearer =
            headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        if let Some(mut key) = bearer.and_then(|key| HeaderValue::from_bytes(key).ok()) {
            key.set_sensitive(true);
            headers.entry("x-api-key").or_insert(key);
            if provider.is_at("api.anthropic.com") {
                headers.remove(AUTHORIZATION);
            }
        }
        headers
    }

    fn add_headers(&self, request: &Request<'_>, dialect: &Dialect, headers: &mut HeaderMap) {
        if thinking::setting(request, dialect)
            .is_some_and(|setting| setting.get("block_binding").is_some())
        {
            headers.append("anthropic-beta", HeaderValue::from_static(BINDING_BETA));
        }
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
