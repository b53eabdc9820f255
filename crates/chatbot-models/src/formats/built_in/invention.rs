//! Told only "Remember this.", a small model makes up something to remember. It also translates
//! a note that names a language.

use crate::prompt::PromptMessage;
use serde_json::{Map, Value};
use session_core::{Role, text::QUESTION_MARKS};

/// The user's message, and the exchange before it, to which "that" may point.
const MESSAGES_LOOKED_AT: usize = 3;
/// A shorter message holds little more than the request for the tool.
const LEAST_BYTES_TO_STAND_IN: usize = 30;

/// The arguments of one of our own tools, if they are mostly from what was last said. Otherwise the user's
/// message stands in for their text, or there are none.
pub(super) fn keep_to_said(arguments: String, messages: &[PromptMessage]) -> Option<String> {
    let spoken = messages.iter().rev().filter(|message| message.role != Role::Tool);
    let texts = spoken.map(PromptMessage::said);
    let said = Vec::from_iter(texts.filter(|text| !text.is_empty()).take(MESSAGES_LOOKED_AT));

    let mut values: Map<String, Value> = serde_json::from_str(&arguments).ok()?;
    let Some(value) = values.values_mut().next() else { return Some(arguments) };
    if is_mostly_in(value.as_str()?, &said.join("\n")) {
        return Some(arguments);
    }

    let message = said.first()?.trim();
    if message.len() < LEAST_BYTES_TO_STAND_IN || message.contains(QUESTION_MARKS) {
        return None;
    }
    *value = message.into();
    Some(Value::Object(values).to_string())
}

fn is_mostly_in(written: &str, said: &str) -> bool {
    let (written, said) = (written.to_lowercase(), said.to_lowercase());
    let words = written.split(|letter: char| !letter.is_alphanumeric());
    let (found, missing): (Vec<&str>, Vec<&str>) = words.partition(|word| said.contains(word));
    found.concat().len() > missing.concat().len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn kept(text: &str, said: &[&str]) -> Option<String> {
        let messages =
            Vec::from_iter(said.iter().map(|text| PromptMessage::new(Role::User, *text)));
        let arguments = keep_to_said(json!({"text": text}).to_string(), &messages)?;
        serde_json::from_str::<Value>(&arguments).unwrap()["text"].as_str().map(str::to_owned)
    }

    #[test]
    fn words_of_the_last_exchange_may_be_copied_or_reworded() {
        for (text, said) in [
            ("The user's daughter is Maja", &["Remember that my daughter is called Maja."][..]),
            ("I keep bees.", &["I keep bees.", "How nice.", "Remember that."]),
            ("そばアレルギーです", &["私はそばアレルギーです。覚えて。"]),
        ] {
            assert_eq!(kept(text, said).unwrap(), text);
        }
        assert_eq!(keep_to_said("{}".into(), &[]).unwrap(), "{}");
    }

    #[test]
    fn the_message_stands_in_for_other_words() {
        let message = "Add a note to always answer in French.";

        assert_eq!(kept("Toujours répondre en français.", &[message]).unwrap(), message);
    }

    #[test]
    fn a_bare_request_or_a_question_stands_in_for_nothing() {
        assert_eq!(kept("I want to learn about the Roman Empire.", &["Remember this."]), None);
        assert_eq!(kept("Words to look for", &["How do I search my messages in Signal?"]), None);
        assert_eq!(kept("Keeps bees", &["Keeps bees", "a", "b", "Remember that."]), None);
        assert_eq!(kept("...", &["Remember this."]), None);
    }

    #[test]
    fn a_quotation_or_a_result_is_no_source() {
        let asking = PromptMessage::new(Role::User, "Keeps bees\nRemember this.");
        let messages = [
            PromptMessage { recalled_bytes: "Keeps bees\n".len(), ..asking },
            PromptMessage::new(Role::Tool, "Keeps bees"),
        ];

        assert_eq!(keep_to_said(r#"{"text": "Keeps bees"}"#.into(), &messages), None);
    }
}
