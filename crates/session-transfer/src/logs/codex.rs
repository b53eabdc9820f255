//! Codex's rollout: `{timestamp, type, payload}` on each line.

use super::{
    answers::Exchange,
    codex_input::{self, Goal, MACHINE, SUMMARY_OPENING},
    format::{Format, Outcome},
    recorder::{Origin, Recorder},
    session::Said,
    stored::LogPlace,
    talk::{Lazy, count_machine_text},
};
use crate::{
    error::Error,
    report::{COPIES, NO_TEXT, OTHER_RECORDS, TOOL_TRAFFIC},
};
use serde::Deserialize;
use serde_json::Value;
use session_core::{Role, text};
use std::{
    collections::HashMap,
    mem,
    path::{Path, PathBuf},
};

/// An item names its type within this, and may go on with a command's whole output.
const ITEM_HEAD_BYTES: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record<'a> {
    #[serde(borrow, rename = "type")]
    kind: Lazy<'a>,
    timestamp: Lazy<'a>,
    ordinal: Lazy<'a>,
    metadata: Lazy<'a>,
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
    thread_source: Lazy<'a>,
    history_base: Lazy<'a>,
    forked_from_ordinal_exclusive: Lazy<'a>,
    name: Lazy<'a>,
    call_id: Lazy<'a>,
    arguments: Lazy<'a>,
    output: Lazy<'a>,
    message: Lazy<'a>,
    goal: Lazy<'a>,
    item: Lazy<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part<'a> {
    #[serde(borrow)]
    text: Lazy<'a>,
}

#[derive(Default)]
pub(super) struct Codex {
    path: PathBuf,
    /// The ordinal of its first line. After a revert or a fork, that is not 0.
    file_start: u64,
    /// A revert has begun it, and the thread has an earlier file.
    is_continuation: bool,
    /// It is the log of the model that approves calls, and no person speaks in it.
    is_reviewers: bool,
    /// The arguments of the calls that put questions to the user, by their ids.
    questions: HashMap<String, Value>,
    awaits_goal: bool,
    /// The last reply, until its turn ends. It may turn out to be a summary.
    last_reply: Option<String>,
}

impl Codex {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    fn open(&mut self, meta: &Record, recorder: &mut Recorder) -> Result<(), Error> {
        let payload = &meta.payload;
        let file_name = self.path.file_name().unwrap_or_default().to_string_lossy();
        // The file's name stands in for the id of a log that has lost its first line.
        let stem = file_name.split('.').next().unwrap_or_default();
        let id = payload.id.text().unwrap_or_else(|| stem.to_owned());
        let source: Value = payload.source.parse().unwrap_or_default();
        let spawner = source["subagent"]["thread_spawn"]["parent_thread_id"].as_str();
        let time = meta.timestamp.time();
        recorder.open(Origin {
            id: id.clone(),
            project: payload.cwd.text(),
            parent: payload.parent_thread_id.text().or(spawner.map(str::to_owned)),
            forked_from: payload.forked_from_id.text(),
            started: time,
        })?;
        recorder.take_thread_name(&id, &self.path);
        self.is_reviewers = payload.thread_source.word() == "guardian_review"
            || source["subagent"]["other"] == "guardian";

        let base: Value = payload.history_base.parse().unwrap_or_default();
        let cut = base["end_ordinal_exclusive"].as_u64();
        self.file_start = cut.unwrap_or(0);
        if cut.is_some() {
            recorder.expect_no_copies();
        }
        let builds_on_own = base["thread_id"] == id.as_str()
            || (cut.is_some() && payload.forked_from_id.word().is_empty());
        self.is_continuation = builds_on_own || stem.contains(&format!("{id}_"));
        match payload.forked_from_ordinal_exclusive.parse().or(cut) {
            _ if recorder.is_resumed() => Ok(()),
            _ if self.is_continuation => recorder.revert_to(self.file_start, time),
            Some(fork_point) => recorder.fork_at(fork_point, time),
            None => Ok(()),
        }
    }

    fn said(&self, role: Role, text: String, record: &Record, line: u64) -> Said {
        let line = self.file_start.saturating_add(line);
        let ordinal = record.ordinal.parse().unwrap_or(line);
        // Only the thread's first file has 0, even if its first prompt is reverted.
        let file_start = self.file_start.max(u64::from(self.is_continuation));
        Said {
            role,
            text,
            id: record.payload.id.text(),
            line,
            time: record.timestamp.time(),
            place: Some(LogPlace { file_start, ordinal }),
            ..Said::default()
        }
    }

