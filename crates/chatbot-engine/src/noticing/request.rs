//! Asks a model for facts, and reads its answer however loosely it keeps to the form.

use crate::reply_schema::without_fence;
use askama::Template;
use chatbot_models::{Model, Prompt, PromptMessage};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use session_core::{
    Role, SessionId,
    noticing::{Fact, UnreadMessage},
    text,
};
use std::collections::BTreeSet;

const EXAMPLES: &str = include_str!("../../templates/learn_examples.json");
const BUILT_IN_FACTS: usize = 8;
const BUILT_IN_REQUESTS: usize = 6;
const BUILT_IN_LINE_CHARS: usize = 100;
const BUILT_IN_QUOTE_BYTES: usize = 300;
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
struct LearnRequest {
    /// The texts of each chat's messages.
    chats: Vec<Vec<String>>,
}

#[derive(Deserialize)]
struct Example {
    messages: Vec<String>,
    /// As it is spaced in the file, which is how the built-in model must write it.
    answer: Box<RawValue>,
}

pub(super) fn prompt(parts: &[Part], model: &Model) -> Prompt {
    let mut prompt = Prompt::new(Instructions { topics: &TOPICS }.to_string());
    let request = |chats| PromptMessage::new(Role::User, LearnRequest { chats }.to_string());

    // It needs them, and they cost it nothing, since it reads them only once.
    if model.is_built_in() {
        for Example { messages, answer } in examples() {
            prompt.messages.extend([
                request(vec![messages]),
                PromptMessage::new(Role::Assistant, answer.get()),
            ]);
        }
    }
    prompt.fixed_messages = Some(prompt.messages.len());

    let texts = |part: &Part| part.messages.iter().map(|message| message.text.clone()).collect();
    prompt.messages.push(request(parts.iter().map(texts).collect()));
    prompt
}

fn examples() -> Vec<Example> {
    serde_json::from_str(EXAMPLES).expect("a test reads this file")
}

/// For a provider it keeps to the rules of strict modes. The built-in model is held to much more: each
/// quotation is a sentence that was typed, and the answer comes to an end.
pub(super) fn schema(parts: &[Part], model: &Model) -> Value {
    let mut line = json!({"type": "string"});
    let mut quote = line.clone();
    let (mut requests, mut facts) = (json!({"type": "array"}), json!({"type": "array"}));
    if model.is_built_in() {
        let sentences = sentences_of(parts);
        line["maxLength"] = BUILT_IN_LINE_CHARS.into();
        requests["minItems"] = BUILT_IN_REQUESTS.into();
        requests["maxItems"] = BUILT_IN_REQUESTS.into();
        facts["maxItems"] = (2 * sentences.len()).min(BUILT_IN_FACTS).into();
        quote["enum"] = json!(sentences);
    }

    requests["items"] = line.clone();
    let topic = json!({"type": "string", "enum": TOPICS});
    facts["items"] =
        object_of(json!({"fact": line, "quote": quote, "topic": topic, "requests": requests}));
    object_of(json!({"facts": facts}))
}

fn object_of(properties: Value) -> Value {
    let names = Vec::from_iter(
        properties.as_object().into_iter().flat_map(|fields| fields.keys().cloned()),
    );
    json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
}

fn sentences_of(parts: &[Part]) -> BTreeSet<&str> {
    let messages = parts.iter().flat_map(|part| &part.messages);
    let sentences = messages.flat_map(|message| message.text.split_inclusive(text::SENTENCE_ENDS));
    let sentences = sentences.filter(|sentence| sentence.contains(char::is_alphanumeric));
    sentences.map(|sentence| text::head(sentence.trim(), BUILT_IN_QUOTE_BYTES)).collect()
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
    fn each_example_answers_as_the_model_must() {
        for Example { messages, answer } in examples() {
            let part = |text: &String| Part {
                chat: SessionId::random(),
                messages: vec![UnreadMessage { index: 0, from: 0, text: text.clone() }],
            };
            let parts = Vec::from_iter(messages.iter().map(part));

            for fact in facts_in(answer.get()).unwrap() {
                assert!(sentences_of(&parts).contains(fact.quote.as_str()), "{answer}");
                assert!(TOPICS.contains(&fact.topic.as_str()), "{answer}");
                assert_eq!(fact.requests.len(), BUILT_IN_REQUESTS, "{answer}");
            }
        }
    }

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
