//! Small logs in the formats of Claude Code, Codex and Gemini CLI.

use crate::fixture::ClientFixture;
use serde_json::{Value, json};
use std::{fs, io::Write};

pub const FIRST: &str = "11111111-1111-4111-8111-111111111111";
pub const SECOND: &str = "22222222-2222-4222-8222-222222222222";
pub const SHOP: &str = "/home/ada/code/shop";
pub const GEMINI_LOG: &str = ".gemini/tmp/shop/chats/session-1.jsonl";

pub fn at(minute: u32) -> String {
    format!("2026-08-01T10:{minute:02}:00Z")
}

pub fn claude_log(session: &str) -> String {
    format!(".claude/projects/-shop/{session}.jsonl")
}

pub fn codex_log(session: &str) -> String {
    format!(".codex/sessions/2026/08/01/rollout-2026-08-01T10-00-00-{session}.jsonl")
}

/// The minute also gives the record's uuid.
pub fn claude(role: &str, minute: u32, content: impl Into<Value>) -> Value {
    json!({
        "type": role, "uuid": format!("aaaaaaaa-0000-4000-8000-{minute:012}"), "sessionId": FIRST,
        "timestamp": at(minute), "cwd": SHOP, "message": {"role": role, "content": content.into()},
    })
}

pub fn with(mut record: Value, pointer: &str, value: impl Into<Value>) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    record.pointer_mut(parent).unwrap()[key] = value.into();
    record
}

pub fn codex_meta(session: &str, minute: u32) -> Value {
    json!({"timestamp": at(minute), "type": "session_meta", "payload": {"id": session, "cwd": SHOP}})
}

pub fn codex(role: &str, minute: u32, text: &str) -> Value {
    let payload =
        json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]});
    json!({"timestamp": at(minute), "type": "response_item", "payload": payload})
}

pub fn codex_rollback(turns: u32) -> Value {
    json!({"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": turns}})
}

pub fn gemini_header() -> Value {
    json!({"sessionId": FIRST, "projectHash": "0b5f", "startTime": at(0)})
}

pub fn gemini(kind: &str, minute: u32, content: impl Into<Value>) -> Value {
    json!({"id": format!("g{minute}"), "timestamp": at(minute), "type": kind, "content": content.into()})
}

impl ClientFixture {
    pub fn log(&self, name: &str, records: &[Value]) {
        let lines: String = records.iter().map(|record| format!("{record}\n")).collect();
        self.log_text(name, &lines);
    }

    pub fn log_text(&self, name: &str, text: &str) {
        let path = self.home.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = fs::File::options().append(true).create(true).open(path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn sync(&self) -> String {
        self.run(&["sync"]).ok().out
    }

    #[track_caller]
    pub fn listed(&self, flags: &[&str]) -> Vec<Value> {
        let listing = self.run(&[&["sessions", "--json"], flags].concat()).ok().json();
        listing.as_array().unwrap().clone()
    }

    /// What each session shows, with its messages joined by `|`, in the order of that text.
    pub fn talks(&self) -> Vec<String> {
        let mut talks = Vec::new();
        for session in self.listed(&["--all"]) {
            let shown =
                self.run(&["show", "--json", session["sessionId"].as_str().unwrap()]).ok().json();
            let texts =
                shown.as_array().unwrap().iter().map(|one| one["content"].as_str().unwrap());
            talks.push(Vec::from_iter(texts).join("|"));
        }
        talks.sort();
        talks
    }
}
