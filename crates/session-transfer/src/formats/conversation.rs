//! What it takes to make a session of a conversation, in any format.

use crate::error::Error;
use jiff::Timestamp;
use session_core::{
    Message, Role, SessionId,
    conversation::Conversation,
    limits::PROJECT_NAME_CHARS,
    project::{ProjectId, ProjectName},
    text,
};
use std::{collections::HashSet, path::Path};

const SHOWN_ID_BYTES: usize = 12;

/// Where a conversation comes from.
#[derive(Clone, Copy)]
pub(crate) struct SourceFile<'a> {
    pub path: &'a Path,
    pub modified: Timestamp,
}

/// Why one element of a file was not loaded.
pub(super) enum ElementError {
    /// The rest of the file is still read.
    InvalidJson(String),
    Fatal(Error),
}

impl From<Error> for ElementError {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<serde_json::Error> for ElementError {
    fn from(error: serde_json::Error) -> Self {
        Self::InvalidJson(text::one_line(&error.to_string(), 200))
    }
}

/// What a conversation says of itself.
#[derive(Default)]
pub(super) struct Details {
    pub title: Option<String>,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
}

impl Details {
    /// Dates that the conversation lacks come from its messages, and then from `fallback`.
    pub fn into_conversation(
        self,
        id: SessionId,
        messages: Vec<Message>,
        fallback: Timestamp,
    ) -> Conversation {
        let created_at = self.created_at.or_else(|| times(&messages).min());
        let created_at = created_at.or(self.updated_at).unwrap_or(fallback);

        let updated_at = self.updated_at.or_else(|| times(&messages).max());
        let updated_at = updated_at.unwrap_or(created_at);

        Conversation {
            title: self.title,
            updated_at,
            messages,
            ..Conversation::new(id, created_at)
        }
    }
}

fn times(messages: &[Message]) -> impl Iterator<Item = Timestamp> {
    messages.iter().filter_map(Message::time)
}

pub(super) fn new_message(
    role: Role,
    content: String,
    id: Option<&str>,
    time: Option<Timestamp>,
) -> Message {
    let mut message = Message::bare(role, content);
    message.id = id.map(str::to_owned);
    message.created_at = time.map(|time| time.to_string());
    message
}

/// Stands for a message that was only some files, so that the reply to it makes sense.
pub(super) fn placeholder(kind: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let lines = names.into_iter().map(|name| match name.as_ref() {
        "" => format!("[{kind}]"),
        name => format!("[{kind}: {name}]"),
    });
    Vec::from_iter(lines).join("\n")
}

/// Knows other products' names for the roles too.
pub(super) fn parse_role(name: &str) -> Option<Role> {
    match name.trim().to_lowercase().as_str() {
        "human" => Some(Role::User),
        "model" | "ai" => Some(Role::Assistant),
        "developer" => Some(Role::System),
        "function" => Some(Role::Tool),
        other => Role::named(other),
    }
}

/// The keys from the root down to `leaf`. A loop in the links ends the walk.
pub(super) fn branch<'a>(
    leaf: &'a str,
    parent_of: impl Fn(&str) -> Option<&'a str>,
) -> Vec<&'a str> {
    let mut keys = Vec::new();
    let mut seen = HashSet::new();

    let mut next = Some(leaf);
    while let Some(key) = next
        && seen.insert(key)
    {
        keys.push(key);
        next = parent_of(key);
    }

    keys.reverse();
    keys
}

/// The project that the program `source` knows as `own_id`.
pub(super) fn project_of(source: &str, own_id: &str) -> ProjectId {
    ProjectId::derived_from(&format!("{source}:{own_id}"))
}

/// The project is called after its program and its id there.
pub(super) fn put_in_project(conversation: &mut Conversation, source: &str, own_id: &str) {
    if own_id.is_empty() {
        return;
    }
    conversation.filing.project_id = Some(project_of(source, own_id));
    conversation.project_name = Some(project_name(source, own_id, None));
}

/// Without a name that can be used, the project is called after its program and its id there.
pub(super) fn project_name(source: &str, own_id: &str, name: Option<&str>) -> String {
    let given = name.map(|name| text::one_line(name, PROJECT_NAME_CHARS - 1));
    let usable = given.and_then(|name| ProjectName::checked(&name).ok());
    usable.unwrap_or_else(|| format!("{source}-{}", text::head(own_id, SHOWN_ID_BYTES)))
}
