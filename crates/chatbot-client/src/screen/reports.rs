//! Models, settings and spending as lines of text.

use super::{advice, output::Screen, spans::Style};
use chatbot_engine::{SettingInForce, SpendingByModel};
use chatbot_models::{ListedModel, ModelFacts};
use serde_json::Value;
use session_core::text;

const NAME_CHARS: usize = 200;

impl Screen {
    pub fn list_models(&self, models: &[ListedModel]) {
        if models.is_empty() {
            self.notice("The provider lists no models.");
        }
        for ListedModel { name, facts } in models {
            let name = text::one_line(name, NAME_CHARS);
            self.print(&[(&name, Style::PLAIN), (&facts_in_words(facts), Style::DIM)]);
        }
    }

    pub fn list_settings(&self, settings: &[SettingInForce]) {
        for SettingInForce { name, value, source } in settings {
            let setting = format!("{name:<16} {}", value_in_words(value));
            let source = advice::word(source.clone());
            self.print(&[(&setting, Style::PLAIN), (&format!("  ({source})"), Style::DIM)]);
        }
    }

    pub fn list_spending(&self, report: &SpendingByModel) {
        for (model, spending) in &report.models {
            let model = if model.is_empty() { "(no model named)" } else { model };
            self.say(&format!("{}: {spending}", text::one_line(model, NAME_CHARS)));
        }
        self.say(&format!("In all: {}", report.total));
        if report.noticing != Default::default() {
            self.say(&format!("Of that, for noticing facts: {}", report.noticing));
        }
    }
}

/// Each with the space that sets it off.
fn facts_in_words(facts: &ModelFacts) -> String {
    let mut words = String::new();
    if let Some(tokens) = facts.context_tokens {
        words += &format!("  {tokens} tokens");
    }
    if let Some(price) = facts.price {
        words += &format!("  ${} in and ${} out for a million", price.input, price.output);
    }
    if facts.tools == Some(false) {
        words += "  no tools";
    }
    if let Some(date) = &facts.shutdown_date {
        words += &format!("  shuts down on {date}");
    }
    words
}

fn value_in_words(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "-".to_owned(),
        Value::Array(items) => Vec::from_iter(items.iter().map(value_in_words)).join("; "),
        Value::Object(learnt) if learnt.contains_key("until") => {
            format!(
                "{}, until {:.10}",
                value_in_words(&value["text"]),
                value_in_words(&value["until"])
            )
        }
        other => other.to_string(),
    }
}
