//! Tells the JSON formats apart, piece by piece, by their shape.

mod chatgpt;
mod claude;
pub(crate) mod llm;
mod messages;
mod ours;

use crate::{Error, Header, elements::Elements, import::unreadable, loader::Loader};
use jiff::Timestamp;
use serde_json::{Value, value::RawValue};
use session_core::{Message, Role, SessionId, text};
use std::{collections::HashMap, io::BufRead, path::Path};

pub(crate) use ours::FORMAT;

pub(crate) const UNKNOWN: &str = "it holds no chats in a known format: a ChatGPT or Claude export, llm's logs.db, JSON or JSONL of {role, content}, or an export of ours";
const MANIFEST: &str = "it is only a manifest of the export, with no chats in it; download the files that it lists, and import those";

/// An object's fields, not yet parsed.
type Fields<'a> = HashMap<String, &'a RawValue>;

pub(crate) fn read_json(
    path: &Path,
    input: impl BufRead,
    modified: Timestamp,
    loader: &mut Loader,
) -> Result<(), Error> {
    let mut elements = Elements::new(input);
    let mut file = messages::File::new(path, modified);
    let (mut unknown, mut recognised, mut array) = (0, 0, 0);
    let (mut first_broken, mut is_manifest) = (None, false);
    while let Some(piece) = elements.next().map_err(unreadable(path))? {
        if std::mem::replace(&mut array, elements.arrays) != array {
            loader.finish()?;
        }
        let piece = text::mend_surrogates(&piece).unwrap_or(piece);
        match read_piece(&piece, &mut file, loader, true) {
            Ok(true) => recognised += 1,
            Ok(false) => {
                unknown += 1;
                let start = String::from_utf8_lossy(&piece[..piece.len().min(4_096)]);
                is_manifest |= ["export_url", "data_files", "manifest", "download_url", ".zip"]
                    .iter()
                    .any(|sign| start.contains(sign));
            }
            Err(Piece::Broken(cause)) => {
                first_broken = first_broken.or(Some(format!("line {}: {cause}", elements.line)))
            }
            Err(Piece::Fatal(error)) => return Err(error),
        }
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match first_broken {
        Some(_) if recognised == 0 && elements.arrays == 0 && unknown > 0 => {
            Err(unreadable(path)(UNKNOWN))
        }
        Some(cause) => Err(unreadable(path)(format!(
            "what is not valid JSON was left out, first near {cause}"
        ))),
        // Exports hold account data and the like beside the chats.
        None if recognised == 0
            && (is_manifest || name.contains("manifest"))
            && loader.report.conversations == 0
            && !name.starts_with("export_") =>
        {
            Err(unreadable(path)(MANIFEST))
        }
        None => {
            match recognised {
                0 => loader.report.skip(
                    "files that hold no chats",
                    usize::from(unknown > 0 || elements.arrays == 0),
                ),
                _ => loader
                    .report
                    .skip("entries that are neither a message nor a conversation", unknown),
            }
            Ok(())
        }
    }
}

enum Piece {
    Broken(String),
    Fatal(Error),
}

impl From<Error> for Piece {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<serde_json::Error> for Piece {
    fn from(error: serde_json::Error) -> Self {
        Self::Broken(text::one_line(&error.to_string(), 200))
    }
}

/// Loads one piece, or says that it is nothing we know.
fn read_piece(
    piece: &[u8],
    file: &mut messages::File,
    loader: &mut Loader,
    may_wrap: bool,
) -> Result<bool, Piece> {
    if piece.starts_with(b"[") {
        return file.conversation(&Fields::new(), serde_json::from_slice(piece)?, loader);
    }
    if !piece.starts_with(b"{") {
        return Ok(false);
    }
    let fields: Fields = serde_json::from_slice(piece)?;
    let list = |name: &str| {
        fields.get(name).and_then(|raw| serde_json::from_str::<Vec<&RawValue>>(raw.get()).ok())
    };
    if fields.contains_key("mapping") {
        chatgpt::read(&fields, file.modified, loader)?;
    } else if let Some(turns) = list("chat_messages") {
        claude::read(&fields, &turns, file.modified, loader)?;
    } else if let Some(turns) = list("messages") {
        return match fields.contains_key("chatbotExport") {
            true => ours::read(&fields, turns, file.path, loader).map(|()| true),
            false => file.conversation(&fields, turns, loader),
        };
    } else if fields.contains_key("role") {
        file.message(serde_json::from_slice(piece)?, loader)?;
    } else if let Some(wrapped) = list("conversations").filter(|_| may_wrap) {
        return wrapped.iter().try_fold(false, |any, piece| {
            Ok(read_piece(piece.get().as_bytes(), file, loader, false)? || any)
        });
    } else {
        return Ok(false);
    }
    Ok(true)
}

/// The first of the named fields that is there and not null.
fn field(fields: &Fields, names: &[&str]) -> Value {
    let values = names
        .iter()
        .filter_map(|name| serde_json::from_str::<Value>(fields.get(*name)?.get()).ok());
    values.into_iter().find(|value| !value.is_null()).unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// RFC 3339, the same without a zone, or Unix seconds or milliseconds.
fn time(value: &Value) -> Option<Timestamp> {
    if let Some(number) = value.as_f64().filter(|number| *number > 0.0) {
        return Timestamp::from_millisecond(
            (if number < 1e11 { number * 1e3 } else { number }).round() as i64,
        )
        .ok();
    }
    let text = value.as_str()?;
    text.parse().ok().or_else(|| jiff::tz::TimeZone::UTC.to_timestamp(text.parse().ok()?).ok())
}

fn said(role: Role, content: String, id: Option<&str>, at: Option<Timestamp>) -> Message {
    let mut message = Message::bare(role, content);
    message.id = id.map(str::to_owned);
    message.created_at = at.map(|at| at.to_string());
    message
}

/// Dates that the conversation lacks come from its messages, and then from its file.
fn header(
    id: SessionId,
    title: &Value,
    times: [Option<Timestamp>; 2],
    messages: &[Message],
    modified: Timestamp,
) -> Header {
    let said = || messages.iter().filter_map(Message::time);
    let created_at = times[0].or_else(|| said().min()).or(times[1]).unwrap_or(modified);
    let updated_at = times[1].or_else(|| said().max()).unwrap_or(created_at);
    Header {
        id,
        title: title.as_str().map(str::to_owned),
        agent: None,
        parent: None,
        created_at,
        updated_at,
    }
}

/// Loads a whole conversation under its [`header`].
fn load(
    loader: &mut Loader,
    id: SessionId,
    title: &Value,
    times: [Option<Timestamp>; 2],
    messages: Vec<Message>,
    modified: Timestamp,
) -> Result<(), Error> {
    loader.load(header(id, title, times, &messages, modified), messages)
}

/// The keys from the root down to `leaf`. A loop in the links ends the walk.
fn branch<'a>(leaf: &'a str, parent_of: impl Fn(&str) -> Option<&'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    let mut keys: Vec<_> = std::iter::successors(Some(leaf), |key| parent_of(key))
        .take_while(|key| seen.insert(*key))
        .collect();
    keys.reverse();
    keys
}

const OTHER_BRANCHES: &str = "messages on branches that were edited or regenerated away";
const NO_TEXT: &str = "messages with no text, such as images";
const UNKNOWN_ROLE: &str = "messages whose role is unknown";
const INTERNAL: &str = "hidden, tool and reasoning messages";

#[cfg(test)]
mod tests {
    use super::*;

    struct Checking;

    impl crate::Archive for Checking {
        fn begin(&self, _: &Header) -> Result<u64, crate::ArchiveError> {
            Ok(0)
        }

        fn add(&self, _: &Header, messages: Vec<Message>) -> Result<u64, crate::ArchiveError> {
            assert!(messages.iter().all(|message| message.validate().is_ok()
                && serde_json::from_str::<Message>(&message.to_json()).is_ok()));
            Ok(messages.len() as u64)
        }

        fn page(
            &self,
            _: SessionId,
            _: u64,
        ) -> Result<session_core::wire::Page, crate::ArchiveError> {
            Err("an import never reads".into())
        }
    }

    #[test]
    fn fuzz_only_storable_messages_come_out() {
        let samples = [
            r#"[{"title":"t","create_time":1.5,"current_node":"b","mapping":{"a":{"parent":"b","message":null},"b":{"parent":"a","message":{"author":{"role":"user"},"create_time":2,"content":{"parts":["x\ue200y\ue201",{"text":"z"}]}}}}}]"#,
            r#"[{"uuid":"u","chat_messages":[{"uuid":"a","parent_message_uuid":"a","sender":"human","created_at":"2025-01-01T00:00:00Z","content":[{"text":"x"}],"attachments":[{"extracted_content":"y"}]}]}]"#,
            r#"{"messages":[{"role":"assistant","id":1,"timestamp":5,"content":null,"tool_calls":[{"id":"c","function":{"name":"f"}}]}]} {"role":"user","content":["x"]}"#,
            r#"[{"chatbotExport":1,"sessionId":"1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed","parent":null,"messages":[{"role":"user","content":"x","createdAt":"2025-01-01T00:00:00Z"}]}]"#,
        ];
        testkit::fuzz(&samples, |file| {
            let mut loader = Loader::new(&Checking);
            let outcome = read_json(Path::new("f.json"), file, Timestamp::UNIX_EPOCH, &mut loader)
                .and_then(|()| loader.finish());
            assert!(matches!(outcome, Ok(()) | Err(Error::Input { .. })));
        });
    }
}
