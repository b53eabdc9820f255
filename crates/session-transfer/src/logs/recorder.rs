//! Makes a session of what one log says, with no message that the archive has already.

use super::{
    known::{Known, Lineage, StoredSession},
    session::{Live, Said, Session},
    stored::{Digest, Holder},
};
use crate::{
    error::Error,
    loader::Loader,
    report::{COPIES, REWOUND, Report, UNSTORABLE},
    secrets,
};
use jiff::Timestamp;
use session_core::{
    Message, Role, SessionId,
    agents::{COPYING_TIME, Program},
    conversation::Conversation,
    limits::{BATCH_MESSAGES, MIB, PATH_BYTES, TITLE_CHARS},
    text,
};
use std::{mem, path::Path};

const PART_BYTES: usize = MIB;
/// About what a message's other fields take.
const FIELD_BYTES: usize = 128;
/// Who speaks in the user's role to a subagent.
const PARENT_AGENT: &str = "the main agent";

/// Which session a log is of, in its program's own ids.
#[derive(Default)]
pub(super) struct Origin {
    pub id: String,
    pub project: Option<String>,
    /// For a subagent, the session that started it.
    pub parent: Option<String>,
    pub forked_from: Option<String>,
    pub started: Option<Timestamp>,
}

/// Where a reading of a log begins.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Beginning,
    /// After the last reading, by which the session had messages of its own.
    Resumed,
}

pub(super) struct Recorder<'a, 'archive> {
    loader: &'a mut Loader<'archive>,
    known: &'a mut Known,
    program: Program,
    start: Start,
    /// For messages that have no time.
    last_time: Timestamp,
    title: Option<String>,
    session: Option<Session>,
}

impl<'a, 'archive> Recorder<'a, 'archive> {
    pub fn new(
        program: Program,
        start: Start,
        modified: Timestamp,
        loader: &'a mut Loader<'archive>,
        known: &'a mut Known,
    ) -> Self {
        Self { loader, known, program, start, last_time: modified, title: None, session: None }
    }

    pub fn report(&mut self) -> &mut Report {
        &mut self.loader.report
    }

    pub fn is_open(&self) -> bool {
        self.session.is_some()
    }

    /// Whether this reading may meet messages that are archived already.
    pub fn has_archived(&self) -> bool {
        self.session.as_ref().is_some_and(|session| !session.stored.is_empty())
    }

    pub fn is_resumed(&self) -> bool {
        self.start == Start::Resumed
    }

    pub fn set_title(&mut self, mut title: String) {
        secrets::mask(&mut title, self.report());
        self.title = Some(text::one_line(&title, TITLE_CHARS));
    }

    pub fn open(&mut self, origin: Origin) -> Result<(), Error> {
        self.last_time = origin.started.unwrap_or(self.last_time);
        let mut part = Conversation::new(self.program.session(&origin.id), self.last_time);
        part.parent = origin.parent.map(|id| self.program.session(&id));
        part.filing.source = Some(self.program.source().to_owned());
        part.filing.folder = origin.project.filter(|folder| folder.len() <= PATH_BYTES);
        part.filing.forked_from = origin.forked_from.map(|id| self.program.session(&id));

        let StoredSession { messages, first_time, line_ids } = match self.start {
            Start::Beginning => self.known.session(part.id, self.loader)?,
            Start::Resumed => StoredSession::default(),
        };
        self.session = Some(Session {
            part,
            part_bytes: 0,
            has_start_time: origin.started.is_some(),
            count: messages.len() as u64,
            stored: messages.into_iter().map(|message| (message.id, message)).collect(),
            first_stored_time: first_time,
            inherited: None,
            has_own_message: self.is_resumed(),
            line_ids,
            live: Vec::new(),
            rewound_before: Vec::new(),
        });
        Ok(())
    }

    pub fn say(&mut self, mut said: Said) -> Result<(), Error> {
        let Some(mut session) = self.session.take() else { return Ok(()) };
        secrets::mask(&mut said.text, self.report());
        self.last_time = said.time.unwrap_or(self.last_time);

        let id = said.id.clone().unwrap_or_else(|| session.line_ids.id_of(&said, session.part.id));
        let continues_copy =
            said.continues && session.live.last().is_some_and(|last| last.id.is_none());
        if continues_copy || self.is_copy(&said, &id, &mut session)? {
            self.report().skip(COPIES, 1);
            session.live.push(said.live(None));
        } else if !session.join_to_last(&said) {
            let is_full = session.part.messages.len() == BATCH_MESSAGES;
            if is_full || session.part_bytes + said.text.len() > PART_BYTES {
                self.hand_on(&mut session)?;
            }
            self.add(said, id, &mut session);
        }
        self.session = Some(session);
        Ok(())
    }

