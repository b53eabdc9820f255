//! A handle to one tool, and what a call gives back.

use crate::{
    catalogue::ToolSpec, content::Content, error::Error, lock::lock, options::CallOptions,
    server::Server,
};
use serde_json::{Value, json};
use std::{fmt, sync::Arc};

/// One tool of one server. It is cheap to clone, and stays valid when the server restarts.
#[derive(Clone)]
pub struct Tool {
    server: Arc<Server>,
    spec: Arc<ToolSpec>,
}

impl Tool {
    pub(crate) fn new(server: &Arc<Server>, spec: Arc<ToolSpec>) -> Self {
        Self { server: server.clone(), spec }
    }

    /// The name of its server.
    pub fn server(&self) -> &str {
        self.server.name()
    }

    /// The server's own name for it.
    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// What the server says that it does, which may be nothing.
    pub fn description(&self) -> &str {
        &self.spec.description
    }

    /// The JSON schema of its arguments. It is null for a tool of an `unlisted` server.
    pub fn input_schema(&self) -> &Value {
        &self.spec.input_schema
    }

    /// Whether the server's `autoApprove` covers it.
    pub fn is_auto_approved(&self) -> bool {
        lock(&self.server.auto_approve).covers(self.name())
    }

    /// Calls it with a JSON object. Dropping the future cancels the call on the server too.
    pub async fn call(&self, arguments: Value) -> Result<ToolResult, Error> {
        self.call_with(arguments, &CallOptions::default()).await
    }

    /// As [`Self::call`], with progress reports, another time limit or a questioner of its own.
    pub async fn call_with(
        &self,
        arguments: Value,
        options: &CallOptions,
    ) -> Result<ToolResult, Error> {
        tracing::debug!("{}: calling {}", self.server(), self.name());

        // Inside `json!`, the arguments would be copied.
        let mut params = json!({"name": self.name()});
        params["arguments"] = if arguments.is_null() { json!({}) } else { arguments };

        let result = self.server.call("tools/call", params, options).await?;
        Ok(ToolResult::read(result))
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.server(), self.name())
    }
}

/// What a tool gave back.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolResult {
    /// The blocks, in order.
    pub content: Vec<Content>,
    /// The result's `structuredContent`.
    pub structured: Option<Value>,
    /// The tool ran and reports a failure.
    pub is_error: bool,
    /// The result's `_meta`: what the server tells the program, and not the model.
    pub meta: Option<Value>,
}

impl ToolResult {
    fn read(mut result: Value) -> Self {
        let blocks = match take_field(&mut result, "content") {
            Some(Value::Array(blocks)) => blocks,
            Some(block) => vec![block],
            None => Vec::new(),
        };

        Self {
            content: blocks.into_iter().map(Content::read).collect(),
            structured: take_field(&mut result, "structuredContent"),
            is_error: result["isError"] == true,
            meta: take_field(&mut result, "_meta"),
        }
    }

    /// All blocks as text, or the structured result if there are none.
    pub fn text(&self) -> String {
        if self.content.is_empty()
            && let Some(structured) = &self.structured
        {
            return structured.to_string();
        }

        let blocks: Vec<String> = self.content.iter().map(Content::to_string).collect();
        blocks.join("\n")
    }

    /// As [`Self::text`], and then the structured result too, unless the blocks repeat it.
    pub fn full_text(&self) -> String {
        let text = self.text();
        match &self.structured {
            Some(structured) if !self.repeats(structured) => format!("{text}\n{structured}"),
            _ => text,
        }
    }

    fn repeats(&self, structured: &Value) -> bool {
        let mut texts = Vec::new();
        for block in &self.content {
            if let Content::Text(text) = block {
                texts.push(text.as_str());
            }
        }
        // The Python SDK wraps a value that is no object, and gives a block for each item of a list.
        let wrapped = structured.as_object().filter(|fields| fields.len() == 1);
        let wrapped = wrapped.and_then(|fields| fields.get("result"));
        if let Some(Value::Array(items)) = wrapped
            && items.len() == texts.len()
            && texts.iter().zip(items).all(|(text, item)| says(text, item))
        {
            return true;
        }

        let says_all =
            |text: &&str| says(text, structured) || wrapped.is_some_and(|value| says(text, value));
        self.content.is_empty() || texts.iter().any(says_all)
    }
}

/// Whether `text` is the value, as it stands or as JSON.
fn says(text: &str, value: &Value) -> bool {
    value == text || serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *value)
}

/// A field that is null counts as absent.
fn take_field(result: &mut Value, name: &str) -> Option<Value> {
    match result.get_mut(name)?.take() {
        Value::Null => None,
        value => Some(value),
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

        let expected = "a\n[image/png, 3 bytes]\nb\n{\"type\":\"hologram\",\"size\":3}\n7";
        assert_eq!(result.text(), expected);
    }

    #[test]
    fn structured_content_is_added_unless_the_text_repeats_it() {
        let full_text = |texts: &[&str], structured: Value| {
            let blocks: Vec<Value> = texts.iter().map(|text| json!({"text": text})).collect();
            ToolResult::read(json!({"content": blocks, "structuredContent": structured}))
                .full_text()
        };

        assert_eq!(full_text(&["One row"], json!({"n": 1})), "One row\n{\"n\":1}");
        assert_eq!(full_text(&["{ \"n\": 1 }"], json!({"n": 1})), "{ \"n\": 1 }");
        assert_eq!(full_text(&["7"], json!({"result": 7})), "7");
        assert_eq!(full_text(&["a", "b"], json!({"result": ["a", "b"]})), "a\nb");
        assert_eq!(full_text(&[], json!({"n": 1})), "{\"n\":1}");
    }

    #[test]
    fn a_result_with_no_blocks_shows_its_structured_content() {
        let result = ToolResult::read(json!({"structuredContent": {"n": 1}}));

        assert_eq!(result.text(), "{\"n\":1}");
    }
}
