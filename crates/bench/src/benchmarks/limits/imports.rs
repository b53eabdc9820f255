//! Other programs' files.

use super::{
    generated::{long_text, write_messages, write_parts},
    verdict::{Expected, report},
};
use crate::{
    measure::{Timed, time},
    programs, resident,
};
use serde_json::json;
use session_core::limits::MIB;
use std::iter::{once, repeat_n};
use testkit::Home;

/// A kind of file, with a size that is taken and one that is refused.
struct Import {
    /// With `N` for the size.
    what: &'static str,
    file_name: &'static str,
    write: fn(home: &Home, file_name: &str, size: usize),
    taken: usize,
    /// How many messages that gives.
    messages: usize,
    refused: usize,
    refusal: &'static str,
}

const IMPORTS: [Import; 5] = [
    Import {
        what: "a conversation of N MiB",
        file_name: "chat.json",
        write: |home, name, mib| write_messages(home, name, r#"{"messages":"#, mib, "}"),
        taken: 255,
        messages: 255,
        refused: 2_000,
        refusal: "256 MiB",
    },
    Import {
        what: "an aichat session of N MiB",
        file_name: "chat.yaml",
        write: |home, name, mib| write_aichat(home, name, mib, &long_text()),
        taken: 64,
        messages: 64,
        refused: 2_000,
        refusal: "limit of 67108864",
    },
    Import {
        what: "an aichat session of N values",
        file_name: "chat.yaml",
        write: |home, name, values| write_aichat(home, name, values / 5, "word"),
        taken: 1_999_000,
        messages: 399_800,
        refused: 10_000_000,
        refusal: "2,000,000 values",
    },
    Import {
        what: "Gemini CLI's older file, of N MiB",
        file_name: "session.json",
        write: write_gemini,
        taken: 256,
        messages: 256,
        refused: 2_000,
        refusal: "limit of 268435456",
    },
    Import {
        what: "a log that unpacks to N MiB",
        file_name: "log.jsonl.zst",
        write: write_packed_log,
        taken: 8_190,
        messages: 1,
        refused: 100_000,
        refusal: "8 GiB",
    },
];

fn write_aichat(home: &Home, name: &str, count: usize, text: &str) {
    let message = format!("- role: user\n  content: {text}\n");
    write_parts(home, name, once("messages:\n").chain(repeat_n(message.as_str(), count)));
}

fn write_gemini(home: &Home, name: &str, mib: usize) {
    let opening = r#"{"sessionId":"1","projectHash":"0","messages":[{}"#.to_owned();
    let messages = (0..mib).map(|number| {
        format!(",{}", json!({"id": number.to_string(), "type": "user", "content": long_text()}))
    });
    write_parts(home, name, once(opening).chain(messages).chain(["]}".to_owned()]));
}

/// One message, and then records that hold no talk.
fn write_packed_log(home: &Home, name: &str, mib: usize) {
    let packed = |record| zstd::encode_all(format!("{record}\n").as_bytes(), 0).unwrap();
    let said = packed(json!({"type": "user", "sessionId": "1", "message": {"content": "Hi"}}));
    let other = packed(json!({"type": "progress", "data": "x".repeat(MIB - 30)}));
    write_parts(home, name, once(&said).chain(repeat_n(&other, mib)));
}

/// The number in "Imported N new messages".
fn imported_messages(printed: &str) -> usize {
    printed.split(' ').nth(1).unwrap().parse().unwrap()
}

fn try_import(import: &Import, size: usize, expected: &Expected) {
    let home = Home::default();
    (import.write)(&home, import.file_name, size);
    let mut command = home.capped(programs::server_path());
    command.args(["import", import.file_name]);

    let Timed { answer: watched, milliseconds } =
        time(|| resident::watch(&mut command, resident::peak));
    let outcome = match watched.run.code {
        0 => Ok(imported_messages(&watched.run.out)),
        _ => Err(watched.run.err),
    };
    let what = format!("importing {}", import.what.replace(" N ", &format!(" {size} ")));
    report(&what, Timed { answer: outcome, milliseconds }, watched.peak_mib, expected);
}

pub fn try_imports() {
    for import in &IMPORTS {
        try_import(import, import.taken, &Expected::Count(import.messages));
        try_import(import, import.refused, &Expected::Refusal(import.refusal));
    }
}
