//! Gemini CLI's log, which is replayed: a later record may replace or drop earlier ones. An older
//! file is one object, like a first line that holds all of the messages.

use super::{
    format::{Format, Outcome},
    gemini_calls::Calls,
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
    mem,
    path::{Path, PathBuf},
};

const SUMMARY_OPENING: &str = "<state_snapshot>";
const MACHINE: MachineText = MachineText {
    tags: &["session_context", "hook_context", "state_snapshot"],
    openings: &[
        "This is the Gemini CLI. We are setting up",
        "I ran the following shell command",
        "System: Please continue",
        "System: Potential loop detected.",
        "[System: You ",
        "### [System Note:",
        "Background execution update:",
        "Here is the user's editor context as a JSON object.",
        "Here is a summary of changes in the user's editor context",
    ],
};
/// What the user types during a reply is wrapped in these.
const STEERING: (&str, &str) = ("User steering update:\n<user_input>", "</user_input>");
/// It puts these in the model's mouth.
const CANNED_REPLIES: [&str; 3] = [
    "Got it. Thanks for the additional context!",
    "Got it. Thanks for the context!",
    "[The previous response was interrupted before it completed.]",
];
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
    tool_calls: Lazy<'a>,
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

/// A record with an id. A rewind may name any.
#[derive(Default)]
struct Step {
    id: String,
    said: Option<Said>,
    /// What the user answered or decided in its calls.
    decided: Vec<Said>,
    /// It repeats a message that a compaction has kept.
    is_copy: bool,
}

#[derive(Default)]
pub(super) struct Gemini {
    path: PathBuf,
    origin: Origin,
    history: Vec<Step>,
    calls: Calls,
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

        let time = record.timestamp.time();
        let (mut said, mut is_copy) = (None, false);
        if let Some((role, text)) = talk_in(record, record.display_content, report) {
            let is_new_text = self.texts.insert(Digest::of(&text));
            is_copy = known.is_none() && self.is_repeating && !is_new_text;
            if is_copy {
                report.skip(COPIES, 1);
            } else {
                self.is_repeating = false;
                said = Some(Said { role, text, id: id.clone(), line, time, ..Said::default() });
            }
        }
        // A copy has what the model was sent, such as a command's whole prompt.
        if !record.display_content.json().is_empty() {
            let sent = talk_in(record, Lazy::default(), &mut Report::default());
            self.texts.extend(sent.map(|(_, text)| Digest::of(&text)));
        }

        let place = known.unwrap_or(self.history.len());
        if known.is_none() {
            self.places.extend(id.clone().map(|id| (id, place)));
            self.history.push(Step { id: id.unwrap_or_default(), is_copy, ..Step::default() });
        }
        let step = &mut self.history[place];
        step.said = said.or(step.said.take());
        step.decided.extend(self.calls.decided_in(record.tool_calls, record.content, time));
    }

    fn rewind_to(&mut self, id: &str) {
        let Some(&place) = self.places.get(id) else { return };
        let mut undone = self.history.split_off(place);
        for step in &undone {
            self.places.remove(&step.id);
        }

        // The copies stand for the last messages before them.
        let mut copies = undone.iter().filter(|step| step.is_copy).count();
        for step in self.history.iter_mut().rev() {
            if copies == 0 {
                break;
            }
            copies -= usize::from(step.said.is_some());
            undone.push(Step {
                said: step.said.take(),
                decided: mem::take(&mut step.decided),
                ..Step::default()
            });
        }
        self.rewound
            .extend(undone.into_iter().flat_map(Step::into_said).filter_map(|said| said.id));
    }

    /// It is written in a file beside the folder of chats.
    fn project(&self) -> Option<String> {
        let chats = self.path.ancestors().find(|folder| folder.ends_with("chats"))?;
        let root = files::read_text(&chats.with_file_name(".project_root"), PATH_BYTES).ok()??;
        Some(root.trim().to_owned())
    }
}

impl Step {
    fn into_said(self) -> impl Iterator<Item = Said> {
        self.said.into_iter().chain(self.decided)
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
        let mut origin = mem::take(&mut self.origin);
        if origin.id.is_empty() {
            origin.id = self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        origin.project = self.project();
        recorder.open(origin)?;

        let has_said = |id: &String| {
            self.places.get(id).is_some_and(|place| self.history[*place].said.is_some())
        };
        let mut rewound = mem::take(&mut self.rewound);
        rewound.retain(|id| !has_said(id));
        recorder.rewind(rewound);
        for step in self.history.drain(..) {
            if step.said.is_none() {
                recorder.disown(&Said { id: Some(step.id.clone()), ..Said::default() });
            }
            step.into_said().try_for_each(|said| recorder.say(said))?;
        }
        Ok(())
    }
}

/// `shown` is what the user saw of it, if that is not its content.
fn talk_in(record: &Record, shown: Lazy, report: &mut Report) -> Option<(Role, String)> {
    let (role, text) = match record.message_type.word() {
        "user" => {
            let mut parts = texts_in(record.content, report);
            // What was shown is what was typed, without the files that it names.
            if !shown.json().is_empty() {
                for part in parts.iter().filter(|part| part.starts_with("<hook_context>")) {
                    count_machine_text(part, report);
                }
                parts = texts_in(shown, report);
            }
            let own = parts.iter().take_while(|part| !part.starts_with(FILES_HEADING));
            let typed: Vec<_> =
                own.filter_map(|part| MACHINE.typed_in(without_steering(part), report)).collect();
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

fn without_steering(part: &str) -> &str {
    let inner = part.strip_prefix(STEERING.0).and_then(|rest| rest.rsplit_once(STEERING.1));
    inner.map_or(part, |(typed, _)| typed)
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
