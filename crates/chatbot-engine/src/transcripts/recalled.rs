//! What was recalled for a stored reply, and keeping some of it from being recalled again.

use super::connection::Transcripts;
use crate::error::{ErrorKind, Result};
use jiff::Timestamp;
use session_core::{
    Role, Source,
    recall::{Reason, RecallRecord},
    text,
    tools::{ListWithheld, WithholdWords},
};
use std::{collections::HashMap, ops::Range};

/// One thing that was recalled for a reply, as it is stored now.
#[derive(Clone, Debug)]
pub struct Recalled {
    /// Its words, or `None` if they have been erased or replaced since.
    pub text: Option<String>,
    /// The memory's id, if it is one.
    pub memory: Option<String>,
    /// The message that it is, or came from.
    pub source: Option<Source>,
    /// Where a quotation stands in that message's [full text](session_core::Message::full_text).
    pub span: Range<usize>,
    /// The attached file that a quotation is from, such as "law.pdf, page 17".
    pub file: Option<String>,
    /// Some of it is no longer quoted.
    pub is_withheld: bool,
    /// The title of a quotation's session.
    pub title: String,
    /// Who said it.
    pub role: Role,
    /// On a shared server, the token whose holder said it.
    pub speaker: Option<String>,
    /// When it was said.
    pub time: Option<Timestamp>,
    /// Why it was recalled.
    pub reason: Reason,
}

impl Transcripts {
    /// Keeps some words of a message from being quoted in recall, or lets them be again.
    pub async fn withhold(&self, words: WithholdWords) -> Result<()> {
        self.ask(words).await.map(drop)
    }

    /// What was recalled for the reply at that place.
    pub async fn recalled_for(&self, reply: &Source) -> Result<Vec<Recalled>> {
        let records = self.source(reply).await?.map(|reply| reply.recalled()).unwrap_or_default();
        let memories = self.memories(self.place_of(reply.session_id).await?.project.id).await?;
        let mut titles = HashMap::new();
        let mut all = Vec::new();
        for record in records {
            match record {
                RecallRecord::Memory(id, reason) => {
                    let mut item = Recalled::gone(reason);
                    if let Some(memory) = memories.iter().find(|memory| memory.id == id) {
                        item.text = Some(memory.text.clone());
                        item.source = memory.sources.first().cloned();
                        item.speaker.clone_from(&memory.speaker);
                        item.time = memory.created_at.parse().ok();
                    }
                    all.push(Recalled { memory: Some(id), ..item });
                }
                RecallRecord::Quotation(session, index, offset, length, reason) => {
                    let mut item =
                        self.quotation(Source::new(session, index), offset, length, reason).await?;
                    if item.text.is_some() && !titles.contains_key(&session) {
                        titles.insert(session, self.session(session).await?.title);
                    }
                    item.title = titles.get(&session).cloned().unwrap_or_default();
                    all.push(item);
                }
            }
        }
        Ok(all)
    }

    async fn quotation(
        &self,
        source: Source,
        offset: usize,
        length: usize,
        reason: Reason,
    ) -> Result<Recalled> {
        let message = match self.source(&source).await {
            Err(error) if error.kind() == ErrorKind::Damaged => None,
            message => message?,
        };
        let Some(message) = message.filter(|message| !message.forgotten) else {
            return Ok(Recalled::gone(reason));
        };
        let full_text = message.full_text();
        let start = full_text.floor_char_boundary(offset);
        let words = text::head(&full_text[start..], length);
        let span = start..start + words.len();
        let withheld = ListWithheld { session_id: source.session_id, index: source.index };
        let withheld = self.ask(withheld).await?.spans;
        Ok(Recalled {
            file: message.file_at(span.clone()),
            is_withheld: withheld
                .iter()
                .any(|other| other.start < span.end && span.start < other.end),
            span,
            text: Some(words.to_owned()),
            source: Some(source),
            role: message.role,
            speaker: message.author.clone(),
            time: message.time(),
            ..Recalled::gone(reason)
        })
    }
}

impl Recalled {
    fn gone(reason: Reason) -> Self {
        Self {
            text: None,
            memory: None,
            source: None,
            span: 0..0,
            file: None,
            is_withheld: false,
            title: String::new(),
            role: Role::User,
            speaker: None,
            time: None,
            reason,
        }
    }
}