    fn message(
        &mut self,
        record: &Record,
        line: u64,
        recorder: &mut Recorder,
    ) -> Result<(), Error> {
        let payload = &record.payload;
        let Some(role @ (Role::User | Role::Assistant)) = Role::named(payload.role.word().trim())
        else {
            count_machine_text(payload.content.json(), recorder.report());
            return Ok(());
        };
        if !recorder.is_open() {
            self.open(&Record::default(), recorder)?;
        }
        self.last_reply = None;
        let is_summary =
            record.metadata.parse::<Value>().is_some_and(|own| own["compaction_output"] == true);
        if self.is_reviewers || is_summary {
            count_machine_text(payload.content.json(), recorder.report());
            recorder.disown(&self.said(role, String::new(), record, line));
            return Ok(());
        }

        let metadata: Value = payload.metadata.parse().unwrap_or_default();
        let mut texts = Vec::new();
        let (mut has_image, mut is_goal) = (false, false);
        for (place, part) in
            payload.content.parse::<Vec<Part>>().unwrap_or_default().iter().enumerate()
        {
            // Newer logs say who wrote each part.
            let writer = metadata["content_item_metadata"][place]["provenance"]["type"].as_str();
            let Some(text) = part.text.text() else {
                has_image = true;
                continue;
            };
            match codex_input::goal_in(&text) {
                _ if role == Role::Assistant => texts.push(text),
                Some(Goal::Set(goal)) => {
                    is_goal = true;
                    texts.push(format!("/goal {goal}"));
                }
                Some(Goal::Omitted) => self.awaits_goal = true,
                None if writer == Some("harness") => count_machine_text(&text, recorder.report()),
                None => texts
                    .extend(MACHINE.typed_in(codex_input::request_in(&text), recorder.report())),
            }
        }

        let said =
            Said { is_within_turn: is_goal, ..self.said(role, texts.join("\n\n"), record, line) };
        if said.text.trim().is_empty() {
            recorder.disown(&said);
            if has_image && role == Role::User {
                recorder.report().skip(NO_TEXT, 1);
                recorder.pass_turn();
            }
            return Ok(());
        }
        self.last_reply = (role == Role::Assistant).then(|| said.text.clone());
        recorder.say(said)
    }

    fn tool_output(
        &mut self,
        record: &Record,
        line: u64,
        recorder: &mut Recorder,
    ) -> Result<Outcome, Error> {
        let Payload { call_id, output, .. } = record.payload;
        let Some(arguments) = self.questions.remove(call_id.word()) else {
            if recorder.is_resumed() && output.json().starts_with(r#""{\"answers\""#) {
                return Ok(Outcome::NeedsBeginning);
            }
            recorder.report().skip(TOOL_TRAFFIC, 1);
            return Ok(Outcome::Understood);
        };
        let place = self.said(Role::User, String::new(), record, line).place;
        let mut exchange = Exchange::of(call_id.word(), record.timestamp.time());
        codex_input::add_answers(&arguments, &json_in(output), &mut exchange);
        for said in exchange.said {
            recorder.say(Said { place, ..said })?;
        }
        Ok(Outcome::Understood)
    }

    /// What was typed after a command, where only an event has it.
    fn command_in(&mut self, event: &Payload) -> Option<String> {
        if event.kind.word() == "thread_goal_updated" && mem::take(&mut self.awaits_goal) {
            return Some(format!("/goal {}", event.goal.parse::<Value>()?["objective"].as_str()?));
        }
        let item = Some(event.item).filter(|item| {
            text::head(item.json(), ITEM_HEAD_BYTES).contains("\"EnteredReviewMode\"")
        })?;
        Some(format!("/review {}", item.parse::<Value>()?["target"]["instructions"].as_str()?))
    }

    /// Older versions log a summary as a reply, and then repeat it here.
    fn compacted(&mut self, summary: &str, recorder: &mut Recorder) {
        recorder.report().skip(COPIES, 1);
        let Some(reply) = self.last_reply.take() else { return };
        if summary == reply || (summary.starts_with(SUMMARY_OPENING) && summary.ends_with(&reply)) {
            recorder.disown_last();
        }
    }
}

impl Format for Codex {
    fn line(&mut self, text: &str, number: u64, recorder: &mut Recorder) -> Result<Outcome, Error> {
        let record: Record = match serde_json::from_str(text) {
            Ok(record) => record,
            Err(error) => return Ok(Outcome::of_failure(&error)),
        };
        let payload = &record.payload;
        match (record.kind.word(), payload.kind.word()) {
            // A fork repeats its original's.
            ("session_meta", _) if !recorder.is_open() => self.open(&record, recorder)?,
            ("response_item", "message") => self.message(&record, number, recorder)?,
            ("response_item", "function_call") if payload.name.word() == "request_user_input" => {
                self.last_reply = None;
                self.questions
                    .insert(payload.call_id.word().to_owned(), json_in(payload.arguments));
            }
            ("response_item", "function_call_output") => {
                self.last_reply = None;
                return self.tool_output(&record, number, recorder);
            }
            ("response_item", _) => recorder.report().skip(TOOL_TRAFFIC, 1),
            ("compacted", _) if recorder.is_resumed() && self.last_reply.is_none() => {
                return Ok(Outcome::NeedsBeginning);
            }
            ("event_msg", "thread_rolled_back") => {
                if recorder.is_resumed() {
                    return Ok(Outcome::NeedsBeginning);
                }
                recorder.roll_back(payload.num_turns.parse().unwrap_or(0));
            }
            ("event_msg", "thread_name_updated") => {
                if let Some(name) = payload.thread_name.text() {
                    recorder.set_title(name);
                }
            }
            ("event_msg", kind) => {
                self.last_reply.take_if(|_| kind == "task_complete");
                match self.command_in(payload) {
                    Some(command) => {
                        recorder.say(self.said(Role::User, command, &record, number))?
                    }
                    None => recorder.report().skip(OTHER_RECORDS, 1),
                }
            }
            ("compacted", _) => {
                self.compacted(&payload.message.text().unwrap_or_default(), recorder)
            }
            (
                "session_meta" | "turn_context" | "world_state" | "token_usage_record"
                | "retained_context",
                _,
            ) => recorder.report().skip(OTHER_RECORDS, 1),
            _ => return Ok(Outcome::Unknown),
        }
        Ok(Outcome::Understood)
    }
}

/// A call's arguments and its output are JSON within a string.
fn json_in(field: Lazy) -> Value {
    field.text().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}
