//! Questions for the user, other than the chat's own prompt.

use super::Screen;
use crate::engine::Decision;
use mcp_manager::{Answer, Question};
use rustyline::{Behavior, DefaultEditor, error::ReadlineError};
use serde_json::{Map, Value};
use session_core::text;

/// One line, or `None` after Ctrl-C or Ctrl-D.
async fn read_line(prompt: String) -> Option<String> {
    let read = move || -> Result<String, ReadlineError> {
        DefaultEditor::with_config(
            rustyline::Config::builder().behavior(Behavior::PreferTerm).build(),
        )?
        .readline(&prompt)
    };
    Some(tokio::task::spawn_blocking(read).await.ok()?.ok()?.trim().to_owned())
}

impl Screen {
    pub(super) async fn decide(&self, question: &str, may_repeat: bool) -> Decision {
        let Some(_floor) = self.take_floor().await else { return Decision::Nobody };
        self.tell(&format!("? {question}"));
        let prompt = if may_repeat {
            "Allow this call? [y]es, [n]o, [a]lways: "
        } else {
            "Allow this call? [y]es, [n]o: "
        };
        loop {
            match read_line(prompt.into()).await.map(|answer| answer.to_lowercase()).as_deref() {
                None => return Decision::Stop,
                Some("y" | "yes") => return Decision::Yes,
                Some("n" | "no" | "") => return Decision::No,
                Some("a" | "always") if may_repeat => return Decision::Always,
                Some(_) => {}
            }
        }
    }

    /// `None` if there is nobody to ask.
    pub async fn confirm(&self, question: &str) -> Option<bool> {
        let _floor = self.take_floor().await?;
        Some(is_yes(read_line(format!("{} [y/N] ", text::one_line(question, 300))).await))
    }

    /// Fills in a server's form, field by field.
    pub async fn elicit(&self, question: Question) -> Answer {
        // At the chat's prompt the keyboard is taken, and no call of the user's is waiting.
        let floor = if self.has_running_calls() { self.take_floor().await } else { None };
        let Some(_floor) = floor else { return Answer::Decline };
        self.tell(&format!("? {} asks: {}", question.server, question.message));
        if let Some(url) = &question.url {
            self.tell(&format!("  It wants you to open {url}"));
        }
        match read_line("Answer it? [y/N] ".into()).await {
            None => return Answer::Cancel,
            answer if !is_yes(answer.clone()) => return Answer::Decline,
            Some(_) => {}
        }
        let mut fields = Map::new();
        for (name, field) in question.schema["properties"].as_object().into_iter().flatten() {
            let is_required = question.schema["required"]
                .as_array()
                .is_some_and(|names| names.contains(&name.as_str().into()));
            let hints = [
                field["description"].as_str().map(str::to_owned),
                Some(choices(field).join(", ")),
                field.get("default").map(|value| format!("default {value}")),
            ];
            let hints: Vec<String> =
                hints.into_iter().flatten().filter(|hint| !hint.is_empty()).collect();
            let prompt = text::one_line(
                &format!(
                    "{name} ({})",
                    if hints.is_empty() { field["type"].to_string() } else { hints.join("; ") }
                ),
                300,
            ) + ": ";
            loop {
                let Some(answer) = read_line(prompt.clone()).await else { return Answer::Cancel };
                if answer.is_empty() && (!is_required || field.get("default").is_some()) {
                    break;
                }
                match value_for(field, &answer) {
                    Some(value) => break drop(fields.insert(name.clone(), value)),
                    None => self.tell(&format!(
                        "That is not a valid {}.",
                        field["type"].as_str().unwrap_or("value")
                    )),
                }
            }
        }
        Answer::Accept(fields)
    }
}

fn is_yes(answer: Option<String>) -> bool {
    answer.is_some_and(|answer| matches!(answer.to_lowercase().as_str(), "y" | "yes"))
}

fn choices(field: &Value) -> Vec<&str> {
    let field = field.get("items").unwrap_or(field);
    let listed =
        ["enum", "oneOf", "anyOf"].into_iter().filter_map(|name| field[name].as_array()).flatten();
    listed.filter_map(|choice| choice.as_str().or(choice["const"].as_str())).collect()
}

fn value_for(field: &Value, answer: &str) -> Option<Value> {
    let allowed = choices(field);
    let choice = |text: &str| {
        (!text.is_empty() && (allowed.is_empty() || allowed.contains(&text)))
            .then(|| Value::from(text))
    };
    let in_range = |number: &f64| {
        field["minimum"].as_f64().is_none_or(|least| *number >= least)
            && field["maximum"].as_f64().is_none_or(|most| *number <= most)
    };
    match field["type"].as_str() {
        Some("integer") => {
            answer.parse::<i64>().ok().filter(|number| in_range(&(*number as f64))).map(Value::from)
        }
        Some("number") => answer
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite() && in_range(number))
            .map(Value::from),
        Some("boolean") => ["n", "no", "false", "y", "yes", "true"]
            .iter()
            .position(|word| word.eq_ignore_ascii_case(answer))
            .map(|at| (at >= 3).into()),
        Some("array") => answer.split(',').map(|item| choice(item.trim())).collect(),
        _ => choice(answer),
    }
}
