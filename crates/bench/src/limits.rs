//! The limits that are too large for a test: each from just below and from far above, under a cap
//! on memory and processor time.

use crate::{Options, measure};
use serde_json::json;
use std::{
    io::{BufWriter, Write},
    time::Instant,
};
use testkit::{Home, Mcp, Rpc};

const MIB: usize = 1 << 20;
const ID: &str = "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed";

/// Prints what an attempt cost, and whether it was refused exactly when it should be.
fn report(what: &str, started: Instant, peak: f64, refusal: Option<String>, limit: Option<&str>) {
    let is_right = match (&refusal, limit) {
        (Some(refusal), Some(limit)) => refusal.contains(limit),
        (refusal, limit) => refusal.is_none() && limit.is_none(),
    };
    let outcome =
        refusal.map_or("taken".into(), |cause| format!("refused ({:.150})", cause.trim()));
    let (mark, seconds) =
        (if is_right { "met   " } else { "MISSED" }, started.elapsed().as_secs_f64());
    println!("{mark} {what}: {seconds:.2} s, {peak:.0} MiB, {outcome}");
}

fn server(home: &Home) -> Rpc {
    Rpc::start(home.capped(testkit::binary("chatbot-server")).env("RUST_LOG", "error"))
}

/// Writes an array of `mib` messages of one MiB each, between `before` and `after`.
fn write_messages(home: &Home, name: &str, mib: usize, [before, after]: [&str; 2]) {
    let mut file = BufWriter::new(std::fs::File::create(home.write(name, "")).unwrap());
    let message = json!({"role": "user", "content": "word ".repeat(MIB / 5 - 10)}).to_string();
    write!(file, "{before}[{message}").unwrap();
    (1..mib).for_each(|_| write!(file, ",{message}").unwrap());
    write!(file, "]{after}").and_then(|()| file.flush()).unwrap();
}

fn lines() {
    for (what, piece, count, limit) in [
        ("a line of 64 MiB", "xx", 32 * MIB - 200, None),
        ("a line of 1 GiB", "xx", 512 * MIB, Some("64 MiB")),
        ("a request of 999,000 values", "\",\"", 999_000, None),
        ("a request of 20 million values", "\",\"", 20_000_000, Some("values")),
    ] {
        let home = Home::default();
        let mut server = server(&home);
        let params = format!(
            r#"{{"name":"list_sessions","arguments":{{"x":["{}"]}}}}"#,
            piece.repeat(count)
        );
        let line = format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":9,\"method\":\"tools/call\",\"params\":{params}}}\n"
        );
        let started = Instant::now();
        server.write(&line);
        let refusal = server.receive().map_or(Some("it died".into()), |answer| {
            answer["error"]["message"].as_str().map(str::to_owned)
        });
        report(what, started, measure::peak(server.child.id()), refusal, limit);
    }
}

fn transcripts() {
    let name = format!("sessions/{ID}.json");
    for (tool, mib, limit) in [
        ("get_transcript", 127, None),
        ("get_transcript", 2_000, Some("128 MiB")),
        ("read_messages", 4_090, None),
    ] {
        let home = Home::default();
        write_messages(&home, &name, mib, ["", ""]);
        let (mut server, started) = (server(&home), Instant::now());
        let answer = server.try_call(tool, json!({"sessionId": ID}));
        let refusal = answer.map_or(Some("it died".into()), Result::err);
        let what = format!("{tool} on a file of {mib} MiB that was copied in");
        report(&what, started, measure::peak(server.child.id()), refusal, limit);
    }
    let home = Home::default();
    home.hollow(&name, 256 << 30);
    let (mut server, started) = (server(&home), Instant::now());
    let refusal = Some(server.error("read_messages", json!({"sessionId": ID})));
    report("a file of 256 GiB", started, measure::peak(server.child.id()), refusal, Some("4 GiB"));
}

fn imports() {
    for (mib, limit) in [(255, None), (2_000, Some("256 MiB"))] {
        let home = Home::default();
        write_messages(&home, "chat.json", mib, ["{\"messages\":", "}"]);
        let mut command = home.capped(testkit::binary("chatbot-server"));
        command.args(["import", "chat.json"]).stderr(std::process::Stdio::piped());
        let started = Instant::now();
        let (peak, output) = measure::watch(&mut command, measure::peak);
        let refusal =
            (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into());
        report(&format!("importing a conversation of {mib} MiB"), started, peak, refusal, limit);
    }
}

pub fn run(_: &Options) {
    lines();
    transcripts();
    imports();
}
