//! A request's messages, as they are stored.

use super::files::{FilePart, SentFile, split_data_url};
use crate::failure::{Failure, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use chatbot_env::download::is_web_address;
use serde::Deserialize;
use serde_json::Value;
use session_core::{Attachment, Message, Role, ToolCall};
use std::collections::BTreeSet;

const MOST_MESSAGES: usize = 10_000;

/// Programs hand our replies back with whatever their SDK added, so other fields are allowed.
#[derive(Deserialize)]
struct SentMessage {
    role: String,
    #[serde(default)]
    content: Value,
    name: Option<String>,
    tool_calls: Option<Vec<SentCall>>,
    tool_call_id: Option<String>,
}

#[derive(Deserialize)]
struct SentCall {
    id: String,
    function: SentFunction,
}

#[derive(Deserialize)]
struct SentFunction {
    name: String,
    arguments: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    Text { text: String },
    Refusal { refusal: String },
    ImageUrl { image_url: ImageUrl },
    File { file: FilePart },
}

#[derive(Deserialize)]
struct ImageUrl {
    url: String,
    detail: Option<String>,
}

#[derive(Default)]
pub(super) struct SentMessages {
    pub messages: Vec<Message>,
    pub files: Vec<SentFile>,
    /// The `detail` of their images.
    pub image_details: BTreeSet<String>,
}

pub(super) fn read_messages(messages: Value) -> Result<SentMessages> {
    let wrong = |message: String| Failure::in_field("messages", message);
    let messages = match messages {
        Value::Array(messages) if (1..=MOST_MESSAGES).contains(&messages.len()) => messages,
        _ => {
            return Err(wrong(format!(
                "\"messages\" must be a list of up to {MOST_MESSAGES} messages, and not empty"
            )));
        }
    };
    let mut sent = SentMessages::default();
    for (place, message) in messages.into_iter().enumerate() {
        let message = read_message(message, &mut sent)
            .map_err(|cause| wrong(format!("messages[{place}] is wrong: {cause}")))?;
        sent.messages.push(message);
    }

    let said = sent.messages.iter().enumerate().rfind(|(_, message)| message.role != Role::System);
    let Some((place, last)) = said else { return Ok(sent) };
    let has_files =
        !last.attachments.is_empty() || sent.files.last().is_some_and(|file| file.place == place);
    if last.role == Role::User && last.content.trim().is_empty() && !has_files {
        return Err(wrong("the user's last message is empty".into()));
    }
    if !last.tool_calls.is_empty() {
        return Err(wrong("the last message has calls, whose results must follow it".into()));
    }
    Ok(sent)
}

fn read_message(sent: Value, all: &mut SentMessages) -> Result<Message, String> {
    let sent: SentMessage = serde_json::from_value(sent).map_err(|cause| cause.to_string())?;
    let role = if sent.role == "developer" { Some(Role::System) } else { Role::named(&sent.role) };
    let role = role.ok_or("its role must be system, developer, user, assistant or tool")?;
    let mut message = Message::bare(role, "");
    add_content(sent.content, &mut message, all)?;

    match role {
        Role::User => message.name = sent.name,
        Role::Tool => {
            message.tool_call_id = Some(sent.tool_call_id.ok_or("it needs a \"tool_call_id\"")?)
        }
        Role::Assistant => {
            for SentCall { id, function: SentFunction { name, arguments } } in
                sent.tool_calls.unwrap_or_default()
            {
                message.tool_calls.push(ToolCall { id, name, arguments, ..ToolCall::default() });
            }
        }
        Role::System => {}
    }
    Ok(message)
}

fn add_content(
    content: Value,
    message: &mut Message,
    all: &mut SentMessages,
) -> Result<(), String> {
    let parts: Vec<Part> = match content {
        Value::Null => Vec::new(),
        Value::String(text) => vec![Part::Text { text }],
        list => serde_json::from_value(list).map_err(|cause| cause.to_string())?,
    };
    let mut texts = Vec::new();
    for part in parts {
        match part {
            Part::Text { text } | Part::Refusal { refusal: text } => texts.push(text),
            Part::ImageUrl { image_url } if matches!(message.role, Role::User | Role::Tool) => {
                message.attachments.push(read_image(&image_url.url)?);
                all.image_details.insert(image_url.detail.unwrap_or("auto".to_owned()));
            }
            Part::File { file } if message.role == Role::User => {
                all.files.push(file.at(all.messages.len())?)
            }
            Part::ImageUrl { .. } | Part::File { .. } => {
                return Err("only a user's message can hold an image or a file".into());
            }
        }
    }
    message.content = texts.join("\n");
    Ok(())
}

/// We fetch nothing: an address goes to the provider as it is.
fn read_image(url: &str) -> Result<Attachment, String> {
    let (media_type, data) = match split_data_url(url) {
        Some((media_type, data)) if Attachment::IMAGE_TYPES.contains(&media_type) => {
            BASE64_STANDARD
                .decode(data)
                .map_err(|cause| format!("its image is not in base64: {cause}"))?;
            (media_type, data.to_owned())
        }
        None if is_web_address(url) => (Attachment::LINKED_IMAGE, BASE64_STANDARD.encode(url)),
        _ => {
            return Err(
                "an image must be a web address, or a PNG, JPEG, GIF or WebP in a data: URL".into(),
            );
        }
    };
    Ok(Attachment {
        name: "image".into(),
        media_type: media_type.into(),
        text: None,
        data: Some(data),
    })
}
