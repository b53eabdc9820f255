//! The part of a session that a chat holds, kept in step with the store by reading only what is new.

use crate::{
    context::{Budget, tokens},
    error::{Error, ErrorKind, Result},
    transcripts::Transcripts,
};
use chatbot_env::user_files::ReplySpool;
use jiff::Timestamp;
use session_core::{
    Entry, Message, Role, SessionId,
    erasure::Given,
    limits::MESSAGE_BYTES,
    recall::Recollection,
    tools::StartSession,
    wire::{AppendReceipt, Context, SessionInfo},
};
use std::{
    collections::HashSet,
    sync::{Arc, Mutex, PoisonError},
};

/// A first look is enough to learn a session's agent and model, and is all of most sessions.
const FIRST_LOOK_BYTES: usize = 16 * 1024;
/// Stored JSON for each token of a request; reading too little only costs another read.
const BYTES_PER_TOKEN: usize = 9;
/// A bound, in case a long stretch holds only what is retracted or empty.
const MOST_READS_BACK: usize = 32;
/// Two at a time fit any request, and keep a retraction with what replaces it.
const MESSAGES_PER_APPEND: usize = 2;
/// The revision of a new session, which is known to be empty without asking.
const NOT_YET_READ: &str = "";

pub struct SessionView {
    pub context: Context,
    /// Messages that the server has not acknowledged. They go again, under the same ids.
    pub unsent: Vec<Message>,
    /// The files that hold the text of the unsent replies.
    pub spools: Vec<Arc<Mutex<ReplySpool>>>,
    /// What the model was given for the unsent messages that it wrote or caused.
    given: Option<Given>,
    /// The session's length after our latest append.
    pub stored_count: u64,
    /// If not, what is added stays in this view, and nothing is written.
    pub is_stored: bool,
    /// It shows a program's own history. What is added is stored, and nothing is read back.
    pub is_resent: bool,
    /// The session is to be made private before anything more is stored in it.
    pub must_be_private: bool,
    /// The latest append showed that nobody else has written, so there is nothing to read.
    is_current: bool,
    /// The length up to which the user knows the session, and the ids of what we have sent since.
    known_count: u64,
    own_ids: HashSet<String>,
    transcripts: Transcripts,
}

/// Messages that no store would take, handed back so that their words are not lost.
pub struct RefusedMessages {
    pub error: Error,
    pub messages: Vec<Message>,
}

impl SessionView {
    pub async fn open(transcripts: &Transcripts, id: SessionId) -> Result<Self> {
        let context = transcripts.read_context(id, FIRST_LOOK_BYTES, None).await?;
        Ok(Self::new(transcripts, context))
    }

    pub async fn start(transcripts: &Transcripts, start: StartSession) -> Result<Self> {
        let session_id = transcripts.start_session(start.clone()).await?;
        Ok(Self::empty(transcripts, session_id, start))
    }

    pub fn empty(transcripts: &Transcripts, session_id: SessionId, start: StartSession) -> Self {
        let now = Timestamp::now();
        let session = SessionInfo {
            session_id,
            title: String::new(),
            created_at: now,
            updated_at: now,
            count: 0,
            agent: start.agent,
            parent: start.parent,
            damage: None,
        };
        let context = Context {
            session,
            revision: NOT_YET_READ.to_owned(),
            notes: Vec::new(),
            summary: None,
            messages: Vec::new(),
            start: 0,
            summarised: 0,
        };
        Self::new(transcripts, context)
    }

    fn new(transcripts: &Transcripts, context: Context) -> Self {
        Self {
            known_count: context.session.count,
            stored_count: context.session.count,
            own_ids: HashSet::new(),
            context,
            unsent: Vec::new(),
            spools: Vec::new(),
            given: None,
            is_stored: true,
            is_resent: false,
            must_be_private: false,
            is_current: false,
            transcripts: transcripts.clone(),
        }
    }

    pub fn id(&self) -> SessionId {
        self.context.session.session_id
    }

    /// Takes `history` in place of all that is stored. Those of it that are queued must have their
    /// ids.
    pub fn show_only(&mut self, history: Vec<Entry>) {
        self.is_resent = true;
        self.context.messages = history;
        self.context.notes.clear();
        self.context.summary = None;
        self.context.start = 0;
        self.context.summarised = 0;
    }

