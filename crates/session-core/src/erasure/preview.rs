//! What an erasure would take, named so that a person can say yes or no.

use super::{
    phrase::Phrase,
    report::{Erasure, Target},
};
use crate::{
    id::SessionId,
    message::{Role, Source},
    text,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt, str::FromStr};

const NAME_CHARS: usize = 60;
const MOST_NAMES: usize = 3;

/// From `preview_erasure`: what an erasure would take.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preview {
    pub erasure: Erasure,
    /// What goes: chats, memories and labels first, and then messages.
    pub found: Vec<Found>,
    /// How many more go than are listed.
    pub more: u64,
    /// What only repeats its words, and stays.
    pub repeats: Vec<Found>,
    /// Given back with the yes, it spares all that was written since.
    pub shown: Shown,
    /// What a client should remove from its own files first.
    pub typed: Typed,
}

/// One thing that goes, or that repeats what goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Found {
    pub kind: FoundKind,
    /// Where it is. For a whole session or one of its labels, the index is 0.
    pub source: Source,
    pub title: String,
    /// One line of its words.
    pub excerpt: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FoundKind {
    /// A chat, with this many messages.
    Chat(u64),
    /// A project, with its instructions.
    Project,
    /// One of a project's standing files.
    File,
    /// A session in which a delegate worked.
    Delegate,
    /// The memory with this id.
    Memory(String),
    /// A fact that a model noticed.
    Fact,
    /// A session's given title.
    Title,
    Tag,
    Folder,
    /// A message from this role.
    Message(Role),
    /// A reply's calls and reasoning, without its text.
    Calls,
    /// A typed line, an unsent message or an unfinished reply, among the client's own files.
    Input,
}

impl Found {
    /// What and where it is, such as `#4 of 1b9d6bcd “Trip”, user`.
    pub fn place(&self) -> String {
        let Source { session_id, index } = self.source;
        let session = format!("{} {}", session_id.short(), quoted(&self.title));
        match &self.kind {
            FoundKind::Chat(count) => {
                format!("the chat {session}, with {}", counted(*count, "message", "messages"))
            }
            FoundKind::Project => format!("the project {}", quoted(&self.title)),
            FoundKind::File => format!("the project's file {}", quoted(&self.title)),
            FoundKind::Delegate => format!("the delegate's session {session}"),
            FoundKind::Memory(id) => format!("the memory {id}"),
            FoundKind::Fact => "a noticed fact".to_owned(),
            FoundKind::Title => format!("the title of {}", session_id.short()),
            FoundKind::Tag => format!("a tag of {session}"),
            FoundKind::Folder => format!("the folder of {session}"),
            FoundKind::Message(role) => format!("#{index} of {session}, {}", role.as_str()),
            FoundKind::Calls => format!("#{index} of {session}, calls and reasoning"),
            FoundKind::Input => "the input history, or text that is not stored yet".to_owned(),
        }
    }

    /// What erases it, if it is one of a preview's repeats.
    pub fn target(&self) -> Target {
        match &self.kind {
            FoundKind::Memory(id) => Target::Memory(id.clone()),
            FoundKind::Title => Target::Title(self.source.session_id),
            _ => Target::Message(self.source.clone()),
        }
    }
}

impl Preview {
    /// What goes in one phrase, such as `the chat “Trip” and the memory “Likes Oslo”`.
    pub fn summary(&self) -> String {
        let named = |is_wanted: fn(&FoundKind) -> bool, name: fn(&Found) -> &str| {
            let mut names = Vec::new();
            for found in self.found.iter().filter(|found| is_wanted(&found.kind)) {
                let name = quoted(name(found));
                if !names.contains(&name) {
                    names.push(name);
                }
            }
            names
        };
        let of_messages =
            |kind: &FoundKind| matches!(kind, FoundKind::Message(_) | FoundKind::Calls);
        let messages = counted(self.erasure.messages, "message", "messages") + " of";
        let groups = [
            (
                "the project",
                "the projects",
                named(|kind| *kind == FoundKind::Project, |one| &one.title),
            ),
            (
                "the chat",
                "the chats",
                named(|kind| matches!(kind, FoundKind::Chat(_)), |one| &one.title),
            ),
            ("the file", "the files", named(|kind| *kind == FoundKind::File, |one| &one.title)),
            (&messages, &messages, named(of_messages, |one| &one.title)),
            (
                "the memory",
                "the memories",
                named(|kind| matches!(kind, FoundKind::Memory(_)), |one| &one.excerpt),
            ),
            (
                "the noticed fact",
                "the noticed facts",
                named(|kind| *kind == FoundKind::Fact, |one| &one.excerpt),
            ),
            (
                "the delegated task",
                "the delegated tasks",
                named(|kind| *kind == FoundKind::Delegate, |one| &one.title),
            ),
            (
                "the title",
                "the titles",
                named(|kind| *kind == FoundKind::Title, |one| &one.excerpt),
            ),
            ("the tag", "the tags", named(|kind| *kind == FoundKind::Tag, |one| &one.excerpt)),
            (
                "the folder label",
                "the folder labels",
                named(|kind| *kind == FoundKind::Folder, |one| &one.excerpt),
            ),
            ("the line", "the lines", named(|kind| *kind == FoundKind::Input, |one| &one.excerpt)),
        ];

        let mut parts = Vec::new();
        for (one, many, mut names) in groups.into_iter().filter(|(_, _, names)| !names.is_empty()) {
            let noun = if names.len() == 1 { one } else { many };
            if names.len() > MOST_NAMES {
                names.truncate(MOST_NAMES);
                names.push("others".to_owned());
            }
            parts.push(format!("{noun} {}", listed(&names)));
        }
        listed(&parts)
    }
}

fn quoted(name: &str) -> String {
    format!("“{}”", text::one_line(if name.is_empty() { "Untitled" } else { name }, NAME_CHARS))
}

fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn listed(parts: &[String]) -> String {
    match parts.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, rest)) => format!("{} and {last}", rest.join(", ")),
        None => "nothing".to_owned(),
    }
}

/// The sessions that a preview touched, each with its length then. As text it is `ID:LENGTH,…`, or
/// `none`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
pub struct Shown(pub BTreeMap<SessionId, u64>);

impl Shown {
    /// How many of the session's messages the preview may have taken.
    pub fn length_of(&self, id: SessionId) -> u64 {
        self.0.get(&id).copied().unwrap_or(0)
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = Vec::from_iter(self.0.iter().map(|(id, length)| format!("{id}:{length}")));
        f.write_str(&if parts.is_empty() { "none".to_owned() } else { parts.join(",") })
    }
}

impl FromStr for Shown {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |part: &str| {
            let (id, length) = part.split_once(':')?;
            Some((id.parse().ok()?, length.parse().ok()?))
        };
        let parts = text.split(',').filter(|_| text != "none");
        let lengths = parts.map(read).collect::<Option<_>>();
        lengths.map(Self).ok_or("\"shown\" must be as preview_erasure gave it")
    }
}

impl From<Shown> for String {
    fn from(shown: Shown) -> Self {
        shown.to_string()
    }
}

impl TryFrom<String> for Shown {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// What the user typed of all that an erasure takes. Their input history holds it too.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Typed {
    /// Whatever holds this goes, however short it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phrase: Option<Phrase>,
    /// Whole messages, notes, memories and titles, in lower case.
    pub texts: Vec<String>,
    pub sessions: Vec<SessionId>,
}

impl Typed {
    /// For the erasure of a [`Target::Text`].
    pub fn of_phrase(text: &str) -> Self {
        Self { phrase: Some(Phrase::new(text)), ..Self::default() }
    }
}
