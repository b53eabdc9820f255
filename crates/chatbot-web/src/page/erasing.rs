//! Erasing, in two steps: what would go, and then what went. The text is only ever in a request's
//! body, so that no browser's history or proxy's log keeps it.

use super::frame::{Page, framed, render, sentence};
use crate::{
    failure::{Failure, Result},
    running,
    visitor::Visitor,
};
use askama::Template;
use axum::Form;
use chatbot_engine::Access;
use serde::Deserialize;
use session_core::{
    SessionId, Source,
    erasure::{Erasure, Preview, Target},
};

#[derive(Template, Default)]
#[template(path = "erase.html")]
struct ErasePage {
    request: Request,
    preview: Option<Preview>,
    erasure: Option<Erasure>,
}

#[derive(Default, Deserialize)]
pub(super) struct Request {
    text: Option<String>,
    memory: Option<String>,
    session: Option<SessionId>,
    index: Option<u64>,
    confirmed: Option<String>,
}

pub(super) async fn ask(visitor: Visitor) -> Result<Page> {
    visitor.require(Access::Erase)?;
    framed(&visitor, "Forget", None, render(&ErasePage::default())?).await
}

pub(super) async fn erase(visitor: Visitor, Form(request): Form<Request>) -> Result<Page> {
    visitor.require(Access::Erase)?;
    let target = request.target()?;
    let mut page = ErasePage::default();
    if request.confirmed.is_some() {
        if let Some(id) = request.session {
            running::stop(&visitor, id).await;
        }
        let erasure = visitor.transcripts().erase(&target).await;
        visitor.account.turns.drop_idle();
        page.erasure = Some(erasure?);
    } else {
        page.preview = Some(visitor.transcripts().preview_erasure(&target).await?);
    }
    page.request = request;
    framed(&visitor, "Forget", None, render(&page)?).await
}

impl Request {
    fn target(&self) -> Result<Target> {
        Ok(match (&self.text, &self.memory, self.session, self.index) {
            (Some(text), None, None, None) => Target::Text(text.clone()),
            (None, Some(id), None, None) => Target::Memory(id.clone()),
            (None, None, Some(id), None) => Target::Session(id),
            (None, None, Some(id), Some(index)) => Target::Message(Source::new(id, index)),
            _ => return Err(Failure::invalid("name one text, memory, chat or message to erase")),
        })
    }
}

/// Such as "2 messages, 1 memory".
fn amounts(erasure: &Erasure) -> String {
    let mut parts = Vec::new();
    for (count, one, many) in [
        (erasure.sessions, "chat", "chats"),
        (erasure.messages, "message", "messages"),
        (erasure.memories, "memory", "memories"),
    ] {
        if count > 0 {
            parts.push(format!("{count} {}", if count == 1 { one } else { many }));
        }
    }
    parts.join(", ")
}

/// Where those words can be read.
fn address_of(source: &Source) -> String {
    match source.session_id {
        SessionId::MEMORIES => "/memories".to_owned(),
        id => format!("/s/{id}/{}", source.index),
    }
}
