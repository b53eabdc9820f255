//! Feeds conversations to an archive: small ones many at a time, and a large one by itself.

use crate::{
    archive::{Archive, all_erasures},
    error::Error,
    placing::{ImportOptions, Placer},
    report::{EMPTY_CONVERSATIONS, ERASED_HERE, ERASURES, Report, UNSTORABLE},
    single::SingleSession,
    uploads::DocumentReader,
};
use session_core::{
    Message, SessionId, SessionKind,
    conversation::{Conversation, Erased, Imported},
    erasure::{ErasureRecord, Erasures},
    filing::Filing,
    limits::{BATCH_MESSAGES, MIB, TITLE_CHARS},
    text,
};
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    mem,
    sync::Arc,
};

/// Each is held several times over on its way to the store.
const BATCH_BYTES: usize = MIB;
const CANNOT_RESTORE: &str = "only an owner's token can restore what was erased";

pub(crate) struct Loader<'a> {
    pub archive: &'a dyn Archive,
    pub report: Report,
    /// The sessions that could not be added to.
    pub damaged: HashSet<SessionId>,
    pub last_met: Option<SessionId>,
    /// The records of erasures that the input holds.
    pub offered_erasures: BTreeMap<SessionId, ErasureRecord>,
    pub reader: Option<Arc<dyn DocumentReader>>,
    erased: Erased,
    placer: Placer,
    /// The archive's own, once a conversation that goes by itself needs them.
    erasures: Option<Erasures>,
    /// The sessions that the archive had, once they are needed.
    archived: Option<HashSet<SessionId>>,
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
    /// How many of those were sent on or left out, once it has outgrown one batch.
    passed: u64,
    /// How many of those stay out because the user has erased them.
    erased: u64,
    /// Set once any were sent on.
    single: Option<SingleSession>,
}

impl OpenConversation {
    fn of(conversation: Conversation) -> Self {
        let offered = conversation.messages.len() as u64;
        Self { conversation, bytes: 0, offered, passed: 0, erased: 0, single: None }
    }
}

impl<'a> Loader<'a> {
    pub fn new(
        archive: &'a dyn Archive,
        ImportOptions { erased, into, reader }: ImportOptions,
    ) -> Self {
        Self {
            archive,
            report: Report::default(),
            damaged: HashSet::new(),
            last_met: None,
            offered_erasures: BTreeMap::new(),
            reader,
            archived: None,
            erased,
            placer: Placer::new(into),
            erasures: None,
            open: None,
            queue: Vec::new(),
            queue_bytes: 0,
            met: HashMap::new(),
        }
    }

    /// Whether the archive had it, or this import has brought it.
    pub fn has_session(&mut self, id: SessionId) -> Result<bool, Error> {
        if self.archived.is_none() {
            let all = self.archive.sessions().map_err(Error::Archive)?;
            self.archived = Some(all.iter().map(|session| session.info.session_id).collect());
        }
        Ok(self.met.contains_key(&id)
            || self.archived.as_ref().is_some_and(|all| all.contains(&id)))
    }

    /// Whether a conversation was begun and is not finished.
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Loads a conversation that was read whole, even one with no messages.
    pub fn load(&mut self, mut conversation: Conversation) -> Result<(), Error> {
        if let Some(project) = self
            .placer
            .into
            .as_ref()
            .map(|project| project.id)
            .filter(|_| conversation.id.is_memories())
        {
            // The record knows them by the session that they come from.
            if self.erased == Erased::Skip {
                let erased = self.own_erasures()?.filter(&mut conversation, 0);
                self.report.skip(ERASED_HERE, erased as usize);
            }
            (conversation.id, conversation.filing) = (project.memories(), Filing::default());
        }
        let messages = mem::take(&mut conversation.messages);
        self.begin(conversation)?;
        for message in messages {
            self.push(message)?;
        }
        self.finish()
    }

    /// Loads a conversation of the program `source`, unless it is empty.
    pub fn load_from(&mut self, source: &str, mut conversation: Conversation) -> Result<(), Error> {
        if conversation.messages.is_empty() {
            self.report.skip(EMPTY_CONVERSATIONS, 1);
            return Ok(());
        }
        conversation.filing.source = Some(source.to_owned());
        self.load(conversation)
    }

    /// Finishes the open conversation, and opens another, which has no messages yet.
    pub fn begin(&mut self, mut conversation: Conversation) -> Result<(), Error> {
        self.finish()?;
        conversation.title = conversation.title.map(|title| text::one_line(&title, TITLE_CHARS));
        self.placer.place(&mut conversation);
        self.open = Some(OpenConversation::of(conversation));
        Ok(())
    }

    pub fn push(&mut self, message: Message) -> Result<(), Error> {
        if message.validate().is_err() {
            self.report.skip(UNSTORABLE, 1);
            return Ok(());
        }
        let Some(mut open) = self.open.take() else { return Ok(()) };
        let bytes = message.to_json().len();
        let waiting = open.conversation.messages.len();
        if waiting == BATCH_MESSAGES || (waiting > 0 && open.bytes + bytes > BATCH_BYTES) {
            self.pass_on(&mut open)?;
        }

        open.offered += 1;
        open.bytes += bytes;
        open.conversation.messages.push(message);
        self.open = Some(open);
        Ok(())
    }

