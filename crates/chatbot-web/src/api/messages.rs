//! A request's messages, as they are stored.

use crate::failure::{Failure, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use chatbot_engine::Exchange;
use serde::Deserialize;
use serde_json::Value;
use session_core::{Attachment, Message, Role, ToolCall};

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
}

#[derive(Deserialize)]
struct ImageUrl {
    url: String,
    detail: Option<String>,
}

pub(super) fn read_messages(messages: Value, exchange: &mut Exchange) -> Result<()> {
    let wrong = |message: String| Failure::in_field("messages", message);
    let messages = match messages {
        Value::Array(messages) if messages.len() <= MOST_MESSAGES => messages,
        _ => {
            return Err(wrong(format!(
                "\"messages\" must be a list of up to {MOST_MESSAGES} messages"
            )));
        }
    };
    let mut instructions = Vec::new();
    for (place, sent) in messages.into_iter().enumerate() {
        let message = read_message(sent)
            .map_err(|cause| wrong(format!("messages[{place}] is wrong: {cause}")))?;
        if message.role == Role::System {
            instructions.push(message.content);
        } else {
            exchange.messages.push(message);
        }
    }
    exchange.program.instructions = (!instructions.is_empty()).then(|| instructions.join("\n\n"));

    let is_answerable = exchange.messages.last().is_some_and(|last| match last.role {
        Role::User => !last.content.trim().is_empty() || !last.attachments.is_empty(),
        role => role == Role::Tool,
    });
    if !is_answerable {
        return Err(wrong(
            "the last message must be a user's, and not empty, or a tool's result".into(),
        ));
    }
    Ok(())
}

fn read_message(sent: Value) -> Result<Message, String> {
    let sent: SentMessage = serde_json::from_value(sent).map_err(|cause| cause.to_string())?;
    let role = if sent.role == "developer" { Some(Role::System) } else { Role::named(&sent.role) };
    let role = role.ok_or("its role must be system, developer, user, assistant or tool")?;
    let mut message = Message::bare(role, "");
    add_content(sent.content, &mut message)?;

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

fn add_content(content: Value, message: &mut Message) -> Result<(), String> {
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
                message.attachments.push(read_image(image_url)?);
            }
            Part::ImageUrl { .. } => return Err("only a user's message can hold an image".into()),
        }
    }
    message.content = texts.join("\n");
    Ok(())
}

/// We fetch nothing: an address goes to the provider as it is.
fn read_image(ImageUrl { url, detail }: ImageUrl) -> Result<Attachment, String> {
    if detail.is_some_and(|detail| detail != "auto") {
        return Err("this server cannot honour an image's \"detail\"; leave it out".into());
    }
    let inline = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    let (media_type, data) = match inline {
        Some((media_type, data)) if Attachment::IMAGE_TYPES.contains(&media_type) => {
            BASE64_STANDARD
                .decode(data)
                .map_err(|cause| format!("its image is not in base64: {cause}"))?;
            (media_type, data.to_owned())
        }
        None if url.starts_with("https://") || url.starts_with("http://") => {
            (Attachment::LINKED_IMAGE, BASE64_STANDARD.encode(&url))
        }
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
