//! Gemini CLI's log, which is replayed: a later record may replace or drop earlier ones. An older
//! file is one object, like a first line that holds all of the messages.

use super::{
    format::{Format, Outcome},
    recorder::{Origin, Recorder},
    session::Said,
    stored::Digest,
    talk::{Lazy, MachineText, count_machine_text},
};
use crate::{
    error::Error,
    report::{COPIES, MACHINE_TEXT, OTHER_RECORDS, Report, TOOL_TRAFFIC},
};
use chatbot_env::files;
use serde::Deserialize;
use session_core::{Role, limits::PATH_BYTES};
use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

const SUMMARY_OPENING: &str = "<state_snapshot>";
const MACHINE: MachineText = MachineText {
    tags: &["session_context", "hook_context", "state_snapshot"],
    openings: &["This is the Gemini CLI. We are setting up", "System: Please continue"],
};
/// It puts these in the model's mouth.
const CANNED_REPLIES: [&str; 2] =
    ["Got it. Thanks for the additional context!", "Got it. Thanks for the context!"];
/// The files that a prompt names follow this, in the same message.
const FILES_HEADING: &str = "\n--- Content from referenced files ---";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record<'a> {
    #[serde(borrow, rename = "type")]
    message_type: Lazy<'a>,
    id: Lazy<'a>,
    timestamp: Lazy<'a>,
    content: Lazy<'a>,
    display_content: Lazy<'a>,
    session_id: Lazy<'a>,
    start_time: Lazy<'a>,
    kind: Lazy<'a>,
    summary: Lazy<'a>,
    messages: Lazy<'a>,
    #[serde(rename = "$set")]
    set: Lazy<'a>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Lazy<'a>,
    /// It masks tool output and drops what was compacted, neither of which concerns an archive.
    #[serde(rename = "$patch")]
    patch: Lazy<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part<'a> {
    #[serde(borrow)]
    text: Lazy<'a>,
    thought: Lazy<'a>,
}

#[derive(Default)]
pub(super) struct Gemini {
    path: PathBuf,
    origin: Origin,
    /// Every record with an id, since a rewind may name any. Those that are no talk have no `Said`.
    history: Vec<(String, Option<Said>)>,
    places: HashMap<String, usize>,
    texts: HashSet<Digest>,
    rewound: Vec<String>,
    /// After compaction, the turns that it kept are written again under new ids.
    is_repeating: bool,
}

impl Gemini {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    fn header(&mut self, header: &Record, recorder: &mut Recorder) {
        if self.origin.id.is_empty() {
            self.origin.id = header.session_id.text().unwrap_or_default();
            self.origin.started = header.start_time.time();
        }
        if header.kind.word() == "subagent" {
            let folder = self.path.parent().and_then(Path::file_name).unwrap_or_default();
            self.origin.parent = Some(folder.to_string_lossy().into_owned());
        }
        if let Some(summary) = header.summary.text() {
            recorder.set_title(summary);
        }

        // A new list follows compaction. What it lacks was still said, and stays.
        let messages: Vec<Lazy> = header.messages.parse().unwrap_or_default();
        let replaces_history = !self.history.is_empty();
        for message in messages {
            self.is_repeating = replaces_history;
            match message.parse() {
                Some(record) => self.message(&record, recorder.report()),
                None => recorder.report().skip(OTHER_RECORDS, 1),
            }
            self.is_repeating = false;
        }
    }

    fn message(&mut self, record: &Record, report: &mut Report) {
        let line = self.history.len() as u64;
        let id = record.id.text();
        let known = id.as_ref().and_then(|id| self.places.get(id)).copied();
        self.is_repeating |= record.content.json().contains(SUMMARY_OPENING);

        let mut said = None;
        if let Some((role, text)) = talk_in(record, report) {
            let is_new_text = self.texts.insert(Digest::of(&text));
            if known.is_none() && self.is_repeating && !is_new_text {
                report.skip(COPIES, 1);
            } else {
                self.is_repeating = false;
                let time = record.timestamp.time();
                said = Some(Said { role, text, id: id.clone(), line, time, continues: false });
            }
        }

        match known {
            Some(place) if said.is_some() => self.history[place].1 = said,
            Some(_) => {}
            None => {
                let id = id.unwrap_or_default();
                self.places.extend((!id.is_empty()).then(|| (id.clone(), self.history.len())));
                self.history.push((id, said));
            }
        }
    }