    /// Gives each message an id and a time, and puts them in line for [`Self::send_unsent`].
    /// If one cannot be stored at all, none is queued.
    pub fn queue(&mut self, messages: Vec<Message>) -> Result<(), RefusedMessages> {
        let now = Timestamp::now();
        let stamped: Vec<Message> = messages.into_iter().map(|new| new.stamped(now)).collect();
        if let Err(cause) = stamped.iter().try_for_each(Message::validate) {
            return Err(RefusedMessages { error: cause.into(), messages: stamped });
        }
        self.unsent.extend(stamped);
        Ok(())
    }

    /// Returns once `message`, and any that failed before, are durable.
    pub async fn store(&mut self, message: Message) -> Result<()> {
        self.queue(vec![message]).map_err(|refused| refused.error)?;
        self.send_unsent().await
    }

    /// The ids of all that a request from this view holds.
    pub fn given_with(&self, recalled: &Recollection) -> Given {
        let Context { messages, notes, summary, .. } = &self.context;
        Given::new(messages.iter().chain(notes).chain(summary), recalled)
    }

    /// As [`Self::store`], for a reply, a result or a summary. If any of what the model was `given`
    /// has been erased since, the message may repeat it, and is dropped.
    pub async fn store_answer(&mut self, message: Message, given: &Given) -> Result<()> {
        self.given = Some(given.clone());
        self.queue(vec![message]).map_err(|refused| refused.error)?;
        self.send_until_refused().await
    }

    /// An answer that is dropped now must not hold up what the user has written since.
    pub async fn send_unsent(&mut self) -> Result<()> {
        match self.send_until_refused().await {
            Err(error) if error.kind() == ErrorKind::Erased => self.send_until_refused().await,
            outcome => outcome,
        }
    }

    async fn send_until_refused(&mut self) -> Result<()> {
        self.is_current = false;
        self.own_ids.extend(self.unsent.iter().filter_map(|message| message.id.clone()));
        if !self.is_stored {
            for message in std::mem::take(&mut self.unsent) {
                self.add(Entry { index: self.context.session.count, message });
            }
        }
        if self.must_be_private && self.is_stored {
            self.transcripts.make_private_alone(self.id()).await?;
            self.must_be_private = false;
        }
        while !self.unsent.is_empty() {
            let length = self.unsent.len().min(MESSAGES_PER_APPEND);
            let appending =
                self.transcripts.append(self.id(), &self.unsent[..length], self.given.as_ref());
            let receipt = appending.await.inspect_err(|error| {
                if error.kind() == ErrorKind::Erased {
                    self.drop_unsent_answers();
                }
            })?;
            let stored: Vec<Message> = self.unsent.drain(..length).collect();
            self.stored_count = receipt.count;
            if self.is_resent {
                self.add_to_resent(stored, receipt.count);
            } else {
                self.is_current = self.add_own(stored, receipt);
            }
        }
        self.given = None;
        self.remove_spools();
        Ok(())
    }

    fn drop_unsent_answers(&mut self) {
        self.unsent.retain(|message| {
            matches!(message.role, Role::User | Role::System) && message.summary.is_none()
        });
        self.given = None;
        self.remove_spools();
    }

    /// What others have said since the last call, as far as the view has read.
    pub fn take_news(&mut self) -> Vec<Entry> {
        let is_news = |entry: &&Entry| {
            let Message { id, role, content, .. } = &entry.message;
            let is_own = id.as_ref().is_some_and(|id| self.own_ids.contains(id));
            entry.index >= self.known_count && !is_own && *role != Role::Tool && !content.is_empty()
        };
        let mut news: Vec<Entry> = self
            .context
            .messages
            .iter()
            .chain(&self.context.notes)
            .filter(is_news)
            .cloned()
            .collect();
        news.sort_by_key(|entry| entry.index);
        self.known_count = self.context.session.count;
        self.own_ids.clear();
        news
    }

    /// Gives up on storing them in this session.
    pub fn take_unsent(&mut self) -> Vec<Message> {
        self.given = None;
        self.remove_spools();
        std::mem::take(&mut self.unsent)
    }

    fn remove_spools(&mut self) {
        for spool in self.spools.drain(..) {
            spool.lock().unwrap_or_else(PoisonError::into_inner).remove();
        }
    }

