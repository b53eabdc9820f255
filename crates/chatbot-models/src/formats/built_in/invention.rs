//! Told only "Remember this.", a small model makes up something to remember.

use crate::prompt::PromptMessage;
use serde_json::{Map, Value};
use session_core::Role;

/// The user's message, and the exchange before it, to which "that" may point.
const MESSAGES_LOOKED_AT: usize = 3;

/// Whether no more than half of the arguments' text is in what was last said.
pub(super) fn is_invented(arguments: &str, messages: &[PromptMessage]) -> bool {
    let spoken = messages.iter().rev().filter(|message| message.role != Role::Tool);
    let texts = spoken.filter_map(|message| message.content.get(message.recalled_bytes..));
    let said = Vec::from_iter(texts.filter(|text| !text.is_empty()).take(MESSAGES_LOOKED_AT));
    let said = said.join("\n").to_lowercase();

    let arguments: Map<String, Value> = serde_json::from_str(arguments).unwrap_or_default();
    let written = Vec::from_iter(arguments.values().filter_map(Value::as_str));
    let written = written.join("\n").to_lowercase();

    let (found, missing): (Vec<&str>, Vec<&str>) = written
        .split(|letter: char| !letter.is_alphanumeric())
        .partition(|word| said.contains(word));
    !arguments.is_empty() && found.concat().len() <= missing.concat().len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn invents(text: &str, said: &[&str]) -> bool {
        let messages =
            Vec::from_iter(said.iter().map(|text| PromptMessage::new(Role::User, *text)));
        is_invented(&json!({"text": text}).to_string(), &messages)
    }

    #[test]
    fn words_of_the_last_exchange_may_be_copied_or_reworded() {
        assert!(!invents(
            "The user's daughter is Maja",
            &["Remember that my daughter is called Maja."]
        ));
        assert!(!invents("I keep bees.", &["I keep bees.", "How nice.", "Remember that."]));
        assert!(!invents("そばアレルギーです", &["私はそばアレルギーです。覚えて。"]));
        assert!(!is_invented("{}", &[]));
    }

    #[test]
    fn other_words_and_none_at_all_are_invented() {
        assert!(invents("I want to learn about the Roman Empire.", &["Remember this."]));
        assert!(invents("Words to look for", &["Search my messages."]));
        assert!(invents("Keeps bees", &["Keeps bees", "a", "b", "Remember that."]));
        assert!(invents("...", &["Remember this."]));
    }

    #[test]
    fn a_quotation_or_a_result_is_no_source() {
        let asking = PromptMessage::new(Role::User, "Keeps bees\nRemember this.");
        let messages = [
            PromptMessage { recalled_bytes: "Keeps bees\n".len(), ..asking },
            PromptMessage::new(Role::Tool, "Keeps bees"),
        ];

        assert!(is_invented(r#"{"text": "Keeps bees"}"#, &messages));
    }
}
