//! A handle to one tool, and what a call gives back.

use crate::{CallOptions, Error, catalogue::ToolSpec, supervisor::Server};
use serde_json::{Value, json};
use std::{fmt, sync::Arc};

/// One tool of one server. It is cheap to clone, and stays valid when the server restarts.
#[derive(Clone)]
pub struct Tool {
    pub(crate) server: Arc<Server>,
    pub(crate) spec: Arc<ToolSpec>,
}

impl Tool {
    pub fn server(&self) -> &str {
        &self.server.config.name
    }

    /// The server's own name for it.
    pub fn name(&self) -> &str {
        &self.spec.name
    }

    pub fn description(&self) -> &str {
        &self.spec.description
    }

    pub fn input_schema(&self) -> &Value {
        &self.spec.input_schema
    }

    /// Whether the server's `autoApprove` covers it.
    pub fn is_auto_approved(&self) -> bool {
        self.server.config.auto_approve.covers(self.name())
    }

    /// Calls it with a JSON object. Dropping the future cancels the call on the server too.
    pub async fn call(&self, arguments: Value) -> Result<ToolResult, Error> {
        self.call_with(arguments, &CallOptions::default()).await
    }

    /// As [`Self::call`], with progress reports or another time limit.
    pub async fn call_with(
        &self,
        arguments: Value,
        options: &CallOptions,
    ) -> Result<ToolResult, Error> {
        tracing::debug!("{}: calling {}", self.server(), self.name());
        let mut params = json!({"name": self.name()});
        params["arguments"] = if arguments.is_null() { json!({}) } else { arguments };
        Ok(ToolResult::read(self.server.request("tools/call", params, options).await?))
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.server(), self.name())
    }
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolResult {
    pub content: Vec<Content>,
    pub structured: Option<Value>,
    /// The tool ran and reports a failure.
    pub is_error: bool,
    /// The result's `_meta`: what the server tells the program, and not the model.
    pub meta: Option<Value>,
}

/// One block of a result, a resource or a prompt.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Content {
    Text(String),
    /// An image, a sound or another file, in base64.
    Binary {
        media_type: String,
        data: String,
    },
    /// Anything else, such as a link, as the server sent it.
    Other(Value),
}

impl Content {
    pub(crate) fn read(mut block: Value) -> Self {
        let is_embedded = block["resource"].is_object();
        let inner = if is_embedded { &mut block["resource"] } else { &mut block };
        let media_type =
            inner["mimeType"].as_str().unwrap_or("application/octet-stream").to_owned();
        let mut take = |name: &str| match inner.get_mut(name) {
            Some(Value::String(text)) => Some(std::mem::take(text)),
            _ => None,
        };
        match (take("text"), take("data").or_else(|| take("blob"))) {
            (Some(text), _) => Self::Text(text),
            (None, Some(data)) => Self::Binary { media_type, data },
            (None, None) => Self::Other(block),
        }
    }
}

/// Text as it is, and a short description of anything else.
impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Other(Value::String(text)) => f.write_str(text),
            Self::Binary { media_type, data } => {
                write!(f, "[{media_type}, {} bytes]", data.trim_end_matches('=').len() * 3 / 4)
            }
            Self::Other(block) => write!(f, "{block}"),
        }
    }
}

impl ToolResult {
    fn read(mut result: Value) -> Self {
        let mut take =
            |name: &str| result.get_mut(name).map(Value::take).filter(|value| !value.is_null());
        let content = match take("content") {
            Some(Value::Array(blocks)) => blocks,
            single => single.into_iter().collect(),
        };
        Self {
            content: content.into_iter().map(Content::read).collect(),
            structured: take("structuredContent"),
            is_error: take("isError") == Some(true.into()),
            meta: take("_meta"),
        }
    }

    /// All blocks as text, or the structured result if there are none.
    pub fn text(&self) -> String {
        match (&self.content[..], &self.structured) {
            ([], Some(structured)) => structured.to_string(),
            (blocks, _) => blocks.iter().map(Content::to_string).collect::<Vec<_>>().join("\n"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_content_is_passed_on_or_described() {
        let result = ToolResult::read(json!({"content": [
            {"type": "text", "text": "a"},
            {"type": "image", "mimeType": "image/png", "data": "AAAA"},
            {"type": "resource", "resource": {"uri": "x:1", "text": "b"}},
            {"type": "hologram", "size": 3},
            7,
        ]}));
        assert_eq!(
            result.text(),
            "a\n[image/png, 3 bytes]\nb\n{\"type\":\"hologram\",\"size\":3}\n7"
        );
        assert_eq!(ToolResult::read(json!({"structuredContent": {"n": 1}})).text(), "{\"n\":1}");
    }
}
