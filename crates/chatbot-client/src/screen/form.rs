//! Fills in an MCP server's form, field by field.

use super::{
    ask::{is_yes, read_line},
    output::Screen,
};
use mcp_manager::{Answer, Question};
use serde_json::{Map, Value};
use session_core::text;

/// One field, and its part of the form's JSON schema.
struct Field<'a> {
    name: &'a str,
    schema: &'a Value,
    is_required: bool,
}

enum FieldAnswer {
    Given(Value),
    LeftOut,
    Cancelled,
}

impl Screen {
    pub(super) async fn fill_in_form(&self, question: Question) -> Answer {
        let Some(_guard) = self.begin_prompt().await else {
            return Answer::Decline;
        };
        super::terminal::discard_typed_ahead();
        self.tell(&format!("? {} asks: {}", question.server, question.message));
        if let Some(url) = &question.url {
            self.tell(&format!("  It wants you to open {url}"));
        }
        let Some(consent) = read_line("Answer it? [y/N] ").await else {
            return Answer::Cancel;
        };
        if !is_yes(&consent) {
            return Answer::Decline;
        }

        let mut values = Map::new();
        for field in fields_of(&question.schema) {
            match self.ask_field(&field).await {
                FieldAnswer::Given(value) => {
                    values.insert(field.name.to_owned(), value);
                }
                FieldAnswer::LeftOut => {}
                FieldAnswer::Cancelled => return Answer::Cancel,
            }
        }
        Answer::Accept(values)
    }

    async fn ask_field(&self, field: &Field<'_>) -> FieldAnswer {
        let may_be_left_out = !field.is_required || field.schema.get("default").is_some();
        let prompt = field.prompt();
        while let Some(typed) = read_line(&prompt).await {
            if typed.is_empty() && may_be_left_out {
                return FieldAnswer::LeftOut;
            }
            if let Some(value) = field.parse(&typed) {
                return FieldAnswer::Given(value);
            }
            let kind = field.schema["type"].as_str().unwrap_or("value");
            self.tell(&format!("That is not a valid {kind}."));
        }
        FieldAnswer::Cancelled
    }
}

fn fields_of(form: &Value) -> Vec<Field<'_>> {
    let Value::Object(properties) = &form["properties"] else {
        return Vec::new();
    };
    let required = list(&form["required"]);
    let mut fields = Vec::new();
    for (name, schema) in properties {
        let is_required = required.iter().any(|required| required == name);
        fields.push(Field { name, schema, is_required });
    }
    fields
}

fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        _ => &[],
    }
}

impl Field<'_> {
    fn prompt(&self) -> String {
        let description = self.schema["description"].as_str().unwrap_or_default();
        let mut hints = vec![description.to_owned(), self.choices().join(", ")];
        if let Some(default) = self.schema.get("default") {
            hints.push(format!("default {default}"));
        }
        hints.retain(|hint| !hint.is_empty());
        if hints.is_empty() {
            hints.push(self.schema["type"].to_string());
        }
        let label = format!("{} ({})", self.name, hints.join("; "));
        format!("{}: ", text::one_line(&label, 300))
    }

    /// It is empty if any text will do.
    fn choices(&self) -> Vec<&str> {
        let schema = self.schema.get("items").unwrap_or(self.schema);
        let listed = ["enum", "oneOf", "anyOf"].into_iter().flat_map(|name| list(&schema[name]));
        listed.filter_map(|choice| choice.as_str().or(choice["const"].as_str())).collect()
    }

    fn parse(&self, typed: &str) -> Option<Value> {
        match self.schema["type"].as_str() {
            Some("integer") => {
                let number: i64 = typed.parse().ok()?;
                self.is_in_range(number as f64).then_some(number.into())
            }
            Some("number") => {
                let number: f64 = typed.parse().ok()?;
                self.is_in_range(number).then_some(number.into())
            }
            Some("boolean") => match typed.to_lowercase().as_str() {
                "y" | "yes" | "true" => Some(true.into()),
                "n" | "no" | "false" => Some(false.into()),
                _ => None,
            },
            Some("array") => typed.split(',').map(|item| self.parse_choice(item.trim())).collect(),
            _ => self.parse_choice(typed),
        }
    }

    fn parse_choice(&self, typed: &str) -> Option<Value> {
        let choices = self.choices();
        let is_allowed = choices.is_empty() || choices.contains(&typed);
        if typed.is_empty() || !is_allowed {
            return None;
        }
        Some(typed.into())
    }

    fn is_in_range(&self, number: f64) -> bool {
        let least = self.schema["minimum"].as_f64().unwrap_or(f64::MIN);
        let most = self.schema["maximum"].as_f64().unwrap_or(f64::MAX);
        (least..=most).contains(&number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn parse(schema: &Value, typed: &str) -> Option<Value> {
        Field { name: "field", schema, is_required: true }.parse(typed)
    }

    #[test]
    fn an_answer_must_fit_its_field() {
        let age = json!({"type": "integer", "minimum": 0, "maximum": 150});
        assert_eq!(parse(&age, "150"), Some(json!(150)));
        assert_eq!(parse(&age, "151"), None);
        assert_eq!(parse(&json!({"type": "number"}), "NaN"), None);
        assert_eq!(parse(&json!({"type": "boolean"}), "No"), Some(json!(false)));

        let colours = json!({"type": "array", "items": {"anyOf": [{"const": "red"}, "blue"]}});
        assert_eq!(parse(&colours, "red, blue"), Some(json!(["red", "blue"])));
        assert_eq!(parse(&colours, "red, green"), None);
    }
}
