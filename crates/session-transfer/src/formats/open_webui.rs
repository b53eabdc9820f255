//! Open WebUI's export: each chat is a tree of messages, of which one branch is shown.

use super::{
    conversation::{
        Details, SourceFile, branch, new_message, parse_role, placeholder, put_in_project,
    },
    fields::{Fields, items, part_text},
    time,
};
use crate::{
    branches,
    error::Error,
    loader::Loader,
    report::{NO_TEXT, OTHER_BRANCHES, SkipReason, UNKNOWN_ROLE},
    secrets,
};
use serde_json::Value;
use session_core::{
    Message, Role, SessionId,
    filing::tag_named,
    limits::{MOST_TAGS, TAG_CHARS},
    text,
};
use std::collections::{BTreeSet, HashSet};

/// It keeps reasoning and tool calls inside a reply's text, in these.
const FOLDED: [&str; 3] = [
    "<details type=\"reasoning\"",
    "<details type=\"tool_calls\"",
    "<details type=\"code_interpreter\"",
];
const FOLDED_END: &str = "</details>";

/// The chat that an element of the export holds, if it is one.
pub(super) fn chat_in(fields: &Fields) -> Option<Value> {
    let chat = fields.value(&["chat"]);
    (chat["history"].is_object() || chat["messages"].is_array()).then_some(chat)
}

pub(super) fn read(
    fields: &Fields,
    chat: &Value,
    source: SourceFile,
    loader: &mut Loader,
) -> Result<(), Error> {
    let shown = shown_branch(chat);
    let all = chat["history"]["messages"].as_object().map_or(0, |tree| tree.len());
    loader.report.skip(OTHER_BRANCHES, all.saturating_sub(shown.len()));

    let mut messages = Vec::new();
    for (id, exported) in &shown {
        match convert(*id, exported) {
            Ok(mut message) => {
                secrets::mask(&mut message.content, &mut loader.report);
                messages.push(message);
            }
            Err(reason) => loader.report.skip(reason, 1),
        }
    }

    let mut title = chat["title"].as_str().map(str::to_owned).or_else(|| fields.text(&["title"]));
    if let Some(title) = &mut title {
        secrets::mask(title, &mut loader.report);
    }
    let details = Details {
        title,
        created_at: fields.time(&["created_at"]).or_else(|| time::from_value(&chat["timestamp"])),
        updated_at: fields.time(&["updated_at"]),
    };
    let identity = fields.text(&["id"]).filter(|id| !id.is_empty()).unwrap_or_else(|| {
        let first = shown.first().map(|(id, first)| format!("{id:?}{}", first["content"]));
        format!("{}{}", fields.value(&["created_at"]), first.unwrap_or_default())
    });
    let id = SessionId::derived_from(&format!("open-webui:{identity}"));
    let mut conversation = details.into_conversation(id, messages, source.modified);
    conversation.filing.tags = tags_of(&fields.value(&["meta"]), chat);
    put_in_project(
        &mut conversation,
        "open-webui",
        &fields.text(&["folder_id"]).unwrap_or_default(),
    );
    let tree = chat["history"]["messages"].as_object().into_iter().flatten();
    let mut others: HashSet<&str> = tree.map(|(id, _)| id.as_str()).collect();
    for (id, _) in &shown {
        others.remove(id.unwrap_or_default());
    }
    branches::follow(&mut conversation, &others, loader)?;
    loader.load_from("open-webui", conversation)
}

/// Older exports have them in the chat, each as an object. One that we could not store is cut to fit.
fn tags_of(meta: &Value, chat: &Value) -> BTreeSet<String> {
    let all = items(&meta["tags"]).iter().chain(items(&chat["tags"]));
    let names = all.filter_map(|tag| tag.as_str().or(tag["name"].as_str()));
    let tags = names
        .map(|name| text::one_line(&tag_named(name), TAG_CHARS - 1))
        .filter(|tag| !tag.is_empty());
    BTreeSet::from_iter(tags).into_iter().take(MOST_TAGS).collect()
}

/// Each message with its id. An old export has only a list.
fn shown_branch(chat: &Value) -> Vec<(Option<&str>, &Value)> {
    let history = &chat["history"];
    let Some(tree) = history["messages"].as_object().filter(|tree| !tree.is_empty()) else {
        return items(&chat["messages"]).iter().map(|one| (one["id"].as_str(), one)).collect();
    };

    let newest = tree.iter().max_by_key(|(_, message)| time::from_value(&message["timestamp"]));
    let current = history["currentId"].as_str().filter(|id| tree.contains_key(*id));
    let leaf = current.or(newest.map(|(id, _)| id.as_str())).unwrap_or_default();
    let parent_of =
        |id: &str| tree.get(id)?["parentId"].as_str().filter(|id| tree.contains_key(*id));
    branch(leaf, parent_of).into_iter().map(|id| (Some(id), &tree[id])).collect()
}

fn convert(id: Option<&str>, exported: &Value) -> Result<Message, SkipReason> {
    let role = exported["role"].as_str().and_then(parse_role).ok_or(UNKNOWN_ROLE)?;
    let mut text = match &exported["content"] {
        Value::String(text) => text.clone(),
        parts => Vec::from_iter(items(parts).iter().filter_map(part_text)).join("\n"),
    };
    if role == Role::Assistant {
        text = without_folded(&text);
    }
    if text.trim().is_empty() {
        text = text_of_output(&exported["output"]);
    }
    if text.trim().is_empty() {
        let files = items(&exported["files"]).iter();
        text = placeholder("File", files.map(|file| file["name"].as_str().unwrap_or_default()));
    }
    if text.trim().is_empty() || role == Role::Tool {
        return Err(NO_TEXT);
    }
    Ok(new_message(role, text, id, time::from_value(&exported["timestamp"])))
}

/// From version 0.10 on, a reply is a list of items as in the Responses API, with its reasoning and calls.
fn text_of_output(output: &Value) -> String {
    let messages = items(output)
        .iter()
        .filter(|item| item["type"].as_str().is_none_or(|kind| kind == "message"));
    let parts = messages.flat_map(|message| items(&message["content"]));
    Vec::from_iter(parts.filter_map(part_text)).join("\n\n")
}

fn without_folded(text: &str) -> String {
    let mut kept = String::new();
    for piece in text.split_inclusive(FOLDED_END) {
        let start = FOLDED.iter().filter_map(|opening| piece.find(opening)).min();
        kept += &piece[..start.unwrap_or(piece.len())];
    }
    kept.trim().to_owned()
}
