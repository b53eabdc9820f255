//! Claude Code's log: a record on each line, of which few are talk.

use super::{
    answers::Exchange,
    chain::{Chain, Kind},
    claude_input::{self, Block, MACHINE},
    format::{Format, Outcome},
    recorder::{Origin, Recorder},
    session::Said,
    stored::Digest,
    talk::{Lazy, count_machine_text},
};
use crate::{
    error::Error,
    report::{MACHINE_TEXT, NO_TEXT, OTHER_RECORDS, TOOL_TRAFFIC},
};
use serde::Deserialize;
use session_core::{Role, SessionId};
use std::{collections::HashSet, path::Path};

/// How the types of the records begin that hold no talk.
const STATE_RECORDS: [&str; 14] = [
    "agent-name",
    "call-started",
    "declined-call",
    "system",
    "file-history",
    "queue-operation",
    "last-prompt",
    "mode",
    "permission-mode",
    "progress",
    "api-request",
    "tools-used",
    "cost-state",
    "atis-latch",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record<'a> {
    #[serde(borrow, rename = "type")]
    kind: Lazy<'a>,
    uuid: Lazy<'a>,
    parent_uuid: Lazy<'a>,
    logical_parent_uuid: Lazy<'a>,
    subtype: Lazy<'a>,
    /// Of a command that the program carries out by itself.
    content: Lazy<'a>,
    /// On the record that marks a rewind.
    explicit: Lazy<'a>,
    /// The versions that write it also mark their rewinds.
    turn_position: Lazy<'a>,
    tool_use_result: Lazy<'a>,
    /// On the prompt that it writes to carry out a plan in a new session.
    plan_content: Lazy<'a>,
    session_id: Lazy<'a>,
    agent_id: Lazy<'a>,
    timestamp: Lazy<'a>,
    cwd: Lazy<'a>,
    is_sidechain: Lazy<'a>,
    is_meta: Lazy<'a>,
    is_compact_summary: Lazy<'a>,
    is_api_error_message: Lazy<'a>,
    prompt_source: Lazy<'a>,
    message: Option<Body<'a>>,
    attachment: Option<Attachment<'a>>,
    custom_title: Lazy<'a>,
    ai_title: Lazy<'a>,
    summary: Lazy<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body<'a> {
    #[serde(borrow)]
    id: Lazy<'a>,
    model: Lazy<'a>,
    content: Lazy<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attachment<'a> {
    #[serde(borrow, rename = "type")]
    kind: Lazy<'a>,
    prompt: Lazy<'a>,
}

/// Of two titles, the greater kind counts.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum TitleKind {
    #[default]
    Summary,
    Written,
    Chosen,
}

pub(super) struct ClaudeCode {
    file_stem: String,
    is_subagent: bool,
    title_kind: TitleKind,
    /// The id of the reply that the last message is of.
    reply: Option<String>,
    chain: Chain,
    /// The ids of the calls that put questions to the user.
    questions: HashSet<String>,
}

