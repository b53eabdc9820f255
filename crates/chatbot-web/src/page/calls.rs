//! A tool call, in words for someone who does not know what a tool is called.

use chatbot_engine::CallOutcome;
use serde_json::Value;
use session_core::text;

const QUERY_CHARS: usize = 60;

/// `None` for a call that has not ended.
pub(super) fn in_words(tool: &str, arguments: &str, outcome: Option<CallOutcome>) -> String {
    let action = action_of(tool);
    match outcome {
        None => format!("Running {action}…"),
        Some(CallOutcome::Done) => own_in_words(tool, arguments).unwrap_or(format!("Ran {action}")),
        Some(CallOutcome::Failed) => format!("{action} failed"),
        Some(CallOutcome::Refused) => format!("You refused {action}, so it did not run"),
        Some(CallOutcome::Stopped) => format!("You stopped {action}; it may have taken effect"),
        Some(CallOutcome::NotRun) => format!("{action} did not run"),
    }
}

pub(super) fn icon_of(outcome: Option<CallOutcome>) -> &'static str {
    match outcome {
        None => "tool",
        Some(CallOutcome::Done) => "check",
        Some(CallOutcome::Failed) => "warning",
        Some(CallOutcome::Refused | CallOutcome::Stopped | CallOutcome::NotRun) => "stopped",
    }
}

/// Such as “Delete note” in nb.
pub(super) fn action_of(tool: &str) -> String {
    let (agent, tool) =
        tool.rsplit_once(" › ").map_or((None, tool), |(agent, tool)| (Some(agent), tool));
    let action = match (tool, tool.split_once("__")) {
        ("add_system_note", _) => "“Add a note to this chat”".to_owned(),
        ("list_sessions", _) => "“List your chats”".to_owned(),
        ("end_session", _) => "“End the chat”".to_owned(),
        ("search_messages", _) => "“Search your chats”".to_owned(),
        ("read_messages", _) => "“Read earlier messages”".to_owned(),
        ("remember", _) => "“Save a memory”".to_owned(),
        (_, Some((server, name))) => format!("“{}” in {server}", as_words(name)),
        (name, None) => format!("“{}”", as_words(name)),
    };
    agent.map_or(action.clone(), |agent| format!("{action} for {agent}"))
}

fn own_in_words(tool: &str, arguments: &str) -> Option<String> {
    let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
    let words = match (tool, arguments["query"].as_str()) {
        ("search_messages", Some(query)) => {
            &format!("Searched your chats for “{}”", text::one_line(query, QUERY_CHARS))
        }
        ("search_messages", None) => "Searched your chats",
        ("read_messages", _) => "Read earlier messages",
        ("list_sessions", _) => "Listed your chats",
        ("add_system_note", _) => "Added a note to this chat",
        ("end_session", _) => "Ended the chat",
        ("remember", _) => "Saved a memory",
        _ => return None,
    };
    Some(words.to_owned())
}

/// `delete_note` and `deleteNote` are "Delete note".
pub(super) fn as_words(name: &str) -> String {
    let mut words = String::new();
    let mut follows_lower_case = false;
    for letter in text::printable(name).chars() {
        if words.is_empty() {
            words.extend(letter.to_uppercase());
        } else if "_-".contains(letter) {
            words.push(' ');
        } else if letter.is_uppercase() && follows_lower_case {
            words.extend([' '].into_iter().chain(letter.to_lowercase()));
        } else {
            words.push(letter);
        }
        follows_lower_case = letter.is_lowercase();
    }
    words
}

/// Each argument with its name. What would not show as it is, is written as JSON with escapes.
pub(super) fn arguments_of(arguments: &Value) -> Vec<(String, String)> {
    let shown = |value: &Value| match value {
        Value::String(words) if text::printable(words) == *words => words.clone(),
        other => text::printable_json(format!("{other:#}")),
    };
    match arguments {
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (as_words(name), shown(value))).collect()
        }
        other => vec![("Sent".to_owned(), shown(other))],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_call_is_named_in_words_with_its_outcome() {
        let said = |tool, outcome| in_words(tool, r#"{"query": "tea"}"#, Some(outcome));
        assert_eq!(said("nb__deleteNote", CallOutcome::Done), "Ran “Delete note” in nb");
        assert_eq!(said("search_messages", CallOutcome::Done), "Searched your chats for “tea”");
        assert_eq!(said("search_messages", CallOutcome::Failed), "“Search your chats” failed");
        assert_eq!(
            said("cook › web__get_URL", CallOutcome::NotRun),
            "“Get URL” in web for cook did not run"
        );
    }

    #[test]
    fn an_argument_cannot_hide_a_character() {
        let arguments = arguments_of(&json!({"file_name": "a\u{1b}b"}));
        assert_eq!(arguments, [("File name".to_owned(), r#""a\u001bb""#.to_owned())]);
    }
}