    /// Adds what we have just stored, if the receipt shows that nothing else has changed.
    fn add_own(&mut self, stored: Vec<Message>, receipt: AppendReceipt) -> bool {
        let first_index = self.context.session.count;
        let is_all_that_is_new = first_index + stored.len() as u64 == receipt.count;
        let is_same_revision =
            [NOT_YET_READ, &receipt.revision].contains(&self.context.revision.as_str());
        // After a lost answer we may have read them already, and the count would mislead.
        let is_known = stored.iter().any(|message| self.holds(message));
        if !is_all_that_is_new || !is_same_revision || is_known || !stored.iter().all(only_adds) {
            return false;
        }

        self.context.revision = receipt.revision;
        for (index, mut message) in (first_index..).zip(stored) {
            if let Some(author) = &receipt.author {
                message.sign(author);
            }
            self.add(Entry { index, message });
        }
        true
    }

    fn add_to_resent(&mut self, stored: Vec<Message>, count: u64) {
        let first_index = count.saturating_sub(stored.len() as u64);
        for (index, message) in (first_index..).zip(stored) {
            if !self.holds(&message) {
                self.add(Entry { index, message });
            }
        }
        self.context.session.count = count;
    }

    fn holds(&self, message: &Message) -> bool {
        let mut entries = self.context.messages.iter().chain(&self.context.notes);
        entries.any(|entry| entry.message.id == message.id)
    }

    fn add(&mut self, entry: Entry) {
        self.context.session.count = entry.index + 1;
        if entry.message.is_note() {
            self.context.notes.push(entry);
        } else if entry.message.role != Role::System {
            self.context.messages.push(entry);
        }
    }

    /// As [`Self::refresh`], right after an append, whose receipt may have made it needless.
    pub async fn refresh_after_append(&mut self, budget: Budget) -> Result<()> {
        if std::mem::take(&mut self.is_current) {
            return Ok(());
        }
        self.refresh(budget).await
    }

    /// Brings the view up to date, reading only what is new if nothing older has changed.
    pub async fn refresh(&mut self, budget: Budget) -> Result<()> {
        self.is_current = false;
        if !self.is_stored || self.is_resent {
            return Ok(());
        }
        if self.context.revision != NOT_YET_READ && self.read_additions().await? {
            return Ok(());
        }
        let max_bytes = read_size(budget);
        self.context = self.transcripts.read_context(self.id(), max_bytes, None).await?;
        Ok(())
    }

    /// Says whether that was enough.
    async fn read_additions(&mut self) -> Result<bool> {
        let known = self.context.session.count;
        let page = self.transcripts.read_page(self.id(), known, None).await?;
        let is_all_that_is_new = known + page.messages.len() as u64 == page.count;
        let has_only_additions = page.messages.iter().all(|entry| only_adds(&entry.message));
        if page.revision != self.context.revision || !is_all_that_is_new || !has_only_additions {
            return Ok(false);
        }
        for entry in page.messages {
            self.add(entry);
        }
        Ok(true)
    }

    /// Reads further back until the view reaches the summary or holds more than a request can.
    pub async fn read_back(&mut self, budget: Budget) -> Result<()> {
        for _ in 0..MOST_READS_BACK {
            let start = self.context.start;
            if start <= self.context.summarised || fills(&self.context.messages, budget) {
                break;
            }
            let max_bytes = read_size(budget);
            let older = self.transcripts.read_context(self.id(), max_bytes, Some(start)).await?;
            self.context.start = older.start.min(start - 1);
            let newer = std::mem::replace(&mut self.context.messages, older.messages);
            self.context.messages.extend(newer);
        }
        Ok(())
    }
}

/// A summary or a retraction also changes what else is in view.
fn only_adds(message: &Message) -> bool {
    message.summary.is_none() && message.retracts.is_empty()
}

fn read_size(budget: Budget) -> usize {
    budget.usual.saturating_mul(BYTES_PER_TOKEN).clamp(FIRST_LOOK_BYTES, MESSAGE_BYTES)
}

/// Whether the entries hold the start of a turn, and more than a request has room for.
fn fills(entries: &[Entry], budget: Budget) -> bool {
    let mut total = 0;
    for Entry { message, .. } in entries {
        let size = tokens::of_stored(message);
        total += if message.role == Role::Tool { size.min(budget.tool_result()) } else { size };
    }
    let question = entries.iter().rfind(|entry| entry.message.role == Role::User);
    question.is_some_and(|question| {
        total > budget.request.min(budget.usual + tokens::of_stored(&question.message))
    })
}
