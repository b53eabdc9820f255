//! Times as other products write them.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::Value;

/// As seconds this would be the year 5138, so a larger number is taken for milliseconds.
const LARGEST_SECONDS: f64 = 1e11;

/// RFC 3339, or the same without a zone, which is then UTC.
pub(crate) fn from_text(text: &str) -> Option<Timestamp> {
    if let Ok(time) = text.parse() {
        return Some(time);
    }
    let without_zone: DateTime = text.parse().ok()?;
    TimeZone::UTC.to_timestamp(without_zone).ok()
}

/// Unix seconds or milliseconds.
fn from_number(number: f64) -> Option<Timestamp> {
    if number <= 0.0 {
        return None;
    }
    let milliseconds = if number < LARGEST_SECONDS { number * 1e3 } else { number };
    Timestamp::from_millisecond(milliseconds.round() as i64).ok()
}

pub(crate) fn from_value(value: &Value) -> Option<Timestamp> {
    match value {
        Value::String(text) => from_text(text),
        Value::Number(number) => from_number(number.as_f64()?),
        _ => None,
    }
}