    /// For a record that is no talk. An earlier release may have archived it as such.
    pub fn disown(&mut self, said: &Said) {
        let Some(session) = &mut self.session else { return };
        let id = said.id.clone().unwrap_or_else(|| session.line_ids.id_of(said, session.part.id));
        let archived = session.latest_version(&id).filter(|(_, stored)| !stored.is_retracted);
        session.retract(Vec::from_iter(archived.map(|(latest, _)| latest)), self.last_time);
    }

    /// The last message has turned out to be the program's own.
    pub fn disown_last(&mut self) {
        let last = self.session.as_mut().and_then(|session| session.live.pop()?.id);
        self.take_back(Vec::from_iter(last));
    }

    /// A turn with nothing to archive, such as an image alone, still counts in a rollback.
    pub fn pass_turn(&mut self) {
        if let Some(session) = &mut self.session {
            session.live.push(Live { opens_turn: true, id: None });
        }
    }

    /// Undoes the user's last `turns` messages, and all after them.
    pub fn roll_back(&mut self, turns: usize) {
        let Some(session) = &mut self.session else { return };
        let mut ids = Vec::new();
        let mut turns_left = turns;
        while turns_left > 0
            && let Some(Live { opens_turn, id }) = session.live.pop()
        {
            turns_left -= usize::from(opens_turn);
            ids.extend(id);
        }
        // A fork repeats its original's undone turns too, and the copy goes on after them.
        session.has_own_message = session.live.iter().any(|one| one.id.is_some());
        self.rewind(ids);
    }

    /// Leaves these messages out or, if they are archived already, retracts them.
    pub fn rewind(&mut self, ids: Vec<String>) {
        self.report().skip(REWOUND, ids.len());
        self.take_back(ids);
    }

    /// The same for a rewind that the log may only seem to have. The messages are archived, and retracted.
    pub fn rewind_keeping(&mut self, ids: Vec<String>) -> Result<(), Error> {
        let Some(mut session) = self.session.take() else { return Ok(()) };
        self.hand_on(&mut session)?;
        self.session = Some(session);
        self.rewind(ids);
        Ok(())
    }

    /// These were not rewound after all.
    pub fn revive(&mut self, ids: &[String]) -> Result<(), Error> {
        let Some(mut session) = self.session.take() else { return Ok(()) };
        self.hand_on(&mut session)?;
        session.revive(ids);
        self.session = Some(session);
        Ok(())
    }

    /// Retracts what the thread's earlier files said from that ordinal on. This one was begun at `time`.
    pub fn revert_to(&mut self, ordinal: u64, time: Option<Timestamp>) -> Result<(), Error> {
        let Some(session) = &mut self.session else { return Ok(()) };
        let mut placed = self.known.placed(session.part.id, self.loader)?;
        // Each later file counts the same ordinals anew.
        placed.retain(|one| {
            one.place.ordinal >= ordinal && (one.place.file_start == 0 || one.time < time)
        });
        self.loader.report.skip(REWOUND, placed.len());
        session.retract(placed.into_iter().map(|one| one.id).collect(), self.last_time);
        Ok(())
    }

    /// The session was forked at `time`, just before that ordinal of its original.
    pub fn fork_at(&mut self, ordinal: u64, time: Option<Timestamp>) -> Result<(), Error> {
        let Some(filing) = self.session.as_mut().map(|session| &mut session.part.filing) else {
            return Ok(());
        };
        let Some(original) = filing.forked_from else { return Ok(()) };
        let placed = self.known.placed(original, self.loader)?;
        let last = placed.iter().rfind(|one| {
            one.place.ordinal < ordinal && (one.place.file_start == 0 || one.time <= time)
        });
        filing.forked_at = last.map(|last| last.count_up_to_it);
        Ok(())
    }

    /// The log of this fork refers to its original's messages, and repeats none.
    pub fn expect_no_copies(&mut self) {
        if let Some(session) = &mut self.session {
            (session.inherited, session.first_stored_time) = (Some(Lineage::default()), None);
        }
    }

    pub fn take_thread_name(&mut self, thread: &str, log: &Path) {
        if let Some(name) = self.known.thread_names.of(thread, log).map(str::to_owned) {
            self.set_title(name);
        }
    }

    fn take_back(&mut self, ids: Vec<String>) {
        let Some(session) = &mut self.session else { return };
        let mut archived = Vec::new();
        for id in ids {
            let waiting = &mut session.part.messages;
            if let Some(place) = waiting.iter().rposition(|one| one.id.as_ref() == Some(&id)) {
                waiting.remove(place);
            }
            if let Some((latest, stored)) = session.latest_version(&id) {
                archived.extend((!stored.is_retracted).then_some(latest));
            } else if self.known.holder(&id).is_some_and(|holder| holder.session == session.part.id)
            {
                archived.push(id);
            }
        }
        session.retract(archived, self.last_time);
    }

