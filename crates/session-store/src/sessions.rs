//! What the tools mean, the same on every store.

use crate::{
    error::{Error, Result},
    store::{Kind, Label, NewSession, Span, Store},
};
use jiff::Timestamp;
use serde_json::value::{RawValue, to_raw_value};
use session_core::{
    Entry, Message, Role, SessionId, UserId,
    limits::{BATCH_MESSAGES, MIB, TITLE_CHARS},
    text, view,
    wire::{Context, Page},
};
use std::sync::Arc;

/// How much of a transcript is held at once while walking it.
const WALK_BYTES: usize = 4 * MIB;
/// `get_transcript` has no pages, so it needs a bound of its own.
const TRANSCRIPT_BYTES: usize = 128 * MIB;

/// One user's sessions in one store.
#[derive(Clone)]
pub struct Sessions {
    pub store: Arc<dyn Store>,
    pub user: UserId,
    /// Recorded on each message that is added.
    pub author: Option<String>,
    pub meaning: Arc<crate::search::Meaning>,
    pub bookmarks: Arc<crate::browse::Bookmarks>,
}

impl Sessions {
    pub fn create(&self, mut session: NewSession) -> Result<bool> {
        session.title = label("title", session.title)?;
        session.agent = label("agent", session.agent)?;
        self.store.create(&self.user, &session)
    }

    pub fn rename(&self, id: SessionId, title: String) -> Result<()> {
        let title = label("title", Some(title))?
            .ok_or_else(|| Error::Invalid("\"title\" must not be blank.".into()))?;
        self.store.label(&self.user, id, Label::Title(Some(title)))
    }

    pub fn set_agent(&self, id: SessionId, agent: Option<String>) -> Result<()> {
        self.store.label(&self.user, id, Label::Agent(label("agent", agent)?))
    }

    /// Adds messages that were just said, giving each an id and a time if it has none.
    pub fn append(&self, id: SessionId, messages: Vec<Message>) -> Result<u64> {
        let now = Timestamp::now();
        let stamp = |mut message: Message| {
            if message.role == Role::User
                && message.name.is_none()
                && !message.extra.contains_key("name")
            {
                message.name.clone_from(&self.author);
            }
            message.stamped(now)
        };
        self.restore(id, messages.into_iter().map(stamp).collect(), now)
    }

    /// Adds messages as they are, and marks the session as last used `at`.
    pub fn restore(&self, id: SessionId, mut messages: Vec<Message>, at: Timestamp) -> Result<u64> {
        if messages.len() > BATCH_MESSAGES {
            return Err(Error::Invalid(format!(
                "one call adds at most {BATCH_MESSAGES} messages; send several. None was added."
            )));
        }
        for (place, message) in messages.iter_mut().enumerate() {
            message.author = self.author.clone().or(message.author.take());
            message.validate().map_err(|cause| {
                Error::Invalid(format!("message {place}: {cause}. None was added."))
            })?;
        }
        self.store
            .append(&self.user, id, &messages, at)
            .inspect(|_| self.meaning.note_growth(self, Some(id)))
    }

    pub fn read(&self, id: SessionId, span: &Span) -> Result<Page> {
        self.store.read(&self.user, id, span)
    }

    pub fn entry(&self, id: SessionId, index: u64) -> Result<Option<Entry>> {
        Ok(self.read(id, &Span::starting(index, 1, 0))?.messages.pop())
    }

