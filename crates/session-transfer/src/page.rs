//! The parts of an exported web page.

use chatbot_markup::{escape_html, to_html};
use session_core::{Attachment, Message, Role, text::printable, wire::SessionInfo};

const STYLE: &str = include_str!("page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
pub(crate) const CLOSING: &str = "</main>\n</body>\n</html>\n";

pub(crate) fn opening(sessions: &[SessionInfo]) -> String {
    let title = match sessions {
        [only] => title_of(only),
        _ => "Chats".to_owned(),
    };
    format!(
        r#"<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{STYLE}</style>
</head>
<body>
<main>
"#
    )
}

pub(crate) fn heading(session: &SessionInfo) -> String {
    format!("<h1 class=\"session\" dir=\"auto\">{}</h1>\n", title_of(session))
}

fn title_of(session: &SessionInfo) -> String {
    escape_html(&printable(if session.title.is_empty() { "Untitled" } else { &session.title }))
}

pub(crate) fn author_of(message: &Message) -> &str {
    message.speaker().unwrap_or(match message.role {
        Role::User => "User",
        Role::System => "Note",
        Role::Assistant | Role::Tool => "Assistant",
    })
}

pub(crate) fn article(message: &Message) -> String {
    let mut details = String::new();
    if let Some(time) = message.time() {
        details += &format!("{} UTC", time.strftime("%Y-%m-%d %H:%M"));
    }
    if message.incomplete {
        details += " (incomplete)";
    }
    let mut body = match message.role {
        Role::Assistant => to_html(&message.content),
        Role::User | Role::System | Role::Tool => {
            format!("<p class=\"typed\">{}</p>\n", escape_html(&message.content))
        }
    };
    body.extend(message.attachments.iter().map(attachment));

    let role = message.role.as_str();
    let author = escape_html(author_of(message));
    format!(
        "<article class=\"{role}\">\n<header><b>{author}</b> {details}</header>\n\
         <div dir=\"auto\">{body}</div>\n</article>\n"
    )
}

fn attachment(file: &Attachment) -> String {
    let name = escape_html(&file.name);
    let Attachment { media_type, data, .. } = file;
    match data {
        Some(data) if Attachment::IMAGE_TYPES.contains(&media_type.as_str()) => {
            format!("<img alt=\"{name}\" src=\"data:{media_type};base64,{}\">\n", escape_html(data))
        }
        _ => format!("<p class=\"file\">Attached: {name}</p>\n"),
    }
}