    /// Says whether a later reading may resume.
    pub fn finish(mut self) -> Result<bool, Error> {
        let Some(mut session) = self.session.take() else { return Ok(false) };
        self.hand_on(&mut session)?;
        self.loader.meet(session.part.id);
        Ok(session.has_own_message && session.line_ids.are_in_place())
    }

    fn is_copy(&mut self, said: &Said, id: &str, session: &mut Session) -> Result<bool, Error> {
        let is_stored = session.stored.contains_key(&Digest::of(id));
        // Gemini CLI has no forks.
        if is_stored || self.program == Program::Gemini {
            return Ok(false);
        }
        if let Some(holder) = self.holder_of(said, session)? {
            if !session.has_own_message {
                session.part.filing.forked_from = Some(holder.session);
                session.part.filing.forked_at = Some(holder.count_up_to_it);
            }
            return Ok(true);
        }
        Ok(said.id.is_none() && self.repeats_original(said, session)?)
    }

    /// The other session that has this message under the same id.
    fn holder_of(&mut self, said: &Said, session: &Session) -> Result<Option<Holder>, Error> {
        let Some(id) = &said.id else { return Ok(None) };
        if !session.has_own_message && self.known.holder(id).is_none() {
            self.known.index_sessions_at(self.program, self.last_time, self.loader)?;
            if let Some(original) = session.part.filing.forked_from {
                self.known.index_session(original, self.loader)?;
            }
        }
        let holder = self.known.holder(id).filter(|holder| holder.session != session.part.id);
        // A UUID needs no proof. A reply's first line does not have the text of all its lines.
        Ok(holder.filter(|holder| id.parse::<SessionId>().is_ok() || holder.may_say(&said.text)))
    }

    /// With no id to go by, a copy is what repeats the original from its start.
    fn repeats_original(&mut self, said: &Said, session: &mut Session) -> Result<bool, Error> {
        let filing = &mut session.part.filing;
        let Some(original) = filing.forked_from.filter(|_| !session.has_own_message) else {
            return Ok(false);
        };
        let inherited = match &mut session.inherited {
            Some(lineage) => lineage,
            None => session.inherited.insert(self.known.lineage(original, self.loader)?),
        };

        for (place, next) in inherited.messages.iter().enumerate() {
            if next.role == said.role && next.may_say(&said.text) {
                filing.forked_at = Some(next.count_up_to_it);
                inherited.messages.drain(..=place);
                return Ok(true);
            }
            if !next.is_retracted {
                break;
            }
        }
        if inherited.has_gap
            && self.last_time.duration_since(session.part.created_at) < COPYING_TIME
        {
            return Ok(true);
        }
        // The original may have been deleted here since the fork was first read.
        Ok(session.first_stored_time.is_some_and(|first| self.last_time < first))
    }

    fn add(&mut self, mut said: Said, id: String, session: &mut Session) {
        let mut message = Message::bare(said.role, mem::take(&mut said.text));
        message.id = Some(id.clone());
        message.created_at = Some(self.last_time.to_string());
        if said.role == Role::User && session.part.parent.is_some() {
            message.name = Some(PARENT_AGENT.to_owned());
        }
        let stored = session.latest_version(&id).map(|(_, stored)| stored);
        if let Some(place) = said.place {
            place.note_in(&mut message);
            if stored.is_some_and(|stored| !stored.has_place) {
                self.known.note_place(&id, place);
            }
        }
        if message.validate().is_err() {
            self.report().skip(UNSTORABLE, 1);
            session.live.push(said.live(None));
            return;
        }

        if !session.has_start_time {
            session.part.created_at = self.last_time;
            session.part.updated_at = self.last_time;
            session.has_start_time = true;
        }
        session.part.updated_at = session.part.updated_at.max(self.last_time);
        session.has_own_message = true;
        session.live.push(said.live(Some(id)));
        session.part_bytes += message.content.len() + FIELD_BYTES;
        session.part.messages.push(message);
    }

    fn hand_on(&mut self, session: &mut Session) -> Result<(), Error> {
        let mut messages = Vec::new();
        for message in mem::take(&mut session.part.messages) {
            let stored = message.id.as_ref().and_then(|id| session.latest_version(id));
            if stored.is_some_and(|(_, stored)| stored.is_rewound && stored.text.is_some()) {
                session.rewound_before.push(message.clone());
            }
            if !session.add_unless_stored(message, &mut messages) {
                self.loader.report.already_there += 1;
            }
        }
        let bytes = mem::take(&mut session.part_bytes);
        let has_news = !messages.is_empty() || (self.title.is_some() && session.has_own_message);
        if !has_news {
            return Ok(());
        }

        let mut part = session.part.clone();
        part.title.clone_from(&self.title);
        part.messages = messages;
        self.known.add(&part, session.count);
        session.count += part.messages.len() as u64;
        self.loader.enqueue(part, bytes)
    }
}
