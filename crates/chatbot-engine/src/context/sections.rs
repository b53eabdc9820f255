//! The system message: what `templates/system.txt` is filled with, each section within its budget.

use super::{
    budget::Budget, later_instructions::LaterInstruction, origin::Origin, rounds::as_text, tokens,
};
use crate::notice::Notice;
use askama::Template;
use jiff::civil::Date;
use serde_json::Value;
use session_core::{Advice, Attachment, Entry, wire::Context};
use std::borrow::Cow;

/// For the dash and the line break before a note.
const NOTE_OVERHEAD_TOKENS: usize = 2;
const SERVER_INSTRUCTIONS_TOKENS: usize = 8_000;
const INSTRUCTIONS_CUT: &str = "the MCP servers' instructions pass their share of the window, \
    and are cut; choose fewer servers with an agent";
const OWN_INSTRUCTIONS_CUT: &str =
    "the instructions take more than half of the window, and are cut";
const NOTES_LEFT_OUT: &str =
    "the system notes pass their share of the window, so only the newest are sent";

/// All that sections are written from.
pub struct SectionInputs<'a> {
    pub view: &'a Context,
    /// The agent's own.
    pub instructions: Option<&'a str>,
    /// Those of the program that holds the chat.
    pub program_instructions: Option<&'a str>,
    pub later_instructions: &'a [LaterInstruction],
    /// If the messages end in a reply, the user's last is still to be answered.
    pub needs_question: bool,
    pub project: ProjectSection<'a>,
    /// On a shared server, the name of the token whose holder asks.
    pub asker: Option<&'a str>,
    /// Each tool server's name, and what it says about its tools.
    pub server_instructions: Vec<(String, String)>,
    /// What the reply must fit.
    pub schema: Option<&'a Value>,
    pub today: Date,
    /// The user's memories.
    pub about_user: &'a str,
}

/// What a chat has from its project.
#[derive(Default)]
pub struct ProjectSection<'a> {
    pub instructions: Vec<&'a str>,
    /// They were chosen to fit.
    pub files: Vec<&'a Attachment>,
    pub larger_files: Vec<&'a str>,
}

#[derive(Template)]
#[template(path = "system.txt")]
struct Sections<'a> {
    instructions: Option<String>,
    files: String,
    larger_files: String,
    asker: Option<&'a str>,
    today: Date,
    schema: Option<String>,
    servers: Vec<(&'a str, String)>,
    about_user: &'a str,
    notes: Vec<Cow<'a, str>>,
    summary: Option<Cow<'a, str>>,
}

pub struct SystemMessage {
    pub text: String,
    /// The least trusted among its sections.
    pub origin: Origin,
    /// What there was no room for.
    pub warnings: Vec<Notice>,
}

pub fn system_message(inputs: &SectionInputs<'_>, budget: Budget) -> SystemMessage {
    let mut warnings = Vec::new();
    let summary = inputs.view.summary.as_ref().map(|entry| &entry.message);
    let schema_room = budget.request / 4;
    let sections = Sections {
        instructions: instructions(inputs, budget.request / 2, &mut warnings),
        files: inputs.project.files.iter().map(|file| as_text(file)).collect(),
        larger_files: tokens::cut(&inputs.project.larger_files.join(", "), budget.request / 20)
            .into_owned(),
        asker: inputs.asker,
        today: inputs.today,
        schema: inputs.schema.map(|json| tokens::cut(&json.to_string(), schema_room).into_owned()),
        servers: server_instructions(inputs, budget.request / 8, &mut warnings),
        // Recall has kept it to its own budget.
        about_user: inputs.about_user.trim_end(),
        notes: newest_notes(&inputs.view.notes, budget.request / 4),
        summary: summary.map(|summary| tokens::cut(&summary.content, summary_budget(budget))),
    };
    if sections.notes.len() < inputs.view.notes.len() {
        warnings.push(Notice::new(NOTES_LEFT_OUT, Advice::DropNotes));
    }

    let origin = if sections.servers.is_empty() && sections.files.is_empty() {
        summary.map_or(Origin::Conversation, Origin::of_message)
    } else {
        Origin::Outside
    };
    SystemMessage { text: sections.to_string(), origin, warnings }
}

