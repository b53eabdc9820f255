//! A tool's parameters. One description gives both the flat schema and the lenient reader.

use crate::error::{Error, Result};
use jiff::{Timestamp, civil, tz::TimeZone};
use serde_json::{Map, Value, json};
use session_core::{Message, SessionId, text};

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Text,
    Choice(&'static [&'static str]),
    /// A whole number, from this minimum.
    Number(u64),
    Flag,
    Messages,
}

#[derive(Clone, Copy)]
pub(super) struct Param {
    name: &'static str,
    shape: Shape,
    required: bool,
    description: &'static str,
}

pub(super) const fn required(name: &'static str, shape: Shape, description: &'static str) -> Param {
    Param { name, shape, required: true, description }
}

pub(super) const fn optional(name: &'static str, shape: Shape, description: &'static str) -> Param {
    Param { name, shape, required: false, description }
}

pub(super) fn input_schema(params: &[Param]) -> Value {
    let property = |param: &Param| {
        let mut schema = match param.shape {
            Shape::Text if param.required => json!({"type": "string", "minLength": 1}),
            Shape::Text => json!({"type": "string"}),
            Shape::Choice(choices) => json!({"type": "string", "enum": choices}),
            Shape::Number(minimum) => json!({"type": "integer", "minimum": minimum}),
            Shape::Flag => json!({"type": "boolean"}),
            Shape::Messages => json!({"type": "array", "items": super::schemas::message()}),
        };
        schema["description"] = param.description.into();
        (param.name.to_owned(), schema)
    };
    let required: Vec<_> =
        params.iter().filter(|param| param.required).map(|param| param.name).collect();
    json!({"type": "object", "properties": Map::from_iter(params.iter().map(property)), "required": required})
}

impl Param {
    /// Hosts and models often send a number, a flag or a list as a string.
    fn coerce(&self, value: Value) -> Result<Value> {
        let value = match (self.shape, value) {
            (Shape::Number(_) | Shape::Flag | Shape::Messages, Value::String(text)) => {
                crate::transport::check_values(text.as_bytes())
                    .map_err(|cause| Error::Invalid(format!("{cause}.")))?;
                text::parse_json(text.as_bytes()).unwrap_or(Value::Null)
            }
            (_, value) => value,
        };
        let whole = |value: &Value| {
            value
                .as_f64()
                .filter(|number| number.fract() == 0.0 && *number >= 0.0)
                .map(|number| number as u64)
        };
        let wanted = match (self.shape, &value) {
            (Shape::Text, Value::String(text)) if !text.is_empty() => return Ok(value),
            (Shape::Choice(choices), Value::String(text)) if choices.contains(&text.as_str()) => {
                return Ok(value);
            }
            (Shape::Flag, Value::Bool(_)) | (Shape::Messages, Value::Array(_)) => return Ok(value),
            (Shape::Number(minimum), _) if whole(&value) >= Some(minimum) => {
                return Ok(whole(&value).into());
            }
            (Shape::Text, _) => "text that is not empty".to_owned(),
            (Shape::Choice(choices), _) => choices.join(" or "),
            (Shape::Number(minimum), _) => format!("a whole number, {minimum} or more"),
            (Shape::Flag, _) => "true or false".to_owned(),
            (Shape::Messages, _) => "an array of messages".to_owned(),
        };
        Err(Error::Invalid(format!("\"{}\" must be {wanted}.", self.name)))
    }
}

/// Arguments that were checked against their parameters. Unknown ones are ignored.
pub(super) struct Args(Map<String, Value>);

impl Args {
    pub fn check(params: &[Param], mut given: Map<String, Value>) -> Result<Self> {
        let mut checked = Map::new();
        for param in params {
            match given
                .remove(param.name)
                .filter(|value| !value.is_null() && (param.required || value != ""))
            {
                Some(value) => drop(checked.insert(param.name.into(), param.coerce(value)?)),
                None if param.required => {
                    return Err(Error::Invalid(format!(
                        "\"{}\" is missing. {}",
                        param.name, param.description
                    )));
                }
                None => {}
            }
        }
        Ok(Self(checked))
    }

    pub fn text(&mut self, name: &str) -> Option<String> {
        match self.0.remove(name) {
            Some(Value::String(text)) => Some(text),
            _ => None,
        }
    }

    pub fn required_text(&mut self, name: &str) -> String {
        self.text(name).unwrap_or_default()
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.as_u64()
    }

    /// A size that the caller may choose, up to `max`.
    pub fn size(&self, name: &str, default: usize, max: usize) -> usize {
        self.number(name).map_or(default, |size| size.min(max as u64) as usize)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.0.get(name).and_then(Value::as_bool).unwrap_or(false)
    }

    /// What is not a UUID names no session, so it gets the same answer as an unknown one.
    pub fn optional_session(&mut self, name: &str) -> Result<Option<SessionId>> {
        self.text(name).map(|id| session_id(&id)).transpose()
    }

    pub fn session(&mut self) -> Result<SessionId> {
        session_id(&self.required_text("sessionId"))
    }

    /// A moment, or a date, which stands for `time_of_day` on that day in UTC.
    pub fn time(&mut self, name: &str, time_of_day: civil::Time) -> Result<Option<Timestamp>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let without_zone = || {
            let given = text.parse::<civil::DateTime>().ok()?;
            TimeZone::UTC
                .to_timestamp(if text.contains(':') {
                    given
                } else {
                    given.date().to_datetime(time_of_day)
                })
                .ok()
        };
        let wrong = || {
            Error::Invalid(format!(
                "\"{name}\" must be a date or a time, such as 2026-03-01 or 2026-03-01T09:30:00Z."
            ))
        };
        text.parse().ok().or_else(without_zone).map(Some).ok_or_else(wrong)
    }

    pub fn messages(&mut self) -> Result<Vec<Message>> {
        let Some(Value::Array(messages)) = self.0.remove("messages") else { return Ok(Vec::new()) };
        let read = |(place, message)| {
            let message = match message {
                Value::Object(fields) => {
                    Message::try_from(fields).map_err(|cause| cause.to_string())
                }
                _ => Err("it must be an object with \"role\" and \"content\"".to_owned()),
            };
            message.map_err(|cause| {
                Error::Invalid(format!("message {place}: {cause}. None was added."))
            })
        };
        messages.into_iter().enumerate().map(read).collect()
    }
}

pub(super) fn session_id(text: &str) -> Result<SessionId> {
    text.parse().map_err(|_| Error::NotFound(text::one_line(text, 200)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(given: Value) -> Result<Args> {
        let params = [optional("limit", Shape::Number(1), ""), optional("since", Shape::Text, "")];
        Args::check(&params, given.as_object().unwrap().clone())
    }

    #[test]
    fn neighbouring_types_are_read_and_wrong_ones_named() {
        assert_eq!(check(json!({"limit": "5"})).unwrap().number("limit"), Some(5));
        assert_eq!(check(json!({"limit": 5.0})).unwrap().number("limit"), Some(5));
        assert_eq!(check(json!({"limit": null, "since": ""})).unwrap().number("limit"), None);
        for wrong in [json!(-1), json!(0), json!(1.5), json!("five")] {
            assert!(
                check(json!({"limit": wrong}))
                    .err()
                    .unwrap()
                    .to_string()
                    .contains("\"limit\" must be")
            );
        }
    }

    #[test]
    fn a_date_covers_its_whole_day() {
        let time =
            check(json!({"since": "2026-03-01"})).unwrap().time("since", civil::Time::MAX).unwrap();
        assert_eq!(format!("{:.0}", time.unwrap()), "2026-03-01T23:59:59Z");
    }
}
