//! The limits that are too large for a test: each from just below and from far above, under a cap
//! on memory and processor time.

use crate::{
    builds::Build,
    measure::{Timed, time},
    options::Options,
    report::Verdict,
    resident,
};
use serde_json::{Value, json};
use std::{
    fs::File,
    io::{BufWriter, Write},
};
use testkit::{Home, Mcp, Rpc};

const MIB: usize = 1 << 20;
const SESSION_ID: &str = "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed";

/// What an attempt should come to.
enum Expected {
    /// It is taken, and its answer shows this many sessions or messages.
    Count(usize),
    /// It is refused with words that name this limit.
    Refusal(&'static str),
}

/// The count that the answer showed, or the words of the refusal.
type Outcome = Result<usize, String>;

fn judge(outcome: &Outcome, expected: &Expected) -> Verdict {
    match (outcome, expected) {
        (Ok(count), Expected::Count(wanted)) if count == wanted => Verdict::Met,
        (Err(refusal), Expected::Refusal(limit)) if refusal.contains(limit) => Verdict::Met,
        _ => Verdict::Missed,
    }
}

/// Prints what an attempt cost, and whether it came to what it should.
fn report(what: &str, attempt: Timed<Outcome>, peak_mib: f64, expected: &Expected) {
    let outcome = match &attempt.answer {
        Ok(count) => format!("taken (a count of {count})"),
        Err(refusal) => format!("refused ({:.150})", refusal.trim()),
    };
    let seconds = attempt.milliseconds / 1e3;
    let line = format!("{what}: {seconds:.2} s, {peak_mib:.0} MiB, {outcome}");
    judge(&attempt.answer, expected).print(&line);
}

fn start_capped_server(build: &Build, home: &Home) -> Rpc {
    Rpc::start(home.capped(build.server_path()).env("RUST_LOG", "error"))
}

fn session_file() -> String {
    format!("sessions/{SESSION_ID}.json")
}

/// Writes an array of `count` messages of one MiB each, between `before` and `after`.
fn write_messages(home: &Home, name: &str, before: &str, count: usize, after: &str) {
    let mut file = BufWriter::new(File::create(home.write(name, "")).unwrap());
    let message = json!({"role": "user", "content": "word ".repeat(MIB / 5 - 10)}).to_string();

    write!(file, "{before}[{message}").unwrap();
    for _ in 1..count {
        write!(file, ",{message}").unwrap();
    }
    write!(file, "]{after}").unwrap();
    file.flush().unwrap();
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
fn try_line(build: &Build, what: &str, padding: &str, expected: Expected) {
    let home = Home::default();
    let mut server = start_capped_server(build, &home);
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

fn try_lines(build: &Build) {
    for (what, piece, count, expected) in [
        ("a line of 64 MiB", "xx", 32 * MIB - 200, Expected::Count(1)),
        ("a line of 1 GiB", "xx", 512 * MIB, Expected::Refusal("64 MiB")),
        ("a request of 999,000 values", "\",\"", 999_000, Expected::Count(1)),
        ("a request of 20 million values", "\",\"", 20_000_000, Expected::Refusal("values")),
    ] {
        try_line(build, what, &piece.repeat(count), expected);
    }
}

fn try_reading(build: &Build, home: &Home, what: &str, tool: &str, expected: Expected) {
    let mut server = start_capped_server(build, home);
    let params = json!({"name": tool, "arguments": {"sessionId": SESSION_ID}});
    let attempt = time(|| outcome_of(server.request("tools/call", params)));
    report(what, attempt, resident::peak(server.child.id()), &expected);
}

fn try_transcripts(build: &Build) {
    for (tool, mib, expected) in [
        ("get_transcript", 127, Expected::Count(127)),
        ("get_transcript", 2_000, Expected::Refusal("128 MiB")),
        ("read_messages", 4_090, Expected::Count(4_090)),
    ] {
        let home = Home::default();
        write_messages(&home, &session_file(), "", mib, "");
        let what = format!("{tool} on a file of {mib} MiB that was copied in");
        try_reading(build, &home, &what, tool, expected);
    }

    let home = Home::default();
    home.hollow(&session_file(), 256 << 30);
    try_reading(build, &home, "a file of 256 GiB", "read_messages", Expected::Refusal("4 GiB"));
}

/// The number in "Imported N new messages".
fn imported_messages(printed: &str) -> usize {
    printed.split(' ').nth(1).unwrap().parse().unwrap()
}

fn try_imports(build: &Build) {
    for (mib, expected) in [(255, Expected::Count(255)), (2_000, Expected::Refusal("256 MiB"))] {
        let home = Home::default();
        write_messages(&home, "chat.json", r#"{"messages":"#, mib, "}");
        let mut command = home.capped(build.server_path());
        command.args(["import", "chat.json"]);

        let Timed { answer: watched, milliseconds } =
            time(|| resident::watch(&mut command, resident::peak));
        let outcome = match watched.run.code {
            0 => Ok(imported_messages(&watched.run.out)),
            _ => Err(watched.run.err),
        };
        let what = format!("importing a conversation of {mib} MiB");
        report(&what, Timed { answer: outcome, milliseconds }, watched.peak_mib, &expected);
    }
}

pub fn run(_: &Options, build: &Build) {
    try_lines(build);
    try_transcripts(build);
    try_imports(build);
}

#[cfg(test)]
mod tests {
    use super::*;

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
