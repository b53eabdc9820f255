//! Archiving 2 GB of agents' logs, of which 3.5% is talk, and finding nothing new in them.

use crate::{
    corpus,
    measure::{Sample, alternate, time, time_program},
    options::Options,
    programs,
    report::at_most,
    resident,
};
use fastrand::Rng;
use serde_json::{Value, json};
use session_core::SessionId;
use std::{
    fs::{self, File},
    io::{BufRead, BufReader, BufWriter, Write},
    path::PathBuf,
    process::Command,
    time::SystemTime,
};
use testkit::Home;

const ALL_BYTES: usize = 2_000_000_000;
const LARGEST_BYTES: usize = 250_000_000;
const USUAL_BYTES: usize = 500_000;
const CALLS_IN_A_TURN: usize = 6;
const TIME: &str = "2026-08-01T10:00:00Z";

struct Logs {
    home: Home,
    files: Vec<PathBuf>,
    lines: usize,
    messages: usize,
    random: Rng,
    /// Source code, whose escapes and line ends are what a parser meets in real logs.
    tool_output: String,
}

impl Logs {
    /// One large log of Codex's, and many of Claude Code's.
    fn write(options: &Options) -> Self {
        let tool_output = include_str!("sync.rs")[..3_500].to_owned();
        let random = Rng::with_seed(7);
        let mut logs = Self {
            home: Home::default(),
            files: Vec::new(),
            lines: 0,
            messages: 0,
            random,
            tool_output,
        };
        let name = ".codex/sessions/2026/08/01/rollout-1.jsonl";
        let mut bytes = logs.add(name, options.size(LARGEST_BYTES), codex_record);
        while bytes < options.size(ALL_BYTES) {
            let name = format!(
                ".claude/projects/p{}/{}.jsonl",
                logs.files.len() % 20,
                SessionId::random()
            );
            bytes += logs.add(&name, USUAL_BYTES, claude_record);
        }
        logs
    }

    fn add(&mut self, name: &str, least_bytes: usize, record: fn(Kind, &str) -> Value) -> usize {
        let path = self.home.write(name, "");
        let mut file = BufWriter::new(File::create(&path).unwrap());
        self.files.push(path);
        let mut bytes = 0;
        while bytes < least_bytes {
            let mut records = vec![record(Kind::Prompt, &corpus::sentence(&mut self.random, 30))];
            for _ in 0..CALLS_IN_A_TURN {
                records.push(record(Kind::Call, "cat src/main.rs"));
                records.push(record(Kind::Result, &self.tool_output));
            }
            records.push(record(Kind::Reply, &corpus::sentence(&mut self.random, 170)));
            self.messages += 2;
            for line in records.iter().map(Value::to_string) {
                writeln!(file, "{line}").unwrap();
                bytes += line.len();
                self.lines += 1;
            }
        }
        file.flush().unwrap();
        bytes
    }

    fn parse_each_line(&self) -> f64 {
        let parsed = time(|| {
            let lines = self
                .files
                .iter()
                .flat_map(|path| BufReader::new(File::open(path).unwrap()).lines());
            lines
                .filter(|line| serde_json::from_str::<Value>(line.as_ref().unwrap()).is_ok())
                .count()
        });
        assert_eq!(parsed.answer, self.lines);
        parsed.milliseconds
    }

    /// `find` is a program too, so both sides pay for starting one.
    fn stat_each_file(&self) -> f64 {
        let mut find = self.home.command("find");
        let found =
            time_program(find.args([".claude", ".codex", "-type", "f", "-printf", "%s\\n"]));
        assert_eq!(found.answer.lines().count(), self.files.len());
        found.milliseconds
    }

    fn sync(&self) -> Command {
        let mut command = self.home.command(programs::client_path());
        command.args(["sync", "--json"]);
        command
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Prompt,
    Call,
    Result,
    Reply,
}

fn claude_record(kind: Kind, text: &str) -> Value {
    let (role, block) = match kind {
        Kind::Prompt => ("user", json!({"type": "text", "text": text})),
        Kind::Call => {
            ("assistant", json!({"type": "tool_use", "name": "Bash", "input": {"command": text}}))
        }
        Kind::Result => {
            ("user", json!({"type": "tool_result", "tool_use_id": "toolu_1", "content": text}))
        }
        Kind::Reply => ("assistant", json!({"type": "text", "text": text})),
    };
    let id = SessionId::random();
    json!({
        "parentUuid": id, "isSidechain": false, "type": role, "uuid": id, "timestamp": TIME, "sessionId": id,
        "message": {"id": id, "role": role, "content": [block], "usage": {"input_tokens": 9, "output_tokens": 9}},
        "userType": "external", "cwd": "/home/ada/shop", "version": "2.1.358", "gitBranch": "main",
    })
}

fn codex_record(kind: Kind, text: &str) -> Value {
    let payload = match kind {
        Kind::Prompt => json!({"type": "message", "role": "user", "content": [{"text": text}]}),
        Kind::Call => json!({"type": "function_call", "name": "shell", "arguments": text}),
        Kind::Result => json!({"type": "function_call_output", "output": text}),
        Kind::Reply => json!({"type": "message", "role": "assistant", "content": [{"text": text}]}),
    };
    json!({"timestamp": TIME, "type": "response_item", "payload": payload})
}

pub fn run(options: &Options) {
    let logs = Logs::write(options);
    println!("  {} files, with {} messages", logs.files.len(), logs.messages);

    let mut peaks = Vec::new();
    let mut until_stored = Vec::new();
    let mut first_sync = || {
        for folder in ["sessions", "state"] {
            let _ = fs::remove_dir_all(logs.home.path(folder));
        }
        let started = SystemTime::now();
        let synced = time(|| resident::watch(&mut logs.sync(), resident::peak));
        assert_eq!(synced.answer.run.ok().json()["added"], logs.messages);
        // It records how far it has read when all is stored, and then builds the index.
        let stored = logs.home.path("state/sync").metadata().unwrap().modified().unwrap();
        until_stored.push(stored.duration_since(started).unwrap().as_secs_f64() * 1e3);
        peaks.push(synced.answer.peak_mib);
        synced.milliseconds
    };
    let [ours, bare] = alternate(
        3,
        "ms",
        [
            ("the first sync, with its index", &mut first_sync),
            ("parsing each line", &mut || logs.parse_each_line()),
        ],
    );
    at_most("the first sync against parsing each line", ours / bare, 2.0);
    let stored = Sample::of(until_stored).show("the first sync, until all is stored", "ms");
    at_most("the same until all is stored, before its index", stored / bare, 2.0);
    at_most("its peak MiB, in both processes", Sample::of(peaks).median(), 100.0);

    let mut next_sync = || {
        let synced = time_program(&mut logs.sync());
        assert!(synced.answer.contains("\"conversations\":0"), "{}", synced.answer);
        synced.milliseconds
    };
    let [ours, bare] = alternate(
        31,
        "ms",
        [
            ("a sync with nothing new", &mut next_sync),
            ("a stat of each file", &mut || logs.stat_each_file()),
        ],
    );
    at_most("a sync with nothing new against a stat of each file", ours / bare, 3.0);
}
