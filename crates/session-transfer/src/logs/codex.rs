//! Codex's rollout: `{timestamp, type, payload}` on each line.

use super::{
    format::{Format, Outcome},
    recorder::{Origin, Recorder},
    session::Said,
    talk::{Lazy, MachineText, count_machine_text},
};
use crate::{
    error::Error,
    report::{COPIES, NO_TEXT, OTHER_RECORDS, TOOL_TRAFFIC},
};
use serde::Deserialize;
use serde_json::Value;
use session_core::Role;
use std::path::Path;

const MACHINE: MachineText = MachineText {
    tags: &[
        "environment_context",
        "INSTRUCTIONS",
        "user_instructions",
        "turn_aborted",
        "skill",
        "subagent_notification",
        "user_shell_command",
        "user_action",
        "hook_prompt",
        "image",
    ],
    openings: &["# AGENTS.md", "</image>", "Another language model started to solve this problem"],
};
/// An editor puts its open files first, and then this.
const EDITOR_OPENING: &str = "# Context from my IDE setup:";
const REQUEST_HEADING: &str = "## My request for Codex:";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record<'a> {
    #[serde(borrow, rename = "type")]
    kind: Lazy<'a>,
    timestamp: Lazy<'a>,
    payload: Payload<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload<'a> {
    #[serde(borrow, rename = "type")]
    kind: Lazy<'a>,
    id: Lazy<'a>,
    role: Lazy<'a>,
    content: Lazy<'a>,
    #[serde(rename = "internal_chat_message_metadata_passthrough")]
    metadata: Lazy<'a>,
    cwd: Lazy<'a>,
    forked_from_id: Lazy<'a>,
    parent_thread_id: Lazy<'a>,
    source: Lazy<'a>,
    num_turns: Lazy<'a>,
    thread_name: Lazy<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part<'a> {
    #[serde(borrow)]
    text: Lazy<'a>,
}

pub(super) struct Codex {
    /// Stands in for the id of a log that has lost its first line.
    file_stem: String,
}

impl Codex {
    pub fn new(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self { file_stem: name.split('.').next().unwrap_or_default().to_owned() }
    }

    fn open(&self, meta: &Record, recorder: &mut Recorder) -> Result<(), Error> {
        let payload = &meta.payload;
        let source: Value = payload.source.parse().unwrap_or_default();
        let spawner = source["subagent"]["thread_spawn"]["parent_thread_id"].as_str();
        recorder.open(Origin {
            id: payload.id.text().unwrap_or_else(|| self.file_stem.clone()),
            project: payload.cwd.text(),
            parent: payload.parent_thread_id.text().or(spawner.map(str::to_owned)),
            forked_from: payload.forked_from_id.text(),
            started: meta.timestamp.time(),
        })
    }

    fn message(&self, record: &Record, line: u64, recorder: &mut Recorder) -> Result<(), Error> {
        let payload = &record.payload;
        let role = match Role::named(payload.role.word().trim()) {
            Some(role @ (Role::User | Role::Assistant)) => role,
            _ => {
                count_machine_text(payload.content.json(), recorder.report());
                return Ok(());
            }
        };
        if !recorder.is_open() {
            self.open(&Record::default(), recorder)?;
        }

        let metadata: Value = payload.metadata.parse().unwrap_or_default();
        let mut texts = Vec::new();
        let mut has_image = false;
        for (place, part) in
            payload.content.parse::<Vec<Part>>().unwrap_or_default().iter().enumerate()
        {
            // Newer logs say who wrote each part.
            let writer = metadata["content_item_metadata"][place]["provenance"]["type"].as_str();
            match part.text.text() {
                None => has_image = true,
                Some(text) if role == Role::Assistant => texts.push(text),
                Some(text) if writer == Some("harness") => {
                    count_machine_text(&text, recorder.report())
                }
                Some(text) => texts.extend(MACHINE.typed_in(request_in(&text), recorder.report())),
            }
        }
        let text = texts.join("\n\n");
        if text.trim().is_empty() {
            if has_image && role == Role::User {
                recorder.report().skip(NO_TEXT, 1);
                recorder.pass_turn();
            }
            return Ok(());
        }
        recorder.say(Said {
            role,
            text,
            id: payload.id.text(),
            line,
            time: record.timestamp.time(),
            continues: false,
        })
    }
}

impl Format for Codex {
    fn line(&mut self, text: &str, number: u64, recorder: &mut Recorder) -> Result<Outcome, Error> {
        let record: Record = match serde_json::from_str(text) {
            Ok(record) => record,
            Err(error) => return Ok(Outcome::of_failure(&error)),
        };
        match (record.kind.word(), record.payload.kind.word()) {
            // A fork repeats its original's.
            ("session_meta", _) if !recorder.is_open() => self.open(&record, recorder)?,
            ("response_item", "message") => self.message(&record, number, recorder)?,
            ("response_item", _) => recorder.report().skip(TOOL_TRAFFIC, 1),
            ("event_msg", "thread_rolled_back") => {
                if recorder.is_resumed() {
                    return Ok(Outcome::NeedsBeginning);
                }
                recorder.roll_back(record.payload.num_turns.parse().unwrap_or(0));
            }
            ("event_msg", "thread_name_updated") => {
                if let Some(name) = record.payload.thread_name.text() {
                    recorder.set_title(name);
                }
            }
            ("compacted", _) => recorder.report().skip(COPIES, 1),
            (
                "event_msg" | "session_meta" | "turn_context" | "world_state"
                | "token_usage_record",
                _,
            ) => recorder.report().skip(OTHER_RECORDS, 1),
            _ => return Ok(Outcome::Unknown),
        }
        Ok(Outcome::Understood)
    }
}

fn request_in(text: &str) -> &str {
    match text.split_once(REQUEST_HEADING) {
        Some((_, request)) if text.starts_with(EDITOR_OPENING) => request,
        _ => text,
    }
}
