//! ChatGPT's export: each conversation is a tree, of which the user saw one branch.

use super::{
    conversation::{
        Details, ElementError, SourceFile, branch, new_message, parse_role, put_in_project,
    },
    documents::canvas_text,
    fields::{Fields, items, part_text},
    time,
};
use crate::{
    loader::Loader,
    report::{INTERNAL, NO_TEXT, OTHER_BRANCHES, Report, SkipReason, UNKNOWN_ROLE},
};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use session_core::{Message, Role, SessionId};
use std::{collections::BTreeMap, ops::RangeInclusive};

const HIDDEN_CONTENT_TYPES: [&str; 4] =
    ["thoughts", "reasoning_recap", "model_editable_context", "user_editable_context"];

/// ChatGPT marks citations with characters for private use.
const MARK_CHARACTERS: RangeInclusive<char> = '\u{e200}'..='\u{e206}';
const MARK_START: char = '\u{e200}';
const MARK_END: char = '\u{e201}';
const PROJECT_PREFIX: &str = "g-p-";
const ENTITY_PREFIX: &str = "entity\u{e202}";

type Nodes<'a> = BTreeMap<String, Node<'a>>;

#[derive(Deserialize)]
struct Node<'a> {
    parent: Option<String>,
    /// Left as text, because one on another branch is seldom needed.
    #[serde(borrow)]
    message: Option<&'a RawValue>,
}

impl Node<'_> {
    fn parse_message(&self) -> Option<Value> {
        serde_json::from_str(self.message?.get()).ok()
    }

    fn time(&self) -> Option<Timestamp> {
        time::from_value(&self.parse_message()?["create_time"])
    }
}

pub(super) fn read(
    fields: &Fields,
    mapping: &str,
    source: SourceFile,
    loader: &mut Loader,
) -> Result<(), ElementError> {
    let nodes: Option<Nodes> = serde_json::from_str(mapping)?;
    let nodes = nodes.unwrap_or_default();

    let keys = match shown_leaf(fields, &nodes) {
        Some(leaf) => branch(leaf, |key| nodes.get(key)?.parent.as_deref()),
        None => Vec::new(),
    };
    let messages = convert_branch(&keys, &nodes, &mut loader.report);

    let details = Details {
        title: fields.text(&["title"]),
        created_at: fields.time(&["create_time"]),
        updated_at: fields.time(&["update_time"]),
    };
    let id = session_id(fields, keys.first().copied());
    let mut conversation = details.into_conversation(id, messages, source.modified);
    conversation.filing.private = (fields.value(&["is_do_not_remember"]) == true).then_some(true);
    // The other ids in these fields are those of custom GPTs. The export has no project's name.
    let template = fields.text(&["gizmo_id", "conversation_template_id"]).unwrap_or_default();
    let is_project =
        template.starts_with(PROJECT_PREFIX) || fields.value(&["gizmo_type"]) == "snorlax";
    if is_project {
        put_in_project(&mut conversation, "chatgpt", template.trim_start_matches(PROJECT_PREFIX));
    }
    Ok(loader.load_from("chatgpt", conversation)?)
}

/// The node that the user last saw, or else the newest.
fn shown_leaf<'a>(fields: &Fields, nodes: &'a Nodes) -> Option<&'a str> {
    if let Some(current) = fields.text(&["current_node"])
        && let Some((key, _)) = nodes.get_key_value(&current)
    {
        return Some(key);
    }

    let (key, _) = nodes.iter().max_by_key(|(_, node)| node.time())?;
    Some(key)
}

fn session_id(fields: &Fields, root: Option<&str>) -> SessionId {
    let identity = match fields.text(&["conversation_id", "id"]) {
        Some(id) => id,
        None => format!("{}{}{root:?}", fields.value(&["title"]), fields.value(&["create_time"])),
    };
    SessionId::derived_from(&format!("chatgpt:{identity}"))
}

fn convert_branch(keys: &[&str], nodes: &Nodes, report: &mut Report) -> Vec<Message> {
    let mut messages = Vec::new();
    let mut off_branch = nodes.values().filter(|node| node.message.is_some()).count();

    for &key in keys {
        let Some(exported) = nodes.get(key).and_then(Node::parse_message) else { continue };
        off_branch -= 1;

        match convert(key, &exported) {
            Ok(message) => messages.push(message),
            Err(reason) => report.skip(reason, 1),
        }
    }

    report.skip(OTHER_BRANCHES, off_branch);
    messages
}

fn convert(key: &str, exported: &Value) -> Result<Message, SkipReason> {
    let role = exported["author"]["role"].as_str().and_then(parse_role).ok_or(UNKNOWN_ROLE)?;
    let time = time::from_value(&exported["create_time"]);
    if let Some(text) = attached_text(&exported["content"]) {
        let mut message = new_message(Role::User, text, Some(key), time);
        message.outside = true;
        return Ok(message);
    }
    let is_canvas = exported["recipient"].as_str().is_some_and(|name| name.starts_with("canmore."));
    if role == Role::Tool || (is_hidden(exported) && !is_canvas) {
        return Err(INTERNAL);
    }

    let written = text_of(&exported["content"]);
    let text = without_citations(&if is_canvas { canvas_text(&written) } else { written });
    if text.trim().is_empty() {
        // Each conversation begins with an empty system message, which nobody saw.
        return Err(if role == Role::System { INTERNAL } else { NO_TEXT });
    }
    Ok(new_message(role, text, Some(key), time))
}

/// The text of a file that the user uploaded. A web page's has the same type, and another address.
fn attached_text(content: &Value) -> Option<String> {
    let is_file =
        content["content_type"] == "tether_quote" && content["url"].as_str()?.starts_with("file");
    let text = content["text"].as_str().filter(|text| is_file && !text.is_empty())?;
    Some(format!("[{}]\n{text}", content["title"].as_str().unwrap_or("attachment")))
}

fn is_hidden(exported: &Value) -> bool {
    let recipient = exported["recipient"].as_str().unwrap_or("all");
    let content_type = exported["content"]["content_type"].as_str().unwrap_or_default();

    exported["metadata"]["is_visually_hidden_from_conversation"] == true
        || recipient != "all"
        || HIDDEN_CONTENT_TYPES.contains(&content_type)
}

fn text_of(content: &Value) -> String {
    let parts = items(&content["parts"]).iter().chain([&content["text"]]);
    let texts: Vec<&str> = parts.filter_map(part_text).filter(|text| !text.is_empty()).collect();
    texts.join("\n")
}

/// Drops the marks. An entity's mark stands for its name, which is kept.
fn without_citations(text: &str) -> String {
    let mut pieces = text.split(MARK_START);
    let mut plain = pieces.next().unwrap_or_default().to_owned();

    for piece in pieces {
        let (mark, rest) = piece.split_once(MARK_END).unwrap_or(("", piece));
        if let Some(json) = mark.strip_prefix(ENTITY_PREFIX)
            && let Ok(entity) = serde_json::from_str::<Value>(json)
            && let Some(name) = entity[1].as_str()
        {
            plain.push_str(name);
        }
        plain.push_str(rest);
    }
    plain.replace(|character| MARK_CHARACTERS.contains(&character), "")
}
