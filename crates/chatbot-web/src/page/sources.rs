//! What was recalled for a reply: as chips beneath it, and in a dialog where each can be turned down.

use super::{
    frame::{DONE, Page, dialog, render},
    words,
};
use crate::{failure::Result, visitor::Visitor};
use askama::Template;
use axum::{
    Form,
    extract::{Path, Query},
    http::StatusCode,
};
use chatbot_engine::{Access, Recalled};
use serde::Deserialize;
use session_core::{Role, SessionId, Source, tools::WithholdWords};

const CHIPS_SHOWN: usize = 3;

/// One thing that was recalled, with its place among them.
struct Used {
    place: usize,
    recalled: Recalled,
    /// Who said it, if that was not whoever asked.
    colleague: Option<String>,
}

#[derive(Template)]
#[template(path = "source_chips.html")]
struct Chips {
    /// That of the dialog.
    address: String,
    quotations: Vec<Used>,
    memories: usize,
    more: usize,
}

#[derive(Template)]
#[template(path = "sources.html")]
struct Sources {
    items: Vec<Used>,
    can_write: bool,
    can_erase: bool,
}

/// With neither, it is all of them.
#[derive(Deserialize)]
pub(super) struct Choice {
    place: Option<usize>,
    memories: Option<String>,
}

pub(super) async fn chips(
    visitor: Visitor,
    Path((id, index)): Path<(SessionId, u64)>,
) -> Result<Page> {
    let all = used_for(&visitor, &Source::new(id, index)).await?;
    let (memories, others): (Vec<_>, Vec<_>) = all.into_iter().partition(Used::is_memory);

    let (mut quotations, mut more) = (Vec::<Used>::new(), 0);
    for used in others {
        if quotations.iter().any(|shown| shown.name() == used.name()) {
            continue;
        }
        if used.recalled.text.is_some() && quotations.len() < CHIPS_SHOWN {
            quotations.push(used);
        } else {
            more += 1;
        }
    }
    render(&Chips {
        address: format!("/s/{id}/{index}/sources"),
        more,
        quotations,
        memories: memories.len(),
    })
}

pub(super) async fn list(
    visitor: Visitor,
    Path((id, index)): Path<(SessionId, u64)>,
    Query(choice): Query<Choice>,
) -> Result<Page> {
    let mut items = used_for(&visitor, &Source::new(id, index)).await?;
    let chosen = items.iter().find(|used| Some(used.place) == choice.place).map(Used::name);
    items.retain(|used| match &chosen {
        Some(name) => used.name() == *name,
        None => choice.memories.is_none() || used.is_memory(),
    });
    let body = Sources { items, can_write: visitor.can_write(), can_erase: visitor.can_erase() };
    dialog(&visitor, "What the model was given", &body).await
}

pub(super) async fn withhold(
    visitor: Visitor,
    Form(words): Form<WithholdWords>,
) -> Result<StatusCode> {
    visitor.require(Access::Write)?;
    let visitor = visitor.about_chat(Some(words.session_id)).await;
    visitor.transcripts().withhold(words).await?;
    Ok(DONE)
}

async fn used_for(visitor: &Visitor, reply: &Source) -> Result<Vec<Used>> {
    let transcripts = visitor.transcripts();
    let (all, reply) =
        tokio::try_join!(transcripts.recalled_for(reply), transcripts.source(reply))?;
    let asker = reply.and_then(|reply| reply.author);
    let used = |(place, recalled): (usize, Recalled)| {
        let is_another = |speaker: &String| asker.as_ref().is_some_and(|asker| asker != speaker);
        Used { place, colleague: recalled.speaker.clone().filter(is_another), recalled }
    };
    Ok(all.into_iter().enumerate().map(used).collect())
}

impl Used {
    fn is_memory(&self) -> bool {
        self.recalled.memory.is_some()
    }

    /// The chat, or the file and its page.
    fn name(&self) -> String {
        match &self.recalled.file {
            Some(file) => file.clone(),
            None if self.is_memory() => "A memory".to_owned(),
            None => words::title(&self.recalled.title).to_owned(),
        }
    }

    fn icon(&self) -> &'static str {
        match &self.recalled.file {
            Some(_) => "file",
            None if self.is_memory() => "memory",
            None => "chat",
        }
    }

    fn address(&self) -> String {
        let Recalled { source, span, .. } = &self.recalled;
        source
            .as_ref()
            .map_or("/memories".to_owned(), |source| words::address_of_words(source, span))
    }

    /// `None` for a file's words and a memory of one's own.
    fn speaker(&self) -> Option<&str> {
        match self.recalled.role {
            _ if self.recalled.file.is_some() => None,
            _ if self.is_memory() => self.colleague.as_deref(),
            Role::User => Some(self.colleague.as_deref().unwrap_or("You")),
            Role::Assistant => Some("The model"),
            Role::System | Role::Tool => Some("A tool"),
        }
    }

    fn refusal(&self) -> &'static str {
        if self.speaker() == Some("You") { "Not about me" } else { "Don't use this" }
    }
}
