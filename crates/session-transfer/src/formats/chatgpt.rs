//! ChatGPT's export: each conversation is a tree, of which the user saw one branch.

use super::{
    conversation::{
        Details, ElementError, SourceFile, branch, new_message, parse_role, placeholder,
        put_in_project,
    },
    documents::canvas_text,
    fields::{Fields, items, part_text},
    time,
};
use crate::{
    branches,
    loader::Loader,
    report::{INTERNAL, NO_TEXT, OTHER_BRANCHES, Report, SkipReason, UNKNOWN_ROLE, UNREAD_UPLOADS},
    uploads::Uploads,
};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use session_core::{Attachment, Message, Role, SessionId, Source};
use std::{
    collections::{BTreeMap, HashSet},
    ops::RangeInclusive,
};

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
    uploads: &mut Uploads,
    loader: &mut Loader,
) -> Result<(), ElementError> {
    let nodes: Option<Nodes> = serde_json::from_str(mapping)?;
    let nodes = nodes.unwrap_or_default();

    let keys = match shown_leaf(fields, &nodes) {
        Some(leaf) => branch(leaf, |key| nodes.get(key)?.parent.as_deref()),
        None => Vec::new(),
    };
    let id = session_id(fields, keys.first().copied());
    let messages = convert_branch(id, &keys, &nodes, uploads, &mut loader.report);

    let details = Details {
        title: fields.text(&["title"]),
        created_at: fields.time(&["create_time"]),
        updated_at: fields.time(&["update_time"]),
    };
    let mut conversation = details.into_conversation(id, messages, source.modified);
    conversation.filing.private = (fields.value(&["is_do_not_remember"]) == true).then_some(true);
    // The other ids in these fields are those of custom GPTs. The export has no project's name.
    let template = fields.text(&["gizmo_id", "conversation_template_id"]).unwrap_or_default();
    let is_project =
        template.starts_with(PROJECT_PREFIX) || fields.value(&["gizmo_type"]) == "snorlax";
    if is_project {
        put_in_project(&mut conversation, "chatgpt", template.trim_start_matches(PROJECT_PREFIX));
    }
    let shown: HashSet<&str> = keys.into_iter().collect();
    let others = nodes.keys().map(String::as_str).filter(|key| !shown.contains(key)).collect();
    branches::follow(&mut conversation, &others, loader)?;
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

fn convert_branch(
    session: SessionId,
    keys: &[&str],
    nodes: &Nodes,
    uploads: &mut Uploads,
    report: &mut Report,
) -> Vec<Message> {
    let mut messages = Vec::new();
    let mut off_branch = nodes.values().filter(|node| node.message.is_some()).count();

    for &key in keys {
        let Some(exported) = nodes.get(key).and_then(Node::parse_message) else { continue };
        off_branch -= 1;

        let mut files = uploaded_with(key, &exported, nodes, uploads, report);
        match convert(key, &exported, uploads) {
            Ok(message) => {
                // Erasing the message erases its files.
                for file in &mut files {
                    file.derived_from.push(Source::new(session, messages.len() as u64));
                    file.set_source_id(key);
                }
                messages.push(message);
            }
            Err(reason) => report.skip(reason, usize::from(files.is_empty())),
        }
        messages.extend(files);
    }

    report.skip(OTHER_BRANCHES, off_branch);
    messages
}

/// Each is a message of its own, so that a session which was imported without them can gain them.
fn uploaded_with(
    key: &str,
    exported: &Value,
    nodes: &Nodes,
    uploads: &mut Uploads,
    report: &mut Report,
) -> Vec<Message> {
    let mut messages = Vec::new();
    for file in items(&exported["metadata"]["attachments"]) {
        let id = file["id"].as_str().unwrap_or_default();
        let name = file["name"]
            .as_str()
            .or_else(|| uploads.name_of(id))
            .unwrap_or("attachment")
            .to_owned();
        let is_image = file["mime_type"].as_str().is_some_and(|kind| kind.starts_with("image/"));
        match (!is_image).then(|| uploads.text_of(id, &name)).flatten() {
            Some(text) => {
                let time = time::from_value(&exported["create_time"]);
                let message = new_message(
                    Role::User,
                    placeholder("File", [&name]),
                    Some(&format!("{key}:{id}")),
                    time,
                );
                messages.push(Message {
                    attachments: vec![Attachment::from_text(name, text)],
                    ..message
                });
            }
            None => report.skip(UNREAD_UPLOADS, usize::from(is_image || !is_quoted(id, nodes))),
        }
    }
    messages
}

/// Older exports have an upload's text in a message.
fn is_quoted(file_id: &str, nodes: &Nodes) -> bool {
    let mut messages = nodes.values().filter_map(|node| node.message.map(RawValue::get));
    messages.any(|json| json.contains("\"tether_quote\"") && json.contains(file_id))
}

/// The names of a message's images.
fn images_in(exported: &Value, uploads: &mut Uploads) -> Vec<String> {
    let mut names = Vec::new();
    for part in items(&exported["content"]["parts"])
        .iter()
        .filter(|part| part["content_type"] == "image_asset_pointer")
    {
        let id = part["asset_pointer"]
            .as_str()
            .unwrap_or_default()
            .rsplit('/')
            .next()
            .unwrap_or_default();
        let listed =
            items(&exported["metadata"]["attachments"]).iter().find(|file| file["id"] == id);
        let name = listed.and_then(|file| file["name"].as_str()).or_else(|| uploads.name_of(id));
        names.push(name.unwrap_or_default().to_owned());
    }
    names
}

fn convert(key: &str, exported: &Value, uploads: &mut Uploads) -> Result<Message, SkipReason> {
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
    let mut text = without_citations(&if is_canvas { canvas_text(&written) } else { written });
    if role == Role::Assistant {
        text = without_older_citations(&text);
    }
    if text.trim().is_empty() {
        text = placeholder("Image", images_in(exported, uploads));
    }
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

/// Such as `【11†source】`. Chinese and Japanese have those brackets too, without the dagger.
fn without_older_citations(text: &str) -> String {
    let mut pieces = text.split('【');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('】').filter(|(mark, _)| mark.contains('†')) {
            Some((_, rest)) => plain.push_str(rest),
            None => plain += &format!("【{piece}"),
        }
    }
    plain
}
