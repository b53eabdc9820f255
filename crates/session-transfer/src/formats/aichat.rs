//! aichat's sessions: one YAML file each, with no ids and no times.

use super::{
    conversation::{Details, SourceFile, new_message, parse_role},
    fields::{items, part_text},
};
use crate::{
    error::{Error, unreadable},
    loader::Loader,
    report::{FILES_WITHOUT_CHATS, INTERNAL, NO_TEXT},
    secrets,
};
use chatbot_env::files;
use serde_json::Value;
use session_core::{Role, SessionId, limits::MIB, text};
use std::io::Read;

const FILE_BYTES: usize = 64 * MIB;
const TOO_MUCH: &str = "it passes the limit of 2,000,000 values or of 64 levels; split it";
/// It puts this before the summary that stands in for its older messages.
const SUMMARY_OPENING: &str = "This is a summary of the chat history as a recap:";

pub(crate) fn read(source: SourceFile, input: impl Read, loader: &mut Loader) -> Result<(), Error> {
    let bytes = files::read_bounded(input, FILE_BYTES).map_err(unreadable(source.path))?;
    let Some(yaml) = text::decode(&bytes) else {
        return Err(Error::input(source.path, "it is not UTF-8; save it as UTF-8"));
    };
    let session = parse(&yaml).map_err(unreadable(source.path))?;
    if !session["messages"].is_array() {
        loader.report.skip(FILES_WITHOUT_CHATS, 1);
        return Ok(());
    }

    let mut messages = Vec::new();
    for exported in items(&session["compressed_messages"]).iter().chain(items(&session["messages"]))
    {
        let mut content = text_of(&exported["content"]);
        match exported["role"].as_str().and_then(parse_role) {
            None | Some(Role::Tool) => loader.report.skip(INTERNAL, 1),
            Some(Role::System) if content.contains(SUMMARY_OPENING) => {
                loader.report.skip(INTERNAL, 1)
            }
            Some(_) if content.trim().is_empty() => loader.report.skip(NO_TEXT, 1),
            Some(role) => {
                secrets::mask(&mut content, &mut loader.report);
                messages.push(new_message(role, content, None, None));
            }
        }
    }

    // A session's name is used again after it was deleted.
    let name = source.path.file_stem().unwrap_or_default().to_string_lossy();
    let first = messages.iter().find(|message| message.role == Role::User);
    let opening = first.map_or("", |message| &message.content);
    let id = SessionId::derived_from(&format!("aichat:{name}:{opening}"));
    let details = Details { title: Some(name.into_owned()), ..Details::default() };
    let conversation = details.into_conversation(id, messages, source.modified);
    loader.load_from("aichat", conversation)
}

fn parse(yaml: &str) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        // A message may be the one word "no".
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_nodes: 2_000_000, max_events: 4_000_000 },
    };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|cause| match cause {
        serde_saphyr::Error::Budget { .. } => TOO_MUCH.to_owned(),
        _ => format!("it is not valid YAML: {}", text::one_line(&cause.to_string(), 200)),
    })
}

fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => Vec::from_iter(parts.iter().filter_map(part_text)).join("\n"),
        Value::Number(_) | Value::Bool(_) => content.to_string(),
        Value::Null | Value::Object(_) => String::new(),
    }
}
