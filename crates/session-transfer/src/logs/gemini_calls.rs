//! What the user answered or decided in Gemini CLI's calls.

use super::{
    answers::{Exchange, PLAN_APPROVED},
    session::Said,
    talk::Lazy,
};
use crate::formats::fields::items;
use jiff::Timestamp;
use serde_json::Value;
use session_core::Role;
use std::collections::{HashMap, HashSet};

const ASK: &str = "ask_user";
const PROPOSE_PLAN: &str = "exit_plan_mode";
const WRITE: &str = "write_file";
const PLAN_REFUSED: &str = "Plan rejected. User feedback: ";
const AFTER_FEEDBACK: &str = "\n\nThe plan is stored at:";

/// A call and its result are each written several times.
#[derive(Default)]
pub(super) struct Calls {
    /// The arguments of the calls that ask the user, by their ids.
    arguments: HashMap<String, Value>,
    finished: HashSet<String>,
    /// A plan is written to a file, and then proposed by that file's name.
    last_markdown: Option<(String, String)>,
}

impl Calls {
    /// From a record's calls, and from its content.
    pub fn decided_in(&mut self, calls: Lazy, content: Lazy, time: Option<Timestamp>) -> Vec<Said> {
        let parsed_if = |field: Lazy, names: &[&str]| {
            let has_any = names.iter().any(|name| field.json().contains(&format!("\"{name}\"")));
            has_any.then(|| field.parse::<Value>()).flatten().unwrap_or_default()
        };
        let calls = parsed_if(calls, &[ASK, PROPOSE_PLAN, WRITE]);
        let content = parsed_if(content, &[ASK, PROPOSE_PLAN]);

        let mut said = Vec::new();
        for call in items(&calls) {
            self.note(call);
            said.extend(items(&call["result"]).iter().flat_map(|part| self.result(part, time)));
        }
        said.extend(items(&content).iter().flat_map(|part| self.result(part, time)));
        said
    }

    fn note(&mut self, call: &Value) {
        let arguments = &call["args"];
        if call["name"] == ASK || call["name"] == PROPOSE_PLAN {
            self.arguments.insert(text_of(&call["id"]).to_owned(), arguments.clone());
        } else if call["name"] == WRITE && text_of(&arguments["file_path"]).ends_with(".md") {
            let [path, text] =
                ["file_path", "content"].map(|key| text_of(&arguments[key]).to_owned());
            self.last_markdown = Some((path, text));
        }
    }

    fn result(&mut self, part: &Value, time: Option<Timestamp>) -> Vec<Said> {
        let response = &part["functionResponse"];
        let (id, output) = (text_of(&response["id"]), text_of(&response["response"]["output"]));
        let is_users = response["name"] == ASK || response["name"] == PROPOSE_PLAN;
        if !is_users || !self.finished.insert(id.to_owned()) {
            return Vec::new();
        }
        let arguments = self.arguments.remove(id).unwrap_or_default();
        let mut exchange = Exchange::of(id, time);

        if response["name"] == ASK {
            let output: Value = serde_json::from_str(output).unwrap_or_default();
            for (place, answer) in output["answers"].as_object().into_iter().flatten() {
                let question = &arguments["questions"][place.parse().unwrap_or(usize::MAX)];
                exchange.answer(text_of(&question["question"]), text_of(answer));
            }
            return exchange.said;
        }

        let named = arguments["plan_filename"].as_str().or(arguments["plan_path"].as_str());
        if let Some((path, plan)) = &self.last_markdown
            && named.is_some_and(|name| path.ends_with(name))
        {
            exchange.add(Role::Assistant, plan);
        }
        if let Some(feedback) = output.strip_prefix(PLAN_REFUSED) {
            exchange.add(
                Role::User,
                feedback.rsplit_once(AFTER_FEEDBACK).map_or(feedback, |(own, _)| own),
            );
        } else if output.starts_with("Plan approved") {
            exchange.add(Role::Assistant, PLAN_APPROVED);
        }
        exchange.said
    }
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
