//! From the arguments that a host sent to a tool's struct.
//!
//! serde reads the struct. Before that, each value is held against its parameter, because hosts
//! and models send neighbouring types, and because serde's errors do not name the field at fault.

use super::schema::Parameter;
use crate::error::{Error, Result};
use jiff::{
    Timestamp, ZonedDateTime,
    civil::{DateTime, Time},
    fmt::temporal::Pieces,
    tz::TimeZone,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use session_core::{ANY_SESSION_FORMAT, SESSION_FORMAT, SessionId, text, value_limit};

/// How much of a wrong id an error repeats.
const SHOWN_ID_CHARS: usize = 200;

/// The arguments in their parameters' own types. Unknown ones are left out.
pub(super) fn check(
    parameters: &[Parameter],
    mut given: Map<String, Value>,
) -> Result<Map<String, Value>> {
    let mut checked = Map::new();
    for parameter in parameters {
        let Parameter { name, description, is_required, .. } = parameter;
        let value = given.remove(name).unwrap_or(Value::Null);
        // Models fill an option that they do not want with "".
        let is_absent = value.is_null() || (!is_required && value == "");
        if !is_absent {
            checked.insert(name.clone(), conform(parameter, value)?);
        } else if *is_required {
            return Err(Error::Invalid(format!("\"{name}\" is missing. {description}")));
        }
    }

    // A malformed call is reported before an unknown session.
    for parameter in parameters {
        if let Some(Value::String(text)) = checked.get(&parameter.name) {
            check_id(parameter, text)?;
        }
    }
    Ok(checked)
}

/// The sessions that checked arguments name.
pub(super) fn sessions_in(
    parameters: &[Parameter],
    checked: &Map<String, Value>,
) -> Vec<SessionId> {
    let names_session = |parameter: &&Parameter| {
        [SESSION_FORMAT, ANY_SESSION_FORMAT]
            .iter()
            .any(|format| parameter.schema.as_value()["format"] == *format)
    };
    let values = parameters
        .iter()
        .filter(names_session)
        .filter_map(|parameter| checked.get(&parameter.name));
    values.filter_map(|value| value.as_str()?.parse().ok()).collect()
}

pub(super) fn read<T: DeserializeOwned>(checked: Map<String, Value>) -> Result<T> {
    // All else was checked, so only what a list or an object holds can be at fault.
    T::deserialize(checked).map_err(|cause| Error::Invalid(format!("{cause}. None was added.")))
}

fn conform(parameter: &Parameter, value: Value) -> Result<Value> {
    let name = &parameter.name;
    let schema = parameter.schema.as_value();
    let refusal = |expected: &str| Error::Invalid(format!("\"{name}\" must be {expected}."));

    if let Some(choices) = schema["enum"].as_array() {
        let names: Vec<&str> = choices.iter().filter_map(Value::as_str).collect();
        return if choices.contains(&value) {
            Ok(value)
        } else {
            Err(refusal(&names.join(" or ")))
        };
    }
    match schema["type"].as_str().unwrap_or_default() {
        "integer" => {
            let minimum = schema["minimum"].as_u64().unwrap_or(0);
            match whole_number(&unquote(value)?) {
                Some(number) if number >= minimum => Ok(number.into()),
                _ => Err(refusal(&format!("a whole number, {minimum} or more"))),
            }
        }
        "boolean" => match unquote(value)? {
            flag @ Value::Bool(_) => Ok(flag),
            _ => Err(refusal("true or false")),
        },
        "array" => match unquote(value)? {
            list @ Value::Array(_) => Ok(list),
            _ => Err(refusal(&format!("an array of {name}"))),
        },
        "object" if value.is_object() => Ok(value),
        "object" => Err(refusal("an object")),
        _ if value.is_string() && value != "" => Ok(value),
        _ => Err(refusal("text that is not empty")),
    }
}

/// Hosts and models often send a number, a flag or a list as a string.
fn unquote(value: Value) -> Result<Value> {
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

fn check_id(parameter: &Parameter, text: &str) -> Result<()> {
    let format = &parameter.schema.as_value()["format"];
    if format == SESSION_FORMAT {
        session_id(text)?;
    } else if format == ANY_SESSION_FORMAT
        && let Err(cause) = text.parse::<SessionId>()
    {
        return Err(Error::Invalid(format!("\"{}\": {cause}.", parameter.name)));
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
    use crate::mcp::schema::Parameters;
    use serde_json::json;
    use session_core::tools::BrowseSessions;

    fn read(given: Value) -> Result<BrowseSessions> {
        let parameters = Parameters::of::<BrowseSessions>();
        super::read(check(&parameters.all, given.as_object().unwrap().clone())?)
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
        assert_eq!(read(given).unwrap(), BrowseSessions::default());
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