    /// Sends the waiting messages of a conversation that goes by itself. The archive does not see
    /// that whole, so what was erased is taken out here.
    fn pass_on(&mut self, open: &mut OpenConversation) -> Result<(), Error> {
        let archive = self.archive;
        let erased = self.erased;
        let erasures = self.own_erasures()?;
        let conversation = &mut open.conversation;
        let first_index = mem::replace(&mut open.passed, open.offered);
        open.bytes = 0;
        if erased == Erased::Skip {
            open.erased += erasures.filter(conversation, first_index);
        } else {
            let mut restoring = ErasureRecord::default();
            erasures.restore(conversation, first_index, &mut restoring);
            if !restoring.restored.is_empty() {
                let added = archive.add_erasures(restoring.into_parts()).map_err(Error::Archive)?;
                added.ok_or_else(|| Error::Archive(CANNOT_RESTORE.into()))?;
            }
        }
        if conversation.messages.is_empty() && open.erased > 0 {
            return Ok(());
        }

        let single = match &mut open.single {
            Some(single) => single,
            None => open.single.insert(SingleSession::begin(archive, conversation)?),
        };
        if self.erased == Erased::Restore {
            single.fill_markers(archive, conversation, first_index)?;
        }
        single.add(archive, mem::take(&mut conversation.messages))
    }

    fn own_erasures(&mut self) -> Result<&Erasures, Error> {
        let erasures = match self.erasures.take() {
            Some(erasures) => erasures,
            None => Erasures::new(all_erasures(self.archive)?),
        };
        Ok(self.erasures.insert(erasures))
    }

    pub fn finish(&mut self) -> Result<(), Error> {
        let Some(open) = self.open.take() else { return Ok(()) };
        if open.passed == 0 {
            return self.enqueue(open.conversation, open.bytes);
        }
        // Its parent, or an earlier part of it, may be waiting.
        self.flush()?;
        self.meet(open.conversation.id);
        self.finish_singly(open)
    }

    fn finish_singly(&mut self, mut open: OpenConversation) -> Result<(), Error> {
        self.pass_on(&mut open)?;
        let added = open.single.map(|single| single.finish(self.archive)).transpose()?;
        self.count(open.conversation.id, open.offered, open.erased, added.unwrap_or(0));
        Ok(())
    }

    /// Takes a conversation, or a further part of one, whose messages are valid and take `bytes`.
    pub fn enqueue(&mut self, mut conversation: Conversation, bytes: usize) -> Result<(), Error> {
        self.placer.place(&mut conversation);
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
        if self.met.contains_key(&id) {
            return;
        }
        self.met.insert(id, false);
        match id.kind() {
            SessionKind::Chat | SessionKind::Memories => self.report.conversations += 1,
            SessionKind::Project => self.report.projects += 1,
            SessionKind::Facts => {}
            SessionKind::File | SessionKind::Picture => self.report.files += 1,
        }
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        let queue = mem::take(&mut self.queue);
        self.queue_bytes = 0;
        if queue.is_empty() {
            return Ok(());
        }
        let outcomes = self.archive.add_all(&queue, self.erased).map_err(Error::Archive)?;
        let mut outcomes = outcomes.into_iter();
        for conversation in queue {
            let Imported { added, erased, damage } = outcomes.next().unwrap_or_default();
            let id = conversation.id;
            if let Some(damage) = damage {
                if self.damaged.insert(id) {
                    self.report.problems.push(damage.trim_end_matches('.').to_owned());
                }
                continue;
            }
            match added {
                Some(added) => self.count(id, conversation.messages.len() as u64, erased, added),
                None => self.finish_singly(OpenConversation::of(conversation))?,
            }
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

    /// Adds the input's records of erasures. They come last, since its sessions may hold what was
    /// said after a deletion. Whoever restores a backup wants nothing erased by it.
    pub fn add_erasures(&mut self) -> Result<(), Error> {
        if self.erased == Erased::Restore {
            return Ok(());
        }
        let mut batch = BTreeMap::new();
        let mut bytes = 0;
        while let Some((name, record)) = self.offered_erasures.pop_first() {
            bytes += serde_json::json!(record).to_string().len();
            batch.insert(name, record);
            if bytes < BATCH_BYTES / 4 && !self.offered_erasures.is_empty() {
                continue;
            }

            bytes = 0;
            let count = batch.len();
            match self.archive.add_erasures(mem::take(&mut batch)).map_err(Error::Archive)? {
                Some(erased) => {
                    self.report.erased_sessions += erased.sessions;
                    self.report.erased_messages += erased.messages + erased.memories;
                }
                None => self.report.skip(ERASURES, count),
            }
        }
        Ok(())
    }

    fn count(&mut self, id: SessionId, offered: u64, erased: u64, added: u64) {
        self.report.skip(ERASED_HERE, erased as usize);
        if !id.is_chat() && !id.is_memories() {
            return;
        }
        if added > 0 && self.met.insert(id, true) != Some(true) {
            self.report.changed += 1;
        }
        self.report.added += added;
        self.report.already_there += offered.saturating_sub(added + erased);
    }
}