    /// Hands over the first `count` messages, a page at a time.
    pub fn walk<E: From<Error>>(
        &self,
        id: SessionId,
        count: u64,
        mut visit: impl FnMut(Vec<Entry>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut from = 0;
        loop {
            let page = self.read(
                id,
                &Span::starting(from, (count - from).min(BATCH_MESSAGES as u64), WALK_BYTES),
            )?;
            from = page.messages.last().map_or(page.count, |last| last.index + 1);
            visit(page.messages)?;
            if from >= count.min(page.count) {
                return Ok(());
            }
        }
    }

    /// The index of the message that an [`Entry::key`] names.
    pub fn position(&self, id: SessionId, key: &str) -> Result<Option<u64>> {
        Ok(self.store.position(&self.user, id, key)?.or_else(|| Entry::index_in(key)))
    }

    pub fn transcript(&self, id: SessionId) -> Result<Vec<view::PlainMessage>> {
        let Page { messages, count, .. } =
            self.read(id, &Span { max_bytes: TRANSCRIPT_BYTES, is_opening: true, ..Span::ALL })?;
        if (messages.len() as u64) < count {
            return Err(Error::Invalid(
                "the transcript is larger than 128 MiB; page through it with read_messages.".into(),
            ));
        }
        let plain = |Entry { message, .. }| view::PlainMessage {
            role: message.role,
            content: message.content,
        };
        Ok(view::plain(messages).into_iter().map(plain).collect())
    }

    /// The notes, the latest summary and up to `max_bytes` of what lies between it and `end`.
    pub fn context(
        &self,
        id: SessionId,
        max_bytes: usize,
        end: u64,
    ) -> Result<Context<Box<RawValue>>> {
        let head = self.store.head(&self.user, id)?;
        // Every read stops at this length, so that a concurrent writer cannot make them disagree.
        let before = |end: u64, span: Span| {
            Ok::<_, Error>(self.read(id, &Span { range: span.range.start..end, ..span })?.messages)
        };
        let count = head.info.count;
        let retracted = view::retracted(&before(count, Span::of_kind(Kind::Retraction))?);
        let stands = |entry: &Entry| !retracted.contains(entry.key().as_ref());
        let mut notes = before(count, Span::of_kind(Kind::Note))?;
        notes.retain(stands);

        let latest = |end| {
            Ok::<_, Error>(
                before(
                    end,
                    Span { max_bytes: 0, newest_first: true, ..Span::of_kind(Kind::Summary) },
                )?
                .pop(),
            )
        };
        let mut summary = latest(count)?;
        while let Some(dropped) = summary.take_if(|summary| !stands(summary)) {
            summary = latest(dropped.index)?;
        }
        let kept = summary.as_ref().map_or(Ok(0), |summary| self.first_kept(id, summary))?;
        let tail = Span { range: kept..count.min(end), max_bytes, newest_first: true, ..Span::ALL };
        let tail = self.store.read_stored(&self.user, id, &tail)?.messages;
        let start = tail.first().map_or(kept, |first| first.index);
        let mut messages = Vec::with_capacity(tail.len());
        for stored in tail {
            let plain = stored.as_plain_turn();
            if plain.is_some() && retracted.is_empty() {
                messages.extend(plain);
                continue;
            }
            let entry = stored.parse(id)?;
            if entry.message.role != Role::System && stands(&entry) {
                messages.extend(plain.or_else(|| to_raw_value(&entry).ok()));
            }
        }
        Ok(Context {
            session: head.info,
            revision: head.revision,
            notes,
            summary,
            messages,
            start,
            summarised: kept,
        })
    }

    /// The index of the first message that a summary does not cover.
    pub fn first_kept(&self, id: SessionId, summary: &Entry) -> Result<u64> {
        let named =
            summary.message.summary.as_ref().map(|mark| self.position(id, &mark.first_kept));
        Ok(named.transpose()?.flatten().map_or(summary.index, |index| index.min(summary.index)))
    }

    /// Copies the first `count` messages, or all, into a new session.
    pub fn fork(&self, id: SessionId, count: Option<u64>) -> Result<SessionId> {
        let head = self.store.head(&self.user, id)?;
        let count = count.map_or(head.info.count, |count| count.min(head.info.count));
        let title = head
            .titled
            .then(|| format!("{} (fork)", text::one_line(&head.info.title, TITLE_CHARS - 7)));
        let fork = NewSession { title, agent: head.info.agent, ..NewSession::untitled() };
        self.create(fork.clone())?;
        let copied = self.walk(id, count, |entries| {
            let messages: Vec<_> = entries.into_iter().map(|entry| entry.message).collect();
            self.store.append(&self.user, fork.id, &messages, Timestamp::now()).map(drop)
        });
        copied.inspect_err(|_| drop(self.store.delete(&self.user, fork.id, u64::MAX)))?;
        Ok(fork.id)
    }

    /// Removes a session and those that it delegated, from the store and the index, unless it has
    /// more than `at_most` messages.
    pub fn delete(&self, id: SessionId, at_most: u64) -> Result<()> {
        let mut doomed = vec![id];
        while let Some(next) = doomed.pop() {
            let children = match self.store.children(&self.user, next) {
                Err(Error::Damaged { .. }) => Vec::new(),
                children => children?,
            };
            let at_most = if next == id { at_most } else { u64::MAX };
            match self.store.delete(&self.user, next, at_most) {
                Ok(true) => doomed.extend(children),
                Ok(false) => {
                    return Err(Error::Invalid("the session is not empty, so it was kept.".into()));
                }
                Err(Error::NotFound(_)) if next != id => {}
                Err(error) => return Err(error),
            }
            self.store.index(&self.user).remove(next)?;
        }
        Ok(())
    }
}

/// A title or an agent's name as one printable line, or `None` if it is blank.
fn label(what: &str, text: Option<String>) -> Result<Option<String>> {
    let Some(text) = text else { return Ok(None) };
    if text.chars().count() > TITLE_CHARS {
        return Err(Error::Invalid(format!(
            "\"{what}\" is longer than the limit of {TITLE_CHARS} characters; shorten it."
        )));
    }
    Ok(Some(text::one_line(&text, TITLE_CHARS)).filter(|line| !line.is_empty()))
}
