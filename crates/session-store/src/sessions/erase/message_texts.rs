//! The texts in a message, field by field. Ids, times and images' data are left out, since any few
//! digits occur in those by chance.

use serde_json::{Map, Value};
use session_core::{Citation, Message, erasure::Phrase, text};

/// All but [`hidden_texts`].
pub(super) fn open_texts(message: &Message) -> Vec<String> {
    let mut texts = vec![message.full_text().into_owned()];
    texts.extend(message.name.clone());
    add_pages(&message.citations, &mut texts);
    for (name, value) in &message.extra {
        if !Message::is_reference_field(name) {
            add_value(value, &mut texts);
        }
    }
    texts
}

/// What a reply can lose and still be read: its calls' arguments, its searches, and the model's reasoning.
pub(super) fn hidden_texts(message: &Message) -> Vec<String> {
    let mut texts = argument_values(message);
    for call in &message.tool_calls {
        texts.push(call.arguments.clone());
        add_fields(&call.extra, &mut texts);
    }
    for search in &message.searches {
        texts.push(search.query.clone());
        add_pages(&search.sources, &mut texts);
    }
    if let Some(fields) = &message.provider_fields {
        add_fields(&fields.message, &mut texts);
        add_fields(&fields.calls, &mut texts);
    }
    texts
}

/// The strings among its calls' arguments, free of JSON's escapes.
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

fn add_pages(pages: &[Citation], texts: &mut Vec<String>) {
    for page in pages {
        texts.push(page.url.clone());
        texts.extend(page.title.clone());
    }
}

fn add_fields(fields: &Map<String, Value>, texts: &mut Vec<String>) {
    for value in fields.values() {
        add_value(value, texts);
    }
}

fn add_value(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.trim().to_owned()),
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

/// One line from around `phrase`, if one of the texts holds it.
pub(super) fn excerpt(texts: &[String], phrase: &Phrase) -> Option<String> {
    texts.iter().find_map(|text| phrase.excerpt(text))
}