impl ClaudeCode {
    pub fn new(path: &Path, last_record: Option<Digest>) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let file_stem = name.split('.').next().unwrap_or_default().to_owned();
        let is_subagent = file_stem.starts_with("agent-")
            || path.parent().is_some_and(|folder| folder.ends_with("subagents"));
        Self {
            file_stem,
            is_subagent,
            title_kind: TitleKind::default(),
            reply: None,
            chain: Chain::after(last_record),
            questions: HashSet::new(),
        }
    }

    fn open(&mut self, record: &Record, recorder: &mut Recorder) -> Result<(), Error> {
        let session = record.session_id.text();
        let mut origin = Origin { project: record.cwd.text(), ..Origin::default() };
        if self.is_subagent {
            let agent = record.agent_id.text().unwrap_or_else(|| self.file_stem.clone());
            origin.id = format!("{}/{agent}", session.as_deref().unwrap_or_default());
            origin.parent = session;
        } else if self.file_stem.parse::<SessionId>().is_ok() {
            // The records that a fork has copied may still name its original.
            origin.id.clone_from(&self.file_stem);
        } else {
            origin.id = session.unwrap_or_else(|| self.file_stem.clone());
        }
        recorder.open(origin)
    }

    fn title(
        &mut self,
        kind: TitleKind,
        title: Lazy,
        record: &Record,
        recorder: &mut Recorder,
    ) -> Result<(), Error> {
        let Some(title) = title.text().filter(|_| kind >= self.title_kind) else { return Ok(()) };
        self.title_kind = kind;
        recorder.set_title(title);
        // It may be all that the log has gained.
        if recorder.is_resumed() && !recorder.is_open() && !self.is_subagent {
            self.open(record, recorder)?;
        }
        Ok(())
    }

    /// Says whether this reading has seen enough to know what the record follows.
    fn link(&mut self, record: &Record, is_resumed: bool) -> bool {
        let uuid = record.uuid.word();
        if uuid.is_empty() || (record.is_sidechain.is_true() && !self.is_subagent) {
            return true;
        }
        let content = record.message.as_ref().map_or("", |body| body.content.json());
        let is_result = || content.starts_with('[') && content.contains("\"tool_use_id\"");
        let kind = match (record.kind.word(), record.subtype.word()) {
            ("assistant" | "progress", _) | ("system", "compact_boundary") => Kind::Step,
            ("user", _) if is_result() || record.is_compact_summary.is_true() => Kind::Step,
            ("user", _) | ("system", "local_command") => Kind::Input,
            _ => Kind::Other,
        };
        let parents = [record.parent_uuid.word(), record.logical_parent_uuid.word()];
        let parent = parents.into_iter().find(|uuid| !uuid.is_empty());
        let follows_last =
            parent.is_none_or(|parent| Some(Digest::of(parent)) == self.chain.last_record);

        self.chain.has_marks |= !record.turn_position.json().is_empty();
        self.chain.add(uuid, parent, kind);
        !is_resumed || kind != Kind::Input || follows_last
    }

    fn talk(
        &mut self,
        role: Role,
        content: Lazy,
        record: &Record,
        line: u64,
        recorder: &mut Recorder,
    ) -> Result<Outcome, Error> {
        if !recorder.is_open() {
            self.open(record, recorder)?;
        }
        let is_machine = record.is_meta.is_true()
            || record.is_compact_summary.is_true()
            || record.is_api_error_message.is_true()
            || record.prompt_source.word() == "system"
            || record.message.as_ref().is_some_and(|body| body.model.word() == "<synthetic>");
        if is_machine {
            count_machine_text(content.json(), recorder.report());
            return Ok(Outcome::Understood);
        }
        if record.is_sidechain.is_true() && !self.is_subagent {
            recorder.report().skip(MACHINE_TEXT, 1);
            return Ok(Outcome::Understood);
        }

        let time = || record.timestamp.time();
        let mut texts = Vec::from_iter(content.text());
        for block in content.parse::<Vec<Block>>().unwrap_or_default() {
            match (block.kind.word(), block.name.word()) {
                ("text", _) => texts.extend(block.text.text()),
                ("image" | "document", _) => recorder.report().skip(NO_TEXT, 1),
                ("tool_use", "ExitPlanMode") => texts.extend(block.plan()),
                ("tool_use", "AskUserQuestion") => self.questions.extend(block.id.text()),
                ("tool_result", _) if self.questions.is_empty() && !block.may_be_the_users() => {
                    recorder.report().skip(TOOL_TRAFFIC, 1)
                }
                ("tool_result", _) => {
                    let is_answer = self.questions.remove(block.tool_use_id.word());
                    if recorder.is_resumed() && !is_answer && block.looks_like_answers() {
                        return Ok(Outcome::NeedsBeginning);
                    }
                    let call = block.tool_use_id.text().or(record.uuid.text()).unwrap_or_default();
                    let mut exchange = Exchange::of(&call, time());
                    if is_answer {
                        block.add_answers(record.tool_use_result, &mut exchange);
                    }
                    block.add_decision(record.tool_use_result, &mut exchange, recorder.report());
                    recorder.report().skip(TOOL_TRAFFIC, usize::from(exchange.said.is_empty()));
                    self.say_all(exchange, recorder)?;
                }
                _ => recorder.report().skip(TOOL_TRAFFIC, 1),
            }
        }

        if let Some(plan) = record.plan_content.text() {
            let mut exchange = Exchange::of(record.uuid.word(), time());
            claude_input::add_plan(&plan, &texts.concat(), &mut exchange);
            self.say_all(exchange, recorder)?;
            texts.clear();
        } else if role == Role::User {
            let report = recorder.report();
            let typed = |text: &String| {
                claude_input::command_in(text).or_else(|| MACHINE.typed_in(text, report))
            };
            texts = texts.iter().filter_map(typed).collect();
        }
        let text = texts.join("\n\n");
        let is_blank = text.trim().is_empty();
        if is_blank && !recorder.has_archived() {
            return Ok(Outcome::Understood);
        }
        let mut said =
            Said { role, text, id: record.uuid.text(), line, time: time(), ..Said::default() };
        if is_blank {
            recorder.disown(&said);
            return Ok(Outcome::Understood);
        }

        let body = record.message.as_ref().filter(|_| role == Role::Assistant);
        let reply = body.and_then(|body| body.id.text());
        said.continues = reply.is_some() && reply == self.reply;
        self.reply = reply;
        self.chain.note(said.id.clone());
        recorder.say(said)?;
        Ok(Outcome::Understood)
    }

    fn say_all(&mut self, exchange: Exchange, recorder: &mut Recorder) -> Result<(), Error> {
        for said in exchange.said {
            self.reply = None;
            self.chain.note(said.id.clone());
            recorder.say(said)?;
        }
        Ok(())
    }
}

