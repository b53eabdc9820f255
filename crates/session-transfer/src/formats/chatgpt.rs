//! ChatGPT's export: each conversation is a tree, of which the user saw one branch.

use super::{
    Fields, INTERNAL, NO_TEXT, OTHER_BRANCHES, Piece, UNKNOWN_ROLE, branch, field, items, load,
    said, time,
};
use crate::loader::Loader;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use session_core::{Message, Role, SessionId};
use std::collections::BTreeMap;

#[derive(Deserialize)]
struct Node<'a> {
    parent: Option<String>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
}

impl Node<'_> {
    fn message(&self) -> Option<Value> {
        serde_json::from_str(self.message?.get()).ok()
    }
}

pub(super) fn read(fields: &Fields, modified: Timestamp, loader: &mut Loader) -> Result<(), Piece> {
    let nodes: Option<BTreeMap<String, Node>> = serde_json::from_str(fields["mapping"].get())?;
    let nodes = nodes.unwrap_or_default();
    let current = field(fields, &["current_node"]);
    let newest = || {
        nodes.iter().max_by_key(|(_, node)| {
            node.message().and_then(|message| time(&message["create_time"]))
        })
    };
    let leaf = current.as_str().and_then(|key| nodes.get_key_value(key)).or_else(newest);
    let keys = leaf
        .map(|(key, _)| branch(key, |key| nodes.get(key)?.parent.as_deref()))
        .unwrap_or_default();
    let on_branch: Vec<_> =
        keys.iter().filter_map(|key| Some((*key, nodes.get(*key)?.message()?))).collect();
    let all = nodes.values().filter(|node| node.message.is_some()).count();
    loader.report.skip(OTHER_BRANCHES, all - on_branch.len());

    let kept = on_branch.iter().filter_map(|(key, message)| {
        convert(key, message).inspect_err(|reason| loader.report.skip(reason, 1)).ok()
    });
    let messages: Vec<_> = kept.collect();
    let [title, began] = [field(fields, &["title"]), field(fields, &["create_time"])];
    let origin = field(fields, &["conversation_id", "id"])
        .as_str()
        .map_or_else(|| format!("{title}{began}{:?}", keys.first()), str::to_owned);
    let times = [time(&began), time(&field(fields, &["update_time"]))];
    let id = SessionId::derived_from(&format!("chatgpt:{origin}"));
    Ok(load(loader, id, &title, times, messages, modified)?)
}

fn convert(key: &str, message: &Value) -> Result<Message, &'static str> {
    let content = &message["content"];
    let is_hidden = message["metadata"]["is_visually_hidden_from_conversation"] == true
        || message["recipient"].as_str().is_some_and(|recipient| recipient != "all")
        || matches!(
            content["content_type"].as_str(),
            Some(
                "thoughts" | "reasoning_recap" | "model_editable_context" | "user_editable_context"
            )
        );
    let role =
        message["author"]["role"].as_str().and_then(super::messages::role).ok_or(UNKNOWN_ROLE)?;
    if role == Role::Tool || is_hidden {
        return Err(INTERNAL);
    }
    let parts = items(&content["parts"])
        .chain([&content["text"]])
        .filter_map(|part| part.as_str().or(part["text"].as_str()));
    let text =
        without_citations(&parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"));
    if text.trim().is_empty() {
        return Err(NO_TEXT);
    }
    Ok(said(role, text, Some(key), time(&message["create_time"])))
}

/// Drops the marks between U+E200 and U+E201. An entity's mark stands for its name, which is kept.
fn without_citations(text: &str) -> String {
    let mut pieces = text.split('\u{e200}');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (mark, rest) = piece.split_once('\u{e201}').unwrap_or(("", piece));
        let entity = mark
            .strip_prefix("entity\u{e202}")
            .and_then(|json| serde_json::from_str::<Value>(json).ok());
        plain.extend([
            entity.as_ref().and_then(|entity| entity[1].as_str()).unwrap_or_default(),
            rest,
        ]);
    }
    plain.replace(|c| ('\u{e200}'..='\u{e206}').contains(&c), "")
}