    fn rewind_to(&mut self, id: &str) {
        let Some(&place) = self.places.get(id) else { return };
        for (id, said) in self.history.split_off(place) {
            self.places.remove(&id);
            self.rewound.extend(said.and_then(|said| said.id));
        }
    }

    /// It is written in a file beside the folder of chats.
    fn project(&self) -> Option<String> {
        let chats = self.path.ancestors().find(|folder| folder.ends_with("chats"))?;
        let root = files::read_text(&chats.with_file_name(".project_root"), PATH_BYTES).ok()??;
        Some(root.trim().to_owned())
    }
}

impl Format for Gemini {
    fn line(&mut self, text: &str, _: u64, recorder: &mut Recorder) -> Result<Outcome, Error> {
        let record: Record = match serde_json::from_str(text) {
            Ok(record) => record,
            Err(error) => return Ok(Outcome::of_failure(&error)),
        };
        if let Some(id) = record.rewind_to.text() {
            self.rewind_to(&id);
        } else if let Some(changes) = record.set.parse() {
            self.header(&changes, recorder);
        } else if !record.message_type.word().is_empty() && !record.id.word().is_empty() {
            self.message(&record, recorder.report());
        } else if !record.session_id.word().is_empty() {
            self.header(&record, recorder);
        } else if record.patch.json().is_empty() {
            return Ok(Outcome::Unknown);
        } else {
            self.is_repeating = false;
        }
        Ok(Outcome::Understood)
    }

    fn end(&mut self, recorder: &mut Recorder) -> Result<(), Error> {
        if self.history.is_empty() && self.rewound.is_empty() {
            return Ok(());
        }
        let mut origin = std::mem::take(&mut self.origin);
        if origin.id.is_empty() {
            origin.id = self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        origin.project = self.project();
        recorder.open(origin)?;

        self.rewound.retain(|id| !self.places.contains_key(id));
        recorder.rewind(std::mem::take(&mut self.rewound));
        for said in self.history.drain(..).filter_map(|(_, said)| said) {
            recorder.say(said)?;
        }
        Ok(())
    }
}

fn talk_in(record: &Record, report: &mut Report) -> Option<(Role, String)> {
    let (role, text) = match record.message_type.word() {
        "user" => {
            let mut parts = texts_in(record.content, report);
            // What was shown is what was typed, without the files that it names.
            if !record.display_content.json().is_empty() {
                for part in parts.iter().filter(|part| part.starts_with("<hook_context>")) {
                    count_machine_text(part, report);
                }
                parts = texts_in(record.display_content, report);
            }
            let own = parts.iter().take_while(|part| !part.starts_with(FILES_HEADING));
            let typed: Vec<_> = own.filter_map(|part| MACHINE.typed_in(part, report)).collect();
            (Role::User, typed.join("\n\n"))
        }
        "gemini" => (Role::Assistant, texts_in(record.content, report).concat()),
        _ => {
            report.skip(MACHINE_TEXT, 1);
            return None;
        }
    };
    if CANNED_REPLIES.contains(&text.as_str()) {
        report.skip(MACHINE_TEXT, 1);
        return None;
    }
    (!text.trim().is_empty()).then_some((role, text))
}

/// The content is a text, a part, or a list of either.
fn texts_in(content: Lazy, report: &mut Report) -> Vec<String> {
    let mut texts = Vec::new();
    for item in content.parse().unwrap_or_else(|| vec![content]) {
        match item.parse::<Part>() {
            Some(part) if part.thought.is_true() || part.text.json().is_empty() => {
                report.skip(TOOL_TRAFFIC, 1)
            }
            Some(part) => texts.extend(part.text.text()),
            None => texts.extend(item.text()),
        }
    }
    texts
}
