//! Parts of a transcript as a reader wants them. None costs more in a long session.

use super::connection::Transcripts;
use crate::error::{ErrorKind, Result};
use jiff::Timestamp;
use session_core::{
    Entry, Role, SessionId, Source,
    recall::{Reason, RecallRecord},
    text, view,
    wire::SessionInfo,
};
use std::collections::{HashMap, HashSet};

const EXCERPT_MESSAGES: u64 = 60;
/// A retraction follows soon after what it takes back, so it is looked for this far on.
const MESSAGES_LOOKED_AHEAD: u64 = 60;
const SHOWN_TEXT_BYTES: usize = 100_000;

/// A stretch of a session.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// The session itself.
    pub session: SessionInfo,
    /// Changes when a stored message does.
    pub revision: String,
    /// The notes in force.
    pub notes: Vec<Entry>,
    /// All that is stored in the stretch. Attachments have their names and types, and no content.
    pub entries: Vec<Entry>,
    /// The keys of those that were taken back.
    pub retracted: HashSet<String>,
    /// The indexes of those whose text was cut for its length.
    pub shortened: HashSet<u64>,
}

/// One thing that was recalled for a reply, as it is stored now.
#[derive(Clone, Debug)]
pub struct Recalled {
    /// Its words, or `None` if they have been erased or replaced since.
    pub text: Option<String>,
    /// The memory's id, if it is one.
    pub memory: Option<String>,
    /// The message that it is, or came from.
    pub source: Option<Source>,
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
    /// The messages around an index, or else the last ones.
    pub async fn excerpt(&self, id: SessionId, around: Option<u64>) -> Result<Excerpt> {
        let context = self.read_context(id, 1, Some(0)).await?;
        let count = context.session.count;
        let end =
            around.map_or(count, |index| index.saturating_add(EXCERPT_MESSAGES / 2).min(count));
        let mut excerpt = Excerpt {
            session: context.session,
            revision: context.revision,
            notes: context.notes,
            entries: Vec::new(),
            retracted: HashSet::new(),
            shortened: HashSet::new(),
        };

        let mut next = end.saturating_sub(EXCERPT_MESSAGES);
        let last = count.min(end + MESSAGES_LOOKED_AHEAD);
        while next < last {
            let page = self.read_page(id, next, Some(last - next)).await?;
            next = page.messages.last().map_or(last, |entry| entry.index + 1);
            excerpt.retracted.extend(view::retracted(&page.messages));
            for entry in page.messages.into_iter().filter(|entry| entry.index < end) {
                excerpt.add(entry);
            }
        }
        Ok(excerpt)
    }

    /// A session's length and revision. While both stay the same, so does all that it holds.
    pub async fn version(&self, id: SessionId) -> Result<(u64, String)> {
        let page = self.read_page(id, 0, Some(0)).await?;
        Ok((page.count, page.revision))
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
        let words = text::head(&full_text[full_text.floor_char_boundary(offset)..], length);
        Ok(Recalled {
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
            title: String::new(),
            role: Role::User,
            speaker: None,
            time: None,
            reason,
        }
    }
}

impl Excerpt {
    fn add(&mut self, mut entry: Entry) {
        let message = &mut entry.message;
        if message.content.len() > SHOWN_TEXT_BYTES {
            message.content = text::head(&message.content, SHOWN_TEXT_BYTES).to_owned();
            self.shortened.insert(entry.index);
        }
        for attachment in &mut message.attachments {
            attachment.text = None;
            attachment.data = None;
        }
        self.entries.push(entry);
    }
}
