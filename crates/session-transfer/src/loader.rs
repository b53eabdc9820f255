//! Feeds conversations to an archive: small ones many at a time, and a large one by itself.

use crate::{
    archive::{Archive, Header},
    error::Error,
    report::{EMPTY_CONVERSATIONS, ERASED_HERE, Report, UNSTORABLE},
    single::SingleSession,
};
use session_core::{
    Message, SessionId,
    conversation::{Conversation, Erased, Imported},
    filing::Filing,
    limits::{BATCH_MESSAGES, MIB, TITLE_CHARS},
    text,
};
use std::{
    collections::{HashMap, HashSet},
    mem,
};

/// Each is held several times over on its way to the store.
const BATCH_BYTES: usize = MIB;
const CANNOT_SYNC: &str = "the transcript server cannot take a sync. Either our token's role does \
    not allow it, or --server needs a chatbot-server of this release or later";

pub(crate) struct Loader<'a> {
    pub archive: &'a dyn Archive,
    pub report: Report,
    /// The sessions that could not be added to.
    pub damaged: HashSet<SessionId>,
    pub last_met: Option<SessionId>,
    erased: Erased,
    open: Option<OpenConversation>,
    queue: Vec<Conversation>,
    queue_bytes: usize,
    /// The conversations that were met, and whether each gained a message.
    met: HashMap<SessionId, bool>,
}

struct OpenConversation {
    /// With the messages that are not sent yet.
    conversation: Conversation,
    bytes: usize,
    /// How many storable messages the input has had, new or not.
    offered: u64,
    /// Set once it has outgrown one batch.
    single: Option<SingleSession>,
}

impl<'a> Loader<'a> {
    pub fn new(archive: &'a dyn Archive, erased: Erased) -> Self {
        Self {
            archive,
            report: Report::default(),
            damaged: HashSet::new(),
            last_met: None,
            erased,
            open: None,
            queue: Vec::new(),
            queue_bytes: 0,
            met: HashMap::new(),
        }
    }

    /// Whether a conversation was begun and is not finished.
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Loads a conversation that was read whole, even one with no messages.
    pub fn load(
        &mut self,
        header: Header,
        filing: Filing,
        messages: Vec<Message>,
    ) -> Result<(), Error> {
        self.begin(header, filing)?;
        for message in messages {
            self.push(message)?;
        }
        self.finish()
    }

    /// Loads a conversation of the program `source`, unless it is empty.
    pub fn load_from(
        &mut self,
        source: &str,
        header: Header,
        messages: Vec<Message>,
    ) -> Result<(), Error> {
        if messages.is_empty() {
            self.report.skip(EMPTY_CONVERSATIONS, 1);
            return Ok(());
        }
        let mut filing = Filing::default();
        filing.source = Some(source.to_owned());
        self.load(header, filing, messages)
    }

    /// Finishes the open conversation, and opens another.
    pub fn begin(&mut self, header: Header, filing: Filing) -> Result<(), Error> {
        self.finish()?;

        let mut conversation = Conversation::new(header.id, header.created_at);
        conversation.title = header.title.map(|title| text::one_line(&title, TITLE_CHARS));
        conversation.agent = header.agent;
        conversation.parent = header.parent;
        conversation.updated_at = header.updated_at;
        conversation.filing = filing;
        self.open = Some(OpenConversation { conversation, bytes: 0, offered: 0, single: None });
        Ok(())
    }

    pub fn push(&mut self, message: Message) -> Result<(), Error> {
        if message.validate().is_err() {
            self.report.skip(UNSTORABLE, 1);
            return Ok(());
        }
        let Some(open) = &mut self.open else { return Ok(()) };

        let bytes = message.to_json().len();
        let waiting = open.conversation.messages.len();
        if waiting == BATCH_MESSAGES || (waiting > 0 && open.bytes + bytes > BATCH_BYTES) {
            let single = match &mut open.single {
                Some(single) => single,
                None => open.single.insert(SingleSession::begin(self.archive, &open.conversation)?),
            };
            single.add(self.archive, mem::take(&mut open.conversation.messages))?;
            open.bytes = 0;
        }

        open.offered += 1;
        open.bytes += bytes;
        open.conversation.messages.push(message);
        Ok(())
    }

    /// Ends the open conversation, if there is one.
    pub fn finish(&mut self) -> Result<(), Error> {
        let Some(OpenConversation { conversation, bytes, offered, single }) = self.open.take()
        else {
            return Ok(());
        };
        let Some(mut single) = single else {
            return self.enqueue(conversation, bytes);
        };
        // Its parent, or an earlier part of it, may be waiting.
        self.flush()?;
        single.add(self.archive, conversation.messages)?;
        let added = single.finish(self.archive)?;
        self.meet(conversation.id);
        self.count(conversation.id, offered, added);
        Ok(())
    }

    /// Takes a conversation, or a further part of one, whose messages are valid and take `bytes`.
    pub fn enqueue(&mut self, conversation: Conversation, bytes: usize) -> Result<(), Error> {
        if self.queue.len() == BATCH_MESSAGES || self.queue_bytes + bytes > BATCH_BYTES {
            self.flush()?;
        }
        self.meet(conversation.id);
        self.queue_bytes += bytes;
        self.queue.push(conversation);
        Ok(())
    }

    /// Counts a conversation, once however many parts it comes in.
    pub fn meet(&mut self, id: SessionId) {
        self.last_met = Some(id);
        self.met.entry(id).or_default();
        self.report.conversations = self.met.len() as u64;
    }

    /// Stores all that is waiting.
    pub fn flush(&mut self) -> Result<(), Error> {
        let queue = mem::take(&mut self.queue);
        self.queue_bytes = 0;
        if queue.is_empty() {
            return Ok(());
        }
        let outcomes = self.archive.add_all(&queue, self.erased).map_err(Error::Archive)?;
        if outcomes.is_none() && self.erased == Erased::Skip {
            return Err(Error::Archive(CANNOT_SYNC.into()));
        }

        let mut outcomes = outcomes.unwrap_or_default().into_iter();
        for conversation in queue {
            let Imported { added, erased, damage, .. } = outcomes.next().unwrap_or_default();
            let id = conversation.id;
            if let Some(damage) = damage {
                if self.damaged.insert(id) {
                    self.report.problems.push(damage.trim_end_matches('.').to_owned());
                }
                continue;
            }
            let offered = (conversation.messages.len() as u64).saturating_sub(erased);
            let added = match added {
                Some(added) => added,
                None => self.store_singly(conversation)?,
            };
            self.report.skip(ERASED_HERE, erased as usize);
            self.count(id, offered, added);
        }
        Ok(())
    }

    /// Ends a file. A bad one does not stop the others, and what it held before the fault is kept.
    pub fn finish_file(&mut self, outcome: Result<(), Error>) -> Result<(), Error> {
        match outcome {
            Ok(()) => {}
            Err(Error::Input { path, cause }) => {
                self.report.problems.push(format!("{}: {cause}", path.display()));
            }
            Err(error) => return Err(error),
        }
        self.finish()
    }

    fn store_singly(&self, conversation: Conversation) -> Result<u64, Error> {
        let mut single = SingleSession::begin(self.archive, &conversation)?;
        single.add(self.archive, conversation.messages)?;
        single.finish(self.archive)
    }

    fn count(&mut self, id: SessionId, offered: u64, added: u64) {
        if added > 0 && self.met.insert(id, true) != Some(true) {
            self.report.changed += 1;
        }
        self.report.added += added;
        self.report.already_there += offered.saturating_sub(added);
    }
}
