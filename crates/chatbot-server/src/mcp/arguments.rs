//! From the arguments that a host sent to a tool's struct.
//!
//! serde reads the struct. Before that, each value is held against its parameter, because hosts
//! and models send neighbouring types, and because serde's errors do not name the field at fault.

use super::params::{Param, Shape};
use crate::error::{Error, Result};
use jiff::{
    Timestamp, ZonedDateTime,
    civil::{DateTime, Time},
    fmt::temporal::Pieces,
    tz::TimeZone,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use session_core::{SessionId, text, value_limit};

/// How much of a wrong id an error repeats.
const SHOWN_ID_CHARS: usize = 200;

/// Arguments that fit their parameters. Unknown ones are left out.
pub(super) struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn check(params: &[Param], mut given: Map<String, Value>) -> Result<Self> {
        let mut checked = Map::new();
        for param in params {
            let value = given.remove(param.name).unwrap_or(Value::Null);
            // Models fill an option that they do not want with "".
            let is_absent = value.is_null() || (!param.is_required && value == "");
            if !is_absent {
                checked.insert(param.name.to_owned(), conform(param, value)?);
            } else if param.is_required {
                let Param { name, description, .. } = param;
                return Err(Error::Invalid(format!("\"{name}\" is missing. {description}")));
            }
        }

        // A malformed call is reported before an unknown session.
        for param in params {
            if let Some(Value::String(text)) = checked.get(param.name) {
                check_id(param, text)?;
            }
        }
        Ok(Self(checked))
    }

    pub fn read<T: DeserializeOwned>(self) -> Result<T> {
        // All else was checked, so only what a list or an object holds can be at fault.
        T::deserialize(self.0).map_err(|cause| Error::Invalid(format!("{cause}. None was added.")))
    }
}

/// The value in its parameter's own type.
fn conform(param: &Param, value: Value) -> Result<Value> {
    let value = unquote(param.shape, value)?;
    match param.shape {
        Shape::Text | Shape::Session | Shape::NewSession => {
            if value.as_str().is_some_and(|text| !text.is_empty()) {
                return Ok(value);
            }
        }
        Shape::Choice(choices) => {
            if value.as_str().is_some_and(|text| choices.contains(&text)) {
                return Ok(value);
            }
        }
        Shape::Number { minimum } => {
            if let Some(number) = whole_number(&value)
                && number >= minimum
            {
                return Ok(number.into());
            }
        }
        Shape::Flag => {
            if value.is_boolean() {
                return Ok(value);
            }
        }
        Shape::Object(_) => {
            if value.is_object() {
                return Ok(value);
            }
        }
        Shape::Messages | Shape::Conversations => {
            if value.is_array() {
                return Ok(value);
            }
        }
    }
    Err(Error::Invalid(format!("\"{}\" must be {}.", param.name, param.shape.in_words())))
}

/// Hosts and models often send a number, a flag or a list as a string.
fn unquote(shape: Shape, value: Value) -> Result<Value> {
    if !matches!(shape, Shape::Number { .. } | Shape::Flag | Shape::Messages | Shape::Conversations)
    {
        return Ok(value);
    }
    let Value::String(json) = value else { return Ok(value) };

    value_limit::check(json.as_bytes()).map_err(|cause| Error::Invalid(format!("{cause}.")))?;
    Ok(text::parse_json(json.as_bytes()).unwrap_or(Value::Null))
}

/// Takes `5.0` for 5, and anything past the largest `u64` for that.
fn whole_number(value: &Value) -> Option<u64> {
    let number = value.as_f64()?;
    if number < 0.0 || number.fract() != 0.0 {
        return None;
    }
    Some(number as u64)
}

fn check_id(param: &Param, text: &str) -> Result<()> {
    match param.shape {
        Shape::Session => {
            session_id(text)?;
        }
        Shape::NewSession => {
            if let Err(cause) = text.parse::<SessionId>() {
                return Err(Error::Invalid(format!("\"{}\": {cause}.", param.name)));
            }
        }
        _ => {}
    }
    Ok(())
}

