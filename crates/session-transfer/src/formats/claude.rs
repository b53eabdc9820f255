//! Claude's export: a list of messages, which newer exports link into branches.

use super::{
    conversation::{
        Details, ElementError, SourceFile, branch, new_message, parse_role, placeholder,
        project_name, put_in_project,
    },
    documents::artifact_text,
    fields::{Fields, items, parse_each},
    time,
};
use crate::{
    branches,
    loader::Loader,
    report::{NO_TEXT, OTHER_BRANCHES, SkipReason, UNKNOWN_ROLE},
};
use serde_json::{Value, value::RawValue};
use session_core::{Message, Role, SessionId};
use std::collections::{HashMap, HashSet};

pub(super) fn read(
    fields: &Fields,
    exported: &[&RawValue],
    source: SourceFile,
    loader: &mut Loader,
) -> Result<(), ElementError> {
    let exported: Vec<Value> = parse_each(exported)?;
    let current_leaf = fields.text(&["current_leaf_message_uuid"]);
    let shown = match Tree::new(&exported).shown_branch(current_leaf.as_deref()) {
        Some(branch) => branch,
        None => exported.iter().collect(),
    };
    loader.report.skip(OTHER_BRANCHES, exported.len() - shown.len());

    let mut others: HashSet<&str> =
        exported.iter().filter_map(|one| one["uuid"].as_str()).collect();
    let mut messages = Vec::new();
    for message in shown {
        others.remove(message["uuid"].as_str().unwrap_or_default());
        let documents = documents_of(message);
        match convert(message) {
            Ok(message) => messages.push(message),
            Err(reason) if documents.is_none() => loader.report.skip(reason, 1),
            Err(_) => {}
        }
        messages.extend(documents);
    }

    let details = Details {
        title: fields.text(&["name"]),
        created_at: fields.time(&["created_at"]),
        updated_at: fields.time(&["updated_at"]),
    };
    let mut conversation = details.into_conversation(session_id(fields), messages, source.modified);
    let project = fields.value(&["project"]);
    if let Some(own_id) = fields.text(&["project_uuid"]).as_deref().or(project["uuid"].as_str()) {
        put_in_project(&mut conversation, "claude", own_id);
        // Without a name here, the project's own file gives it one.
        conversation.project_name =
            project["name"].as_str().map(|name| project_name("claude", own_id, Some(name)));
    }
    branches::follow(&mut conversation, &others, loader)?;
    Ok(loader.load_from("claude", conversation)?)
}

fn session_id(fields: &Fields) -> SessionId {
    let identity = match fields.text(&["uuid"]) {
        Some(uuid) => uuid,
        None => format!("{}{}", fields.value(&["name"]), fields.value(&["created_at"])),
    };
    SessionId::derived_from(&format!("claude:{identity}"))
}

/// A conversation's messages, with the links between them.
struct Tree<'a> {
    messages: &'a [Value],
    by_id: HashMap<&'a str, &'a Value>,
}

impl<'a> Tree<'a> {
    fn new(messages: &'a [Value]) -> Self {
        let mut by_id = HashMap::with_capacity(messages.len());
        for message in messages {
            if let Some(id) = message["uuid"].as_str() {
                by_id.insert(id, message);
            }
        }
        Self { messages, by_id }
    }

    /// The branch that the user last saw. `None` if the messages are only a list.
    fn shown_branch(&self, current_leaf: Option<&str>) -> Option<Vec<&'a Value>> {
        let has_links = self.by_id.keys().any(|id| self.parent_of(id).is_some());
        if !has_links {
            return None;
        }

        let leaf = match current_leaf {
            Some(id) if self.by_id.contains_key(id) => id,
            _ => self.newest_id()?,
        };
        let ids = branch(leaf, |id| self.parent_of(id));
        Some(ids.into_iter().map(|id| self.by_id[id]).collect())
    }

    /// A first message names a parent that is not there.
    fn parent_of(&self, id: &str) -> Option<&'a str> {
        let message: &Value = self.by_id.get(id)?;
        let parent = message["parent_message_uuid"].as_str()?;
        if self.by_id.contains_key(parent) { Some(parent) } else { None }
    }

    fn newest_id(&self) -> Option<&'a str> {
        let messages = self.messages.iter();
        let newest = messages.max_by_key(|message| time::from_value(&message["created_at"]))?;
        newest["uuid"].as_str()
    }
}

fn convert(exported: &Value) -> Result<Message, SkipReason> {
    let role = exported["sender"].as_str().and_then(parse_role).ok_or(UNKNOWN_ROLE)?;

    let mut parts = Vec::new();
    let text = own_text(exported);
    if !text.trim().is_empty() {
        parts.push(text);
    }

    // In the content, so that every reader of the transcript sees it.
    let own_parts = parts.len();
    parts.extend(items(&exported["attachments"]).iter().filter_map(attached_text));
    let has_outside_text = parts.len() > own_parts;

    let files = items(&exported["files"]);
    if parts.is_empty() && !files.is_empty() {
        parts.push(placeholder(
            "File",
            files.iter().map(|file| file["file_name"].as_str().unwrap_or_default()),
        ));
    }
    if parts.is_empty() || role == Role::Tool {
        return Err(NO_TEXT);
    }
    let time = time::from_value(&exported["created_at"]);
    let mut message = new_message(role, parts.join("\n\n"), exported["uuid"].as_str(), time);
    message.outside = has_outside_text;
    Ok(message)
}

/// They are a message of their own, so that a session which was imported without them can gain them.
fn documents_of(exported: &Value) -> Option<Message> {
    let texts: Vec<String> = items(&exported["content"]).iter().filter_map(artifact_text).collect();
    if texts.is_empty() {
        return None;
    }
    let text = texts.join("\n\n");
    let id = match exported["uuid"].as_str() {
        Some(uuid) => format!("{uuid}:documents"),
        None => SessionId::derived_from(&text).to_string(),
    };
    let time = time::from_value(&exported["created_at"]);
    Some(new_message(Role::Assistant, text, Some(&id), time))
}

/// The text of the blocks, or else that of the message itself.
fn own_text(exported: &Value) -> String {
    let mut texts = Vec::new();
    for block in items(&exported["content"]) {
        let is_text = matches!(block["type"].as_str(), Some("text" | "voice_note") | None);
        let text = block["text"].as_str().unwrap_or_default();
        if is_text && !text.is_empty() {
            texts.push(text);
        }
    }

    if texts.is_empty() {
        return exported["text"].as_str().unwrap_or_default().to_owned();
    }
    texts.join("\n\n")
}

fn attached_text(attachment: &Value) -> Option<String> {
    let text = attachment["extracted_content"].as_str()?;
    if text.is_empty() {
        return None;
    }
    let name = attachment["file_name"].as_str().unwrap_or("attachment");
    Some(format!("[{name}]\n{text}"))
}