pub fn summary_budget(budget: Budget) -> usize {
    (budget.request / 6).min(2_000)
}

fn instructions(
    inputs: &SectionInputs<'_>,
    room: usize,
    warnings: &mut Vec<Notice>,
) -> Option<String> {
    let mut parts = Vec::from_iter(inputs.instructions);
    parts.extend(&inputs.project.instructions);
    parts.extend(inputs.program_instructions);
    let whole = parts.join("\n\n");
    if tokens::of_text(&whole) > room {
        warnings.push(Notice::new(OWN_INSTRUCTIONS_CUT, Advice::SetWindow));
    }
    (!parts.is_empty()).then(|| tokens::cut(&whole, room).into_owned())
}

/// Every line is marked, so that none can pass for ours.
fn server_instructions<'a>(
    inputs: &'a SectionInputs<'_>,
    room: usize,
    warnings: &mut Vec<Notice>,
) -> Vec<(&'a str, String)> {
    let share = room.min(SERVER_INSTRUCTIONS_TOKENS) / inputs.server_instructions.len().max(1);
    let mut servers = Vec::new();
    for (server, instructions) in &inputs.server_instructions {
        let marked = instructions.trim().replace('\r', "").replace('\n', "\n> ");
        if tokens::of_text(&marked) > share {
            warnings.push(INSTRUCTIONS_CUT.into());
        }
        servers.push((server.as_str(), tokens::cut(&marked, share).into_owned()));
    }
    servers
}

/// The newest notes that fit, oldest first. The newest of all is cut if it must be.
fn newest_notes(notes: &[Entry], room: usize) -> Vec<Cow<'_, str>> {
    let Some((newest, older)) = notes.split_last() else { return Vec::new() };

    let newest = &newest.message.content;
    let mut taken = tokens::of_text(newest) + NOTE_OVERHEAD_TOKENS;
    let mut kept = vec![tokens::cut(newest, room.saturating_sub(NOTE_OVERHEAD_TOKENS))];
    for note in older.iter().rev() {
        taken += tokens::of_text(&note.message.content) + NOTE_OVERHEAD_TOKENS;
        if taken > room {
            break;
        }
        kept.push(note.message.content.as_str().into());
    }
    kept.reverse();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn written(notes: &[&str], summary: Value, request: usize) -> SystemMessage {
        let note = |text| json!({"index": 0, "role": "system", "content": text});
        let time = "2026-03-01T00:00:00Z";
        let id = session_core::SessionId::random();
        let view = json!({
            "session": {"sessionId": id, "title": "", "createdAt": time, "updatedAt": time},
            "notes": notes.iter().map(note).collect::<Vec<_>>(),
            "summary": summary,
            "revision": "", "messages": [], "start": 0, "summarised": 0,
        });
        let view = serde_json::from_value(view).unwrap();
        let today = jiff::civil::date(2026, 3, 1);
        let inputs = SectionInputs {
            project: ProjectSection::default(),
            asker: None,
            program_instructions: None,
            later_instructions: &[],
            needs_question: true,
            view: &view,
            instructions: Some("Be kind."),
            server_instructions: Vec::new(),
            schema: None,
            today,
            about_user: "",
        };
        system_message(&inputs, Budget { request, usual: request, sees_one_tool: false })
    }

    #[test]
    fn a_summary_of_outside_text_makes_the_whole_outside_text() {
        let summary = json!({"index": 9, "role": "system", "content": "A page.", "outside": true});
        assert_eq!(written(&["Tea."], Value::Null, 1_000).origin, Origin::Conversation);
        assert_eq!(written(&["Tea."], summary, 1_000).origin, Origin::Outside);
    }

    #[test]
    fn the_oldest_notes_give_way_with_a_warning() {
        let long = "word ".repeat(100);
        let message = written(&["First.", &long, "Third.", "Last."], Value::Null, 400);
        assert!(message.text.ends_with("conversation:\n- Third.\n- Last."), "{}", message.text);
        assert_eq!(message.warnings, [Notice::new(NOTES_LEFT_OUT, Advice::DropNotes)]);
    }
}
