//! The limits that an error names. Each function takes the error in lower case.

use std::time::Duration;

/// A smaller number in an overflow error is not the window.
const SMALLEST_LIMIT: usize = 128;
/// How many bytes may lie between a mark and the limit that it announces.
const MARK_REACH: usize = 12;

/// The limit is the number just before this.
const MARK_AFTER_LIMIT: &str = " maximum context";
/// Or else it is the first number after one of these.
const MARKS_BEFORE_LIMIT: &[&str] = &[
    "n_ctx",
    "maximum context length is",
    "context length of",
    "context window of",
    "maximum number of tokens allowed",
    "maximum prompt length is",
    "maximum model length",
    "tokens >",
    "context size (",
    "must be <=",
    "maximum allowed length",
    " > ",
    "limit of",
    "limit:",
    "context length",
    "context window",
    "context size",
];

pub(super) fn window_in(detail: &str) -> Option<usize> {
    if let Some(limit) = limit_before(detail, MARK_AFTER_LIMIT) {
        return Some(limit);
    }
    MARKS_BEFORE_LIMIT.iter().find_map(|mark| limit_after(detail, mark))
}

/// The two numbers of "Limit 30000, Requested 51086".
pub(super) fn rate_in(detail: &str) -> Option<(usize, usize)> {
    let (before, _) = detail.split_once(", requested")?;
    let rest = &detail[before.rfind("limit")?..];
    Some((limit_after(rest, "limit")?, limit_after(rest, "requested")?))
}

/// As in "Please try again in 22.497s", or "in 820ms".
pub(super) fn wait_in(detail: &str) -> Option<Duration> {
    let (_, rest) = detail.split_once("try again in ")?;
    let (number, unit) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let seconds_each = match unit.as_bytes() {
        [b'm', b's', ..] => 0.001,
        [b's', ..] => 1.0,
        _ => return None,
    };
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds_each).ok()
}

/// As in "max_tokens: 32000 > 8192, which is the maximum" or "supports at most 16384".
pub(super) fn output_limit_in(detail: &str) -> Option<usize> {
    let marks = ["at most", "less than or equal to", " > ", " \\u003e "];
    marks.iter().find_map(|mark| limit_after(detail, mark))
}

fn limit_before(detail: &str, mark: &str) -> Option<usize> {
    let (before, _) = detail.split_once(mark)?;
    plausible_limit(before.rsplit(' ').next()?)
}

fn limit_after(detail: &str, mark: &str) -> Option<usize> {
    let (_, after) = detail.split_once(mark)?;
    let start = after.find(|character: char| character.is_ascii_digit())?;
    if start > MARK_REACH {
        return None;
    }
    let ends_number = |character: char| !character.is_ascii_digit() && character != ',';
    plausible_limit(after[start..].split(ends_number).next()?)
}

fn plausible_limit(digits: &str) -> Option<usize> {
    let limit: usize = digits.replace(',', "").parse().ok()?;
    (limit >= SMALLEST_LIMIT).then_some(limit)
}
