//! The rules of the strictest real providers, all at once.

use super::request::{items, tool_names};
use serde_json::Value;
use std::collections::HashSet;

const ROLES_OUT_OF_ORDER: &str = "roles must alternate, after one system message";
const RESULT_WITHOUT_CALL: &str = "a result has no call";
const CALL_WITHOUT_RESULT: &str = "a call has no result";
const REPEATED_CALL_ID: &str = "call ids must be unique";
const NOT_A_MISTRAL_ID: &str = "Mistral wants nine letters and digits";
const ILLEGAL_CALL_NAME: &str = "a call's name is illegal";
const BAD_ARGUMENTS: &str = "arguments must be a JSON object";
const EMPTY_MESSAGE: &str = "a message is empty";
const NOTHING_TO_ANSWER: &str = "the last message must be the user's or a result";
const BAD_TOOL_NAMES: &str = "bad tool names";
const INCOMPLETE_SCHEMA: &str = "a schema lacks properties or items";

/// The error is the rule that was broken.
pub(super) type Verdict = Result<(), &'static str>;

/// Whether a strict provider would take this chat request.
pub(super) fn check(body: &Value) -> Verdict {
    let mut conversation = Conversation {
        is_for_mistral: body["model"].to_string().contains("mistral"),
        ..Conversation::default()
    };
    for message in items(&body["messages"]) {
        conversation.add(message)?;
    }
    require(conversation.unanswered_ids.is_empty(), NOTHING_TO_ANSWER)?;
    require(matches!(conversation.last_role, "user" | "tool"), NOTHING_TO_ANSWER)?;

    check_tools(body)
}

pub(super) fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

/// What the messages so far require of the next.
#[derive(Default)]
struct Conversation<'a> {
    is_for_mistral: bool,
    /// Empty at the start.
    last_role: &'a str,
    used_ids: HashSet<&'a str>,
    unanswered_ids: HashSet<&'a str>,
}

impl<'a> Conversation<'a> {
    fn add(&mut self, message: &'a Value) -> Verdict {
        let role = text(&message["role"]);
        require(may_follow(role, self.last_role), ROLES_OUT_OF_ORDER)?;
        self.last_role = role;

        if role == "tool" {
            let was_awaited = self.unanswered_ids.remove(text(&message["tool_call_id"]));
            require(was_awaited, RESULT_WITHOUT_CALL)?;
        } else {
            require(self.unanswered_ids.is_empty(), CALL_WITHOUT_RESULT)?;
        }

        for call in items(&message["tool_calls"]) {
            self.add_call(call)?;
        }

        let is_blank = message["content"].as_str().is_some_and(|text| text.trim().is_empty());
        require(!is_blank || !self.unanswered_ids.is_empty(), EMPTY_MESSAGE)
    }

    fn add_call(&mut self, call: &'a Value) -> Verdict {
        let id = text(&call["id"]);
        require(!id.is_empty(), REPEATED_CALL_ID)?;
        require(self.used_ids.insert(id), REPEATED_CALL_ID)?;
        self.unanswered_ids.insert(id);
        if self.is_for_mistral {
            require(is_mistral_id(id), NOT_A_MISTRAL_ID)?;
        }

        let function = &call["function"];
        require(is_legal_name(text(&function["name"])), ILLEGAL_CALL_NAME)?;
        let arguments = serde_json::from_str::<Value>(text(&function["arguments"]));
        require(arguments.is_ok_and(|arguments| arguments.is_object()), BAD_ARGUMENTS)
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn may_follow(role: &str, last_role: &str) -> bool {
    match role {
        "system" => last_role.is_empty(),
        "user" => matches!(last_role, "" | "system" | "assistant"),
        "assistant" => matches!(last_role, "user" | "tool"),
        _ => matches!(last_role, "assistant" | "tool"),
    }
}

fn is_mistral_id(id: &str) -> bool {
    id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

fn is_legal_name(name: &str) -> bool {
    let has_legal_length = (1..=64).contains(&name.len());
    has_legal_length && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

fn check_tools(body: &Value) -> Verdict {
    let names = tool_names(body);
    let distinct_names: HashSet<_> = names.iter().collect();
    require(names.len() <= 128, BAD_TOOL_NAMES)?;
    require(distinct_names.len() == names.len(), BAD_TOOL_NAMES)?;
    require(names.iter().all(|name| is_legal_name(name)), BAD_TOOL_NAMES)?;

    for tool in items(&body["tools"]) {
        require(is_complete(&tool["function"]["parameters"]), INCOMPLETE_SCHEMA)?;
    }
    Ok(())
}

fn is_complete(schema: &Value) -> bool {
    match text(&schema["type"]) {
        "object" => match schema["properties"].as_object() {
            Some(properties) => properties.values().all(is_complete),
            None => false,
        },
        "array" => schema["items"].is_object() && is_complete(&schema["items"]),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn call(name: &str, arguments: &str) -> Value {
        let call = json!({"id": "c", "function": {"name": name, "arguments": arguments}});
        json!({"role": "assistant", "content": "", "tool_calls": [call]})
    }

    #[test]
    fn it_rejects_what_strict_providers_do() {
        let system = json!({"role": "system", "content": "x"});
        let user = json!({"role": "user", "content": "x"});
        let reply = json!({"role": "assistant", "content": "x"});
        let empty = json!({"role": "assistant", "content": ""});
        let good_call = call("f", "{}");
        let result = json!({"role": "tool", "content": "x", "tool_call_id": "c"});

        let valid = json!([user, good_call, result]);
        assert_eq!(check(&json!({"messages": valid})), Ok(()));
        assert_eq!(check(&json!({"model": "mistral", "messages": valid})), Err(NOT_A_MISTRAL_ID));

        for (messages, rule) in [
            (json!([user, user]), ROLES_OUT_OF_ORDER),
            (json!([user, result]), ROLES_OUT_OF_ORDER),
            (json!([user, system, user]), ROLES_OUT_OF_ORDER),
            (json!([user, reply, result]), RESULT_WITHOUT_CALL),
            (json!([user, good_call, user]), CALL_WITHOUT_RESULT),
            (json!([user, good_call, result, good_call, result]), REPEATED_CALL_ID),
            (json!([user, call("f.g", "{}"), result]), ILLEGAL_CALL_NAME),
            (json!([user, call("f", "{"), result]), BAD_ARGUMENTS),
            (json!([user, empty, user]), EMPTY_MESSAGE),
            (json!([user, reply]), NOTHING_TO_ANSWER),
        ] {
            assert_eq!(check(&json!({"messages": messages})), Err(rule), "{messages}");
        }
    }

    #[test]
    fn it_rejects_tools_that_strict_providers_do() {
        let good = json!({"function": {"name": "f"}});
        let illegal = json!({"function": {"name": "f.g"}});
        let incomplete = json!({"function": {"name": "f", "parameters": {"type": "object"}}});

        assert_eq!(check_tools(&json!({"tools": [good]})), Ok(()));
        assert_eq!(check_tools(&json!({"tools": [good, good]})), Err(BAD_TOOL_NAMES));
        assert_eq!(check_tools(&json!({"tools": [illegal]})), Err(BAD_TOOL_NAMES));
        assert_eq!(check_tools(&json!({"tools": [incomplete]})), Err(INCOMPLETE_SCHEMA));
    }
}