/// What is not a UUID names no session, so it gets the same answer as an unknown one.
pub(super) fn session_id(text: &str) -> Result<SessionId> {
    text.parse().map_err(|_| Error::NotFound(text::one_line(text, SHOWN_ID_CHARS)))
}

/// The argument `now`. A zone that this machine does not know is taken for its present offset.
pub(super) fn now(text: Option<&str>) -> Result<Option<ZonedDateTime>> {
    let Some(text) = text else { return Ok(None) };
    if let Ok(now) = text.parse() {
        return Ok(Some(now));
    }
    if let Ok(pieces) = Pieces::parse(text)
        && let Some(offset) = pieces.to_numeric_offset()
        && let Ok(time) = text.parse::<Timestamp>()
    {
        return Ok(Some(time.to_zoned_datetime(TimeZone::fixed(offset))));
    }
    Err(Error::Invalid(
        "\"now\" must be a time with its offset, such as 2026-03-01T09:30:00+01:00.".into(),
    ))
}

/// The argument `name` as a moment. A date stands for `time_of_day` on that day, in UTC.
pub(super) fn time(name: &str, text: Option<&str>, time_of_day: Time) -> Result<Option<Timestamp>> {
    time_in(&TimeZone::UTC, name, text, time_of_day)
}

/// As [`time`], with `zone` for what names none.
pub(super) fn time_in(
    zone: &TimeZone,
    name: &str,
    text: Option<&str>,
    time_of_day: Time,
) -> Result<Option<Timestamp>> {
    let Some(text) = text else { return Ok(None) };
    match parse_time(text, time_of_day, zone) {
        Some(time) => Ok(Some(time)),
        None => Err(Error::Invalid(format!(
            "\"{name}\" must be a date or a time, such as 2026-03-01 or 2026-03-01T09:30:00Z."
        ))),
    }
}

fn parse_time(text: &str, time_of_day: Time, zone: &TimeZone) -> Option<Timestamp> {
    if let Ok(time) = text.parse() {
        return Some(time);
    }

    let mut time: DateTime = text.parse().ok()?;
    if !text.contains(':') {
        time = time.date().to_datetime(time_of_day);
    }
    zone.to_timestamp(time).ok()
}

/// A size that the caller may choose, up to `max`.
pub(super) fn size(asked: Option<u64>, default: usize, max: usize) -> usize {
    match asked {
        Some(size) => size.min(max as u64) as usize,
        None => default,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mcp::params::optional;
    use serde_json::json;
    use session_core::arguments::BrowseSessions;

    fn read(given: Value) -> Result<BrowseSessions> {
        let params = [
            optional("limit", Shape::Number { minimum: 1 }, ""),
            optional("cursor", Shape::Text, ""),
            optional("delegated", Shape::Flag, ""),
        ];
        Arguments::check(&params, given.as_object().unwrap().clone())?.read()
    }

    #[test]
    fn neighbouring_types_are_read() {
        assert_eq!(read(json!({"limit": "5"})).unwrap().limit, Some(5));
        assert_eq!(read(json!({"limit": 5.0})).unwrap().limit, Some(5));
        assert!(read(json!({"delegated": "true"})).unwrap().delegated);
    }

    #[test]
    fn null_blank_and_unknown_arguments_count_as_absent() {
        let given = json!({"limit": null, "cursor": "", "delegated": "", "colour": 1});
        assert_eq!(read(given).unwrap(), BrowseSessions::new());
    }

    #[test]
    fn a_wrong_value_is_named() {
        for wrong in [json!(-1), json!(0), json!(1.5), json!("five")] {
            let error = read(json!({"limit": wrong})).unwrap_err();
            assert_eq!(error.to_string(), "\"limit\" must be a whole number, 1 or more.");
        }
    }

    #[test]
    fn a_date_covers_its_whole_day() {
        let until = parse_time("2026-03-01", Time::MAX, &TimeZone::UTC).unwrap();
        assert_eq!(format!("{until:.0}"), "2026-03-01T23:59:59Z");
    }
}
