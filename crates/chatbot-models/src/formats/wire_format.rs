//! What a wire format must provide, and what the requests of several have in common.

use crate::{
    dialect::Dialect, http::ChunkReader, providers::Provider, quirk::Quirk, request::Request,
};
use async_openai::config::Config;
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::header::HeaderMap;
use serde_json::{Map, Value};
use session_core::{Attachment, ToolCall};

/// The name that OpenAI's formats want for a reply's schema.
pub(super) const SCHEMA_NAME: &str = "reply";

/// For one reply, where the format has a field for that.
pub(super) const MOST_SEARCHES: usize = 5;

pub(super) trait WireFormat: Sync {
    /// What follows the base URL.
    fn path(&self) -> &'static str;

    /// Those that are known of a model before it has refused anything.
    fn quirks(&self, provider: &Provider, model: &str) -> Vec<Quirk>;

    /// Whether a request cannot be built well without the provider's report on the model.
    fn needs_report(&self) -> bool {
        false
    }

    fn headers(&self, provider: &Provider) -> HeaderMap {
        provider.headers()
    }

    /// Adds those that this body needs.
    fn add_headers(&self, _request: &Request<'_>, _dialect: &Dialect, _headers: &mut HeaderMap) {}

    /// The prompt holds only the tools and images that the model takes.
    fn body(&self, request: &Request<'_>, dialect: &Dialect) -> serde_json::Result<String>;

    /// Writes a field of Chat Completions in this format's way. Says whether it has one.
    fn add_parameter(&self, name: &str, value: &Value, body: &mut Value) -> bool;

    fn reader(&self, dialect: &Dialect) -> Box<dyn ChunkReader>;
}

/// A call's arguments, unless they are broken, which providers refuse to be shown.
pub(super) fn whole_arguments(call: &ToolCall) -> &str {
    let is_object = serde_json::from_str::<Map<String, Value>>(&call.arguments).is_ok();
    if is_object { &call.arguments } else { "{}" }
}

pub(super) fn data_url(media_type: &str, base64: &str) -> String {
    linked_url(media_type, base64).unwrap_or_else(|| format!("data:{media_type};base64,{base64}"))
}

/// The address of an image that is only named.
pub(super) fn linked_url(media_type: &str, base64: &str) -> Option<String> {
    if media_type != Attachment::LINKED_IMAGE {
        return None;
    }
    String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok()
}

/// The user's limit on a reply, within the model's own.
pub(super) fn output_limit(request: &Request<'_>, dialect: &Dialect) -> Option<usize> {
    let wanted = request.sampling.max_tokens?.get() as usize;
    Some(wanted.min(dialect.facts.output_tokens.unwrap_or(wanted)))
}

/// Whether OpenAI could enforce the schema: each object must require all of its fields, and allow
/// no others.
pub(super) fn is_strict(schema: &Value) -> bool {
    match schema {
        Value::Array(schemas) => schemas.iter().all(is_strict),
        Value::Object(keywords) => {
            let fields = schema["properties"].as_object().map_or(0, Map::len);
            let required = schema["required"].as_array().map_or(0, Vec::len);
            let is_closed = schema["additionalProperties"] == false && fields == required;
            (schema["type"] != "object" || is_closed) && keywords.values().all(is_strict)
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_schema_is_strict_only_if_every_object_is_closed() {
        let closed = |inner| {
            json!({"type": "object", "properties": {"a": inner}, "required": ["a"],
                "additionalProperties": false})
        };
        assert!(is_strict(&closed(closed(json!({"type": "string"})))));
        assert!(!is_strict(&closed(json!({"type": "object"}))));
    }
}
