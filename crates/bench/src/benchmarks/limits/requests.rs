//! Requests to the server, and the sessions that it reads for them.

use super::{
    generated::write_messages,
    verdict::{Expected, Outcome, report},
};
use crate::{measure::time, programs, resident};
use serde_json::{Value, json};
use session_core::limits::MIB;
use testkit::{Home, Mcp, Rpc};

const SESSION_ID: &str = "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed";

fn start_capped_server(home: &Home) -> Rpc {
    Rpc::start(home.capped(programs::server_path()).env("RUST_LOG", "error"))
}

fn session_file() -> String {
    format!("sessions/{SESSION_ID}.json")
}

/// Reads a response whose result is an array, or a page that has a `count`.
fn outcome_of(response: Option<Value>) -> Outcome {
    let Some(response) = response else { return Err("it died".into()) };
    if let Some(message) = response["error"]["message"].as_str() {
        return Err(message.to_owned());
    }
    let text = response["result"]["content"][0]["text"].as_str().unwrap();
    if response["result"]["isError"] == true {
        return Err(text.to_owned());
    }

    match serde_json::from_str(text).unwrap() {
        Value::Array(items) => Ok(items.len()),
        page => Ok(page["count"].as_u64().unwrap() as usize),
    }
}

/// Sends a request whose unknown argument is an array with `padding` between its outer quotes.
fn try_line(what: &str, padding: &str, expected: Expected) {
    let home = Home::default();
    let mut server = start_capped_server(&home);
    server.session([]);

    let params = format!(r#"{{"name":"list_sessions","arguments":{{"x":["{padding}"]}}}}"#);
    let line = format!(r#"{{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{params}}}"#);
    let attempt = time(|| {
        server.write(&line);
        server.write("\n");
        outcome_of(server.receive())
    });
    report(what, attempt, resident::peak(server.child.id()), &expected);
}

pub fn try_lines() {
    for (what, piece, count, expected) in [
        ("a line of 64 MiB", "xx", 32 * MIB - 200, Expected::Count(1)),
        ("a line of 1 GiB", "xx", 512 * MIB, Expected::Refusal("64 MiB")),
        ("a request of 999,000 values", "\",\"", 999_000, Expected::Count(1)),
        ("a request of 20 million values", "\",\"", 20_000_000, Expected::Refusal("values")),
    ] {
        try_line(what, &piece.repeat(count), expected);
    }
}

fn try_reading(home: &Home, what: &str, tool: &str, expected: Expected) {
    let mut server = start_capped_server(home);
    let params = json!({"name": tool, "arguments": {"sessionId": SESSION_ID}});
    let attempt = time(|| outcome_of(server.request("tools/call", params)));
    report(what, attempt, resident::peak(server.child.id()), &expected);
}

pub fn try_transcripts() {
    for (tool, mib, expected) in [
        ("get_transcript", 127, Expected::Count(127)),
        ("get_transcript", 2_000, Expected::Refusal("128 MiB")),
        ("read_messages", 4_090, Expected::Count(4_090)),
    ] {
        let home = Home::default();
        write_messages(&home, &session_file(), "", mib, "");
        let what = format!("{tool} on a file of {mib} MiB that was copied in");
        try_reading(&home, &what, tool, expected);
    }

    let home = Home::default();
    home.hollow(&session_file(), 256 << 30);
    try_reading(&home, "a file of 256 GiB", "read_messages", Expected::Refusal("4 GiB"));
}

#[cfg(test)]
mod tests {
    use super::{super::verdict::judge, *};
    use crate::report::Verdict;

    #[test]
    fn only_the_right_answer_counts_as_taken() {
        for (text, is_error, verdict) in [
            (r#"["id"]"#, false, Verdict::Met),
            (r#"{"count": 1}"#, false, Verdict::Met),
            ("[]", false, Verdict::Missed),
            ("too large", true, Verdict::Missed),
        ] {
            let response = json!({"result": {"content": [{"text": text}], "isError": is_error}});
            assert_eq!(judge(&outcome_of(Some(response)), &Expected::Count(1)), verdict, "{text}");
        }
    }
}
