//! Asks a model for facts, and reads its answer however loosely it keeps to the form.

use crate::reply_schema::without_fence;
use askama::Template;
use chatbot_models::{Prompt, PromptMessage};
use serde::Deserialize;
use serde_json::{Value, json};
use session_core::{
    Role, SessionId,
    noticing::{Fact, UnreadMessage},
    text,
};

const TOPICS: [&str; 13] = [
    "home",
    "work",
    "studies",
    "partner",
    "family",
    "pets",
    "health",
    "diet",
    "money",
    "transport",
    "devices",
    "answers",
    "other",
];

/// Some messages of one chat.
#[derive(Clone)]
pub(super) struct Part {
    pub chat: SessionId,
    pub messages: Vec<UnreadMessage>,
}

#[derive(Template)]
#[template(path = "learn_instructions.txt")]
struct Instructions {
    topics: &'static [&'static str],
}

#[derive(Template)]
#[template(path = "learn_request.txt")]
struct LearnRequest<'a> {
    parts: &'a [Part],
}

pub(super) fn prompt(parts: &[Part]) -> Prompt {
    let mut prompt = Prompt::new(Instructions { topics: &TOPICS }.to_string());

    prompt.messages.push(PromptMessage::new(Role::User, LearnRequest { parts }.to_string()));
    prompt
}

/// It keeps to the rules of providers' strict modes.
pub(super) fn schema() -> Value {
    let object = |properties: Value| {
        let names = Vec::from_iter(
            properties.as_object().into_iter().flat_map(|fields| fields.keys().cloned()),
        );
        json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
    };
    let fact = object(json!({
        "fact": {"type": "string"},
        "quote": {"type": "string"},
        "topic": {"type": "string", "enum": TOPICS},
        "requests": {"type": "array", "items": {"type": "string"}},
    }));

    object(json!({"facts": {"type": "array", "items": fact}}))
}

/// `None` if it is no list of facts. An item that is no fact is passed over.
pub(super) fn facts_in(answer: &str) -> Option<Vec<Fact>> {
    let json: Value = text::parse_json(without_fence(answer.trim()).as_bytes()).ok()?;
    let items = json.get("facts").unwrap_or(&json).as_array()?;

    Some(items.iter().filter_map(|item| Fact::deserialize(item).ok()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_read_in_a_fence_as_a_bare_list_and_past_a_broken_item() {
        let item = r#"{"fact": "Keeps bees", "quote": "my bees"}"#;

        for answer in
            [format!(r#"{{"facts": [{item}]}}"#), format!("Here:\n```json\n[7, {item}]\n```")]
        {
            assert_eq!(facts_in(&answer).unwrap()[0].quote, "my bees", "{answer}");
        }
        assert_eq!(facts_in(r#"{"facts": []}"#), Some(Vec::new()));
        assert_eq!(
            [facts_in("Sure!"), facts_in(r#"{"facts": [{"fa"#), facts_in("{}")],
            [None, None, None]
        );
    }
}
