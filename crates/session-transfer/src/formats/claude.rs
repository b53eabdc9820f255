//! Claude's export: a list of messages, which newer exports link into branches.

use super::{
    Fields, NO_TEXT, OTHER_BRANCHES, Piece, UNKNOWN_ROLE, branch, field, items, load, said, time,
};
use crate::loader::Loader;
use jiff::Timestamp;
use serde_json::{Value, value::RawValue};
use session_core::{Message, Role, SessionId};
use std::collections::HashMap;

pub(super) fn read(
    fields: &Fields,
    turns: &[&RawValue],
    modified: Timestamp,
    loader: &mut Loader,
) -> Result<(), Piece> {
    let turns: Vec<Value> =
        turns.iter().map(|turn| serde_json::from_str(turn.get())).collect::<Result<_, _>>()?;
    let by_id: HashMap<&str, &Value> =
        turns.iter().filter_map(|turn| Some((turn["uuid"].as_str()?, turn))).collect();
    let parent_of = |id: &str| {
        by_id.get(id).copied()?["parent_message_uuid"]
            .as_str()
            .filter(|parent| by_id.contains_key(parent))
    };
    let current = field(fields, &["current_leaf_message_uuid"]);
    let newest = || turns.iter().max_by_key(|turn| time(&turn["created_at"]))?["uuid"].as_str();
    let leaf = current.as_str().filter(|id| by_id.contains_key(id)).or_else(newest);
    let shown: Vec<&Value> = match leaf.filter(|_| by_id.keys().any(|id| parent_of(id).is_some())) {
        Some(leaf) => {
            branch(leaf, parent_of).into_iter().filter_map(|id| by_id.get(id).copied()).collect()
        }
        None => turns.iter().collect(),
    };
    loader.report.skip(OTHER_BRANCHES, turns.len() - shown.len());
    let kept = shown
        .iter()
        .filter_map(|turn| convert(turn).inspect_err(|reason| loader.report.skip(reason, 1)).ok());
    let messages: Vec<_> = kept.collect();

    let [title, began] = [field(fields, &["name"]), field(fields, &["created_at"])];
    let origin =
        field(fields, &["uuid"]).as_str().map_or_else(|| format!("{title}{began}"), str::to_owned);
    let times = [time(&began), time(&field(fields, &["updated_at"]))];
    let id = SessionId::derived_from(&format!("claude:{origin}"));
    Ok(load(loader, id, &title, times, messages, modified)?)
}

fn convert(turn: &Value) -> Result<Message, &'static str> {
    let role = turn["sender"].as_str().and_then(super::messages::role).ok_or(UNKNOWN_ROLE)?;
    let blocks = items(&turn["content"])
        .filter(|block| matches!(block["type"].as_str(), Some("text" | "voice_note") | None));
    let blocks: Vec<&str> =
        blocks.filter_map(|block| block["text"].as_str()).filter(|text| !text.is_empty()).collect();
    let text = if blocks.is_empty() {
        turn["text"].as_str().unwrap_or_default().to_owned()
    } else {
        blocks.join("\n\n")
    };
    let attached = items(&turn["attachments"]).filter_map(|file| {
        let text = file["extracted_content"].as_str().filter(|text| !text.is_empty())?;
        Some(format!("[{}]\n{text}", file["file_name"].as_str().unwrap_or("attachment")))
    });
    // In the content, so that every reader of the transcript sees it.
    let attached: Vec<String> = attached.collect();
    let has_outside_text = !attached.is_empty();
    let parts: Vec<String> =
        std::iter::once(text).chain(attached).filter(|part| !part.trim().is_empty()).collect();
    let mut message =
        said(role, parts.join("\n\n"), turn["uuid"].as_str(), time(&turn["created_at"]));
    message.outside = has_outside_text;
    (!parts.is_empty() && role != Role::Tool).then_some(message).ok_or(NO_TEXT)
}
