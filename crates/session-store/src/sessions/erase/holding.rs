//! The texts in a message, field by field. Ids, times and images' data are left out, since any few
//! digits occur in those by chance.

use serde_json::{Map, Value};
use session_core::{Message, text};

const BYTES_BEFORE_MATCH: usize = 40;
const EXCERPT_CHARS: usize = 120;

/// All but [`hidden_texts`], in lower case.
pub(super) fn open_texts(message: &Message) -> Vec<String> {
    let mut texts = vec![message.full_text().to_lowercase()];
    texts.extend(message.name.as_deref().map(str::to_lowercase));
    for citation in &message.citations {
        texts.push(citation.url.to_lowercase());
        texts.extend(citation.title.as_deref().map(str::to_lowercase));
    }
    for (name, value) in &message.extra {
        if !Message::is_reference_field(name) {
            add_value(value, &mut texts);
        }
    }
    texts
}

/// What a reply can lose and still be read: its calls' arguments, and the model's reasoning.
pub(super) fn hidden_texts(message: &Message) -> Vec<String> {
    let mut texts = argument_values(message);
    for call in &message.tool_calls {
        texts.push(call.arguments.to_lowercase());
        add_fields(&call.extra, &mut texts);
    }
    if let Some(fields) = &message.provider_fields {
        add_fields(&fields.message, &mut texts);
        add_fields(&fields.calls, &mut texts);
    }
    texts
}

/// The strings among its calls' arguments, in lower case and free of JSON's escapes.
pub(super) fn argument_values(message: &Message) -> Vec<String> {
    let mut texts = Vec::new();
    for call in &message.tool_calls {
        let mut arguments = text::parse_json(call.arguments.as_bytes()).unwrap_or_default();
        // Some models encode their arguments twice.
        if let Value::String(inner) = &arguments
            && let Ok(decoded) = serde_json::from_str(inner)
        {
            arguments = decoded;
        }
        add_value(&arguments, &mut texts);
    }
    texts
}

fn add_fields(fields: &Map<String, Value>, texts: &mut Vec<String>) {
    for value in fields.values() {
        add_value(value, texts);
    }
}

fn add_value(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.trim().to_lowercase()),
        Value::Number(number) => texts.push(number.to_string()),
        Value::Object(fields) => add_fields(fields, texts),
        Value::Array(items) => {
            for item in items {
                add_value(item, texts);
            }
        }
        Value::Bool(_) | Value::Null => {}
    }
}

/// One line from around `phrase`, if one of the texts holds it. It is in the message's own letter
/// case where that can be had.
pub(super) fn excerpt(message: &Message, texts: &[String], phrase: &str) -> Option<String> {
    let (holder, at) = texts.iter().find_map(|text| Some((text, text.find(phrase)?)))?;
    let original = message.full_text();
    let shown = if original.to_lowercase() == *holder { &*original } else { holder };

    let start = shown.floor_char_boundary(at.saturating_sub(BYTES_BEFORE_MATCH));
    let dots = if start > 0 { "…" } else { "" };
    Some(format!("{dots}{}", text::one_line(&shown[start..], EXCERPT_CHARS)))
}