impl Format for ClaudeCode {
    fn line(&mut self, text: &str, number: u64, recorder: &mut Recorder) -> Result<Outcome, Error> {
        let record: Record = match serde_json::from_str(text) {
            Ok(record) => record,
            Err(error) => return Ok(Outcome::of_failure(&error)),
        };
        if !self.link(&record, recorder.is_resumed()) {
            return Ok(Outcome::NeedsBeginning);
        }
        match (record.kind.word(), &record.message, &record.attachment) {
            ("user", Some(body), _) => {
                return self.talk(Role::User, body.content, &record, number, recorder);
            }
            ("assistant", Some(body), _) => {
                return self.talk(Role::Assistant, body.content, &record, number, recorder);
            }
            ("system", ..)
                if record
                    .content
                    .text()
                    .is_some_and(|text| claude_input::command_in(&text).is_some()) =>
            {
                return self.talk(Role::User, record.content, &record, number, recorder);
            }
            ("attachment", _, Some(attachment)) => match attachment.kind.word() {
                "queued_command" => {
                    return self.talk(Role::User, attachment.prompt, &record, number, recorder);
                }
                kind if kind.starts_with("hook") => count_machine_text(text, recorder.report()),
                _ => recorder.report().skip(MACHINE_TEXT, 1),
            },
            ("last-prompt", ..) if record.explicit.is_true() => {
                if recorder.is_resumed() {
                    return Ok(Outcome::NeedsBeginning);
                }
                recorder.rewind(self.chain.marked_rewind());
            }
            ("custom-title", ..) => {
                self.title(TitleKind::Chosen, record.custom_title, &record, recorder)?
            }
            ("ai-title", ..) => {
                self.title(TitleKind::Written, record.ai_title, &record, recorder)?
            }
            ("summary", ..) => self.title(TitleKind::Summary, record.summary, &record, recorder)?,
            (kind, ..) if STATE_RECORDS.iter().any(|start| kind.starts_with(start)) => {
                recorder.report().skip(OTHER_RECORDS, 1);
            }
            _ => return Ok(Outcome::Unknown),
        }
        Ok(Outcome::Understood)
    }

    fn end(&mut self, recorder: &mut Recorder) -> Result<(), Error> {
        let (undone, alive) = self.chain.unmarked_rewinds();
        if !undone.is_empty() {
            recorder.rewind_keeping(undone)?;
        }
        if !alive.is_empty() {
            recorder.revive(&alive)?;
        }
        Ok(())
    }

    fn last_record(&self) -> Option<Digest> {
        self.chain.last_record
    }
}
