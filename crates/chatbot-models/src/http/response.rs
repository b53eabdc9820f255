//! Turns what goes wrong with an HTTP request into a [`Failure`].

use crate::failure::Failure;
use jiff::Timestamp;
use reqwest::{Response, header::HeaderMap};
use std::time::Duration;
use tokio::time::timeout;

const ERROR_BODY_BYTES: usize = 64 * 1024;
const ERROR_BODY_TIME: Duration = Duration::from_secs(10);

/// A good response, or a failure that keeps the status and the body, which async-openai would lose.
pub(super) async fn successful(sent: reqwest::Result<Response>) -> Result<Response, Failure> {
    let response = sent.map_err(|error| network_failure(&error))?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }

    let retry_after = retry_after(response.headers());
    let reading = read_up_to(response, ERROR_BODY_BYTES);
    let body = timeout(ERROR_BODY_TIME, reading).await.unwrap_or_default();
    let mut failure = Failure::from_body(Some(status.as_u16()), &String::from_utf8_lossy(&body));
    failure.retry_after = retry_after.or(failure.retry_after);
    Err(failure)
}

/// The body until it ends, breaks off or passes `limit`.
pub(super) async fn read_up_to(mut response: Response, limit: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend(chunk);
    }
    body
}

pub(super) fn network_failure(error: &reqwest::Error) -> Failure {
    let mut failure = Failure::new(chatbot_env::net::explain_http_error(error));
    failure.is_transient = error.is_request() && !error.is_connect();
    failure
}

pub(super) fn stalled(waited: Duration) -> Failure {
    let seconds = waited.as_secs_f32();
    let mut failure = Failure::new(format!("it stalled for {seconds} s"));
    failure.has_stalled = true;
    failure
}

pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Some(milliseconds) = header(headers, "retry-after-ms")
        && let Some(wait) = parse_wait(milliseconds, 0.001)
    {
        return Some(wait);
    }
    let seconds_or_date = header(headers, "retry-after")?;
    parse_wait(seconds_or_date, 1.0).or_else(|| wait_until(seconds_or_date))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let value = headers.get(name)?.to_str().ok()?;
    Some(value.trim())
}

fn parse_wait(number: &str, unit_seconds: f64) -> Option<Duration> {
    let count: f64 = number.parse().ok()?;
    Duration::try_from_secs_f64(count * unit_seconds).ok()
}

fn wait_until(date: &str) -> Option<Duration> {
    let then = jiff::fmt::rfc2822::parse(date).ok()?.timestamp();
    then.duration_since(Timestamp::now()).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait_for(name: &'static str, value: &str) -> Option<Duration> {
        let mut headers = HeaderMap::new();
        headers.insert(name, value.parse().unwrap());
        retry_after(&headers)
    }

    #[test]
    fn a_wait_is_read_in_each_form() {
        assert_eq!(wait_for("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert_eq!(wait_for("retry-after", "1.5"), Some(Duration::from_millis(1_500)));
        assert_eq!(wait_for("retry-after", "-1"), None);

        let far_off = wait_for("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT").unwrap();
        assert!(far_off > Duration::from_secs(3_600));
    }
}
