//! What an erasure has found so far, and the marking of what was asked for.

use super::{
    message_texts::{hidden_texts, open_texts},
    plan::{Deletion, Plan},
    word_use::Words,
};
use crate::{
    error::{Error, Result, unless_gone},
    sessions::{handle::Sessions, memories::StoredMemory},
};
use jiff::{SignedDuration, Timestamp};
use session_core::{
    Entry, Message, Role, SessionId, SessionKind,
    erasure::{Change, Erasure, Phrase, Shown, Typed},
    filing::{FiledSession, Filing},
    limits::MIB,
    project::ProjectId,
    text, view,
    wire::SessionInfo,
};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

/// The input history keeps no longer line.
const TYPED_TEXT_BYTES: usize = 16 * 1024;
const ALL_TYPED_BYTES: usize = 4 * MIB;
/// Two messages with no id and less text than this may well be alike by chance.
const SHORTEST_COPY_BYTES: usize = 16;
/// A draft at work grows more often than this.
const DRAFT_PAUSE: SignedDuration = SignedDuration::from_mins(1);

pub(super) struct Survey<'a> {
    pub sessions: &'a Sessions,
    pub infos: BTreeMap<SessionId, SessionInfo>,
    pub filings: HashMap<SessionId, Filing>,
    pub plan: Plan,
    /// Old chats go for their age, and not for a secret. So the memories that came from them stay.
    pub is_pruning: bool,
    /// It carries out what another store has recorded.
    pub is_enforcing: bool,
    /// The sessions that were deleted there, and in which more was said here.
    pub spared: HashSet<SessionId>,
    /// What the user has said yes to, if they were asked.
    pub shown: Option<&'a Shown>,
    /// All of the plan's deletions, with their descendants.
    pub deleted: HashSet<SessionId>,
    /// For each session that loses something that was said, the index of the first such message.
    pub first_erased: HashMap<SessionId, u64>,
    /// When the earliest of it was said. A session that was last used before cannot quote it.
    pub since: Timestamp,
    /// The memories that were asked for.
    pub memories: Vec<Entry>,
    /// The sessions with a tag or a folder that holds the phrase.
    pub unfiled: BTreeSet<SessionId>,
    pub phrase: Option<Phrase>,
    /// Present if the repeats are to be named.
    pub words: Option<Words>,
    pub report: Erasure,
    children: HashMap<SessionId, Vec<SessionId>>,
    /// What a fork's copies of the erased messages are known by.
    identities: HashSet<SessionId>,
    /// The newest that fit [`ALL_TYPED_BYTES`].
    typed: VecDeque<String>,
    typed_bytes: usize,
}

impl<'a> Survey<'a> {
    pub fn new(sessions: &'a Sessions) -> Result<Self> {
        let all = sessions.unwalled().all_filed()?;
        Ok(Self::of(
            sessions,
            all.into_iter().map(|FiledSession { info, filing, .. }| (info, filing)).collect(),
        ))
    }

    /// For an erasure that follows nothing into other sessions.
    pub fn of_only(
        sessions: &'a Sessions,
        ids: impl IntoIterator<Item = SessionId>,
    ) -> Result<Self> {
        let mut known = Vec::new();
        for id in ids {
            known.extend(unless_gone(sessions.head(id))?.map(|head| (head.info, head.filing)));
        }
        Ok(Self::of(sessions, known))
    }

    fn of(sessions: &'a Sessions, known: Vec<(SessionInfo, Filing)>) -> Self {
        let mut infos = BTreeMap::new();
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        let mut filings = HashMap::new();
        for (info, filing) in known {
            if let Some(parent) = info.parent {
                children.entry(parent).or_default().push(info.session_id);
            }
            filings.insert(info.session_id, filing);
            infos.insert(info.session_id, info);
        }

        Self {
            sessions,
            infos,
            filings,
            plan: Plan::default(),
            is_pruning: false,
            is_enforcing: false,
            spared: HashSet::new(),
            shown: None,
            deleted: HashSet::new(),
            first_erased: HashMap::new(),
            since: Timestamp::MAX,
            memories: Vec::new(),
            unfiled: BTreeSet::new(),
            phrase: None,
            words: None,
            report: Erasure::default(),
            children,
            identities: HashSet::new(),
            typed: VecDeque::new(),
            typed_bytes: 0,
        }
    }

    /// How many of a session's messages may go. A fact goes with its source, whenever it was noticed.
    pub fn shown_length(&self, id: SessionId) -> u64 {
        self.shown.filter(|_| !id.is_facts()).map_or(u64::MAX, |shown| shown.length_of(id))
    }

    pub fn is_shown(&self, id: SessionId) -> bool {
        id.is_facts() || self.shown.is_none_or(|shown| shown.0.contains_key(&id))
    }

    /// Behind a wall, what was made from a message is erased wherever it is. But only what is within reach
    /// is searched or shown.
    pub fn is_within_reach(&self, id: SessionId) -> bool {
        self.sessions.admit(id).is_ok()
            && (id.kind() != SessionKind::Project || self.sessions.reaches_all())
    }

    /// Marks the project whose settings are in that session, with all its chats, files and memories.
    pub fn mark_project(&mut self, session: SessionId) -> Result<()> {
        let project = ProjectId::of_part(session);
        for (id, info) in self.infos.clone() {
            if ProjectId::of_part(id).or(self.filings[&id].project_id) != project {
                continue;
            }
            if id.is_memories() {
                let sessions = self.sessions;
                sessions.walk_if_readable(id, |entry| {
                    if entry.message.is_note() {
                        self.plan.mark(id, entry.index, Change::Erase);
                    }
                })?;
            } else if info.parent.is_none_or(|parent| !self.infos.contains_key(&parent)) {
                self.mark_session(id)?;
            }
        }
        Ok(())
    }

    /// Marks every version of a standing file.
    pub fn mark_file(&mut self, file: SessionId) -> Result<()> {
        let versions = self.infos.keys().filter(|id| id.is_file() && id.stem() == file.stem());
        Vec::from_iter(versions.copied()).into_iter().try_for_each(|id| self.mark_session(id))
    }

    /// Marks every message and label that holds `text`.
    pub fn mark_text(&mut self, text: &str) -> Result<()> {
        let phrase = Phrase::new(text);
        for (id, info) in self.infos.clone() {
            if !self.is_within_reach(id) {
                continue;
            }
            let sessions = self.sessions;
            let damage =
                sessions.walk_if_readable(id, |entry| self.mark_holder(id, entry, &phrase))?;
            if let Some(damage) = damage {
                self.report.out_of_reach.push(format!("a session was not searched: {damage}"));
                continue;
            }

            if !id.is_memories() && phrase.is_in(&info.title) {
                self.mark_title(id)?;
            }
            let filing = &self.filings[&id];
            let mut labels = filing.tags.iter().chain(&filing.folder);
            if self.is_shown(id) && labels.any(|label| phrase.is_in(label)) {
                self.unfiled.insert(id);
            }
        }
        self.phrase = Some(phrase);
        Ok(())
    }

    fn mark_holder(&mut self, id: SessionId, entry: &Entry, phrase: &Phrase) {
        let Some(change) = change_for_phrase(&entry.message, phrase) else { return };
        if entry.index < self.shown_length(id) {
            self.plan.mark(id, entry.index, change);
        } else {
            self.report.newer += 1;
        }
    }

    /// A title that nobody gave follows the first message by itself.
    pub fn mark_title(&mut self, id: SessionId) -> Result<()> {
        if self.is_shown(id) && self.sessions.is_titled(id)? {
            self.plan.titles.insert(id);
        }
        Ok(())
    }

    /// Only the mark on its chat keeps such a memory from models, so it must not outlive the chat.
    pub fn mark_private_memories(&mut self) -> Result<()> {
        let sessions = self.sessions.unwalled();
        for StoredMemory { place, memory, .. } in sessions.private_memories()? {
            if memory.sources.iter().any(|source| self.deleted.contains(&source.session_id)) {
                self.plan.mark(place.session_id, place.index, Change::Erase);
            }
        }
        Ok(())
    }

    /// Marks a session with those that it delegated.
    pub fn mark_session(&mut self, id: SessionId) -> Result<()> {
        let may_go = |id: &SessionId| self.is_shown(*id) && !self.spared.contains(id);
        if self.deleted.contains(&id) || !self.infos.contains_key(&id) || !may_go(&id) {
            return Ok(());
        }
        let descendants = Vec::from_iter(self.descendants(id).into_iter().filter(may_go));

        let mut lengths = Vec::new();
        for &member in [id].iter().chain(&descendants) {
            self.deleted.insert(member);
            let info = self.infos[&member].clone();
            let shown = info.count.min(self.shown_length(member));
            self.report.newer += info.count - shown;
            // A damaged session cannot be counted.
            lengths.push(if info.damage.is_some() || member.is_facts() { u64::MAX } else { shown });

            self.since = self.since.min(info.created_at);
            if info.parent.is_none() {
                self.gather_from_deleted(&info)?;
            }
        }
        let at_most = lengths.remove(0);
        self.plan.deletions.push(Deletion {
            id,
            at_most,
            descendants,
            descendants_at_most: lengths,
        });
        Ok(())
    }

    /// Spares what was made from the marked messages after the preview.
    pub fn keep_to_shown(&mut self) {
        let Some(shown) = self.shown else { return };
        for (id, changes) in self.plan.changes.iter_mut().filter(|(id, _)| !id.is_facts()) {
            self.report.newer += changes.split_off(&shown.length_of(*id)).len() as u64;
        }
        self.plan.changes.retain(|_, changes| !changes.is_empty());
    }

    pub fn children(&self, id: SessionId) -> Vec<SessionId> {
        self.children.get(&id).cloned().unwrap_or_default()
    }

    /// Imported sessions may name each other as parents, in a circle.
    pub fn descendants(&self, id: SessionId) -> Vec<SessionId> {
        let mut seen = HashSet::from([id]);
        let mut descendants = Vec::new();
        let mut unvisited = self.children(id);
        while let Some(child) = unvisited.pop() {
            if seen.insert(child) {
                descendants.push(child);
                unvisited.extend(self.children(child));
            }
        }
        descendants
    }

    /// Whether the message goes, by itself or with its session.
    pub fn erases(&self, id: SessionId, index: u64) -> bool {
        self.deleted.contains(&id) || self.plan.erases(id, index)
    }

    /// The sessions that lose anything.
    pub fn touched(&self) -> BTreeSet<SessionId> {
        let labelled = self.plan.titles.iter().chain(&self.unfiled);
        self.plan.changes.keys().chain(&self.deleted).chain(labelled).copied().collect()
    }

    fn gather_from_deleted(&mut self, info: &SessionInfo) -> Result<()> {
        self.add_typed(&info.title);
        let sessions = self.sessions;
        let mut is_first = true;
        sessions.walk_if_readable(info.session_id, |entry| {
            // A fork begins as its original does.
            if is_first && !entry.message.forgotten {
                self.identities.extend(identity_of(entry));
                is_first = false;
            }
            if is_typed(&entry.message) {
                self.gather_words(info.session_id, &entry.message);
            }
        })?;
        Ok(())
    }

    /// Notes all by which the copies of an erased message can be found.
    pub fn gather(&mut self, id: SessionId, entry: &Entry) {
        let message = &entry.message;
        // These only repeat other messages, most of which stay.
        if view::is_lookup(message) || message.summary.is_some() || id.is_facts() {
            self.since = self.since.min(self.time_of(id, message));
            return;
        }
        self.identities.extend(identity_of(entry));
        self.gather_words(id, message);
        if id.is_memories() {
            self.memories.push(entry.clone());
        }

        // An import or a fork is given the title that its first message made.
        let title = self.infos.get(&id).map_or("", |info| &info.title);
        let is_its_start = view::title_from(message).is_some_and(|start| title.starts_with(&start));
        let is_derived = || self.sessions.head(id).is_ok_and(|head| head.filing.title_is_derived);
        if is_its_start || (entry.index == 0 && is_derived()) {
            // A session that cannot be read has not got this far.
            let _ = self.mark_title(id);
        }
    }

    fn gather_words(&mut self, id: SessionId, message: &Message) {
        self.since = self.since.min(self.time_of(id, message));
        if is_typed(message) {
            self.add_typed(&message.content);
        }
        if let Some(words) = &mut self.words {
            words.add_erased(&message.full_text());
        }
    }

    /// Marks the drafts that copy what is being erased, and those that were cut off. The others are
    /// forks and imports at work.
    pub fn mark_drafts(&mut self) -> Result<()> {
        let sessions = self.sessions;
        let typed: HashSet<&String> = self.typed.iter().collect();
        for draft in sessions.store().drafts(sessions.user())? {
            let mut must_go = Timestamp::now().duration_since(draft.updated_at) > DRAFT_PAUSE;
            let damage = sessions.walk_if_readable(draft.id, |entry| {
                let holds = |phrase| change_for_phrase(&entry.message, phrase).is_some();
                must_go = must_go
                    || typed.contains(&entry.message.content.trim().to_lowercase())
                    || self.is_copy(draft.id, entry)
                    || self.phrase.as_ref().is_some_and(holds);
            })?;
            if must_go || damage.is_some() {
                self.plan.drafts.push(draft.id);
            }
        }
        Ok(())
    }

    fn time_of(&self, id: SessionId, message: &Message) -> Timestamp {
        let began_at = self.infos.get(&id).map(|info| info.created_at);
        message.time().or(began_at).unwrap_or(Timestamp::MIN)
    }

    fn add_typed(&mut self, text: &str) {
        let text = text::head(text.trim(), TYPED_TEXT_BYTES).to_lowercase();
        if text.is_empty() {
            return;
        }
        self.typed_bytes += text.len();
        self.typed.push_back(text);
        while self.typed_bytes > ALL_TYPED_BYTES
            && let Some(oldest) = self.typed.pop_front()
        {
            self.typed_bytes -= oldest.len();
        }
    }

    /// Whether it is a fork's copy of an erased message.
    pub fn is_copy(&self, id: SessionId, entry: &Entry) -> bool {
        !self.plan.erases(id, entry.index)
            && !entry.message.forgotten
            && identity_of(entry).is_some_and(|identity| self.identities.contains(&identity))
    }

    pub fn typed(&self) -> Typed {
        let mut texts = Vec::from_iter(self.typed.iter().cloned());
        let titled = self.plan.titles.iter().filter_map(|id| self.infos.get(id));
        texts.extend(titled.map(|info| info.title.to_lowercase()));
        Typed {
            phrase: self.phrase.clone(),
            texts,
            sessions: self.deleted.iter().copied().collect(),
        }
    }

    /// The report, with the plan's counts.
    pub fn counted(&self) -> Erasure {
        let mut erasure = self.report.clone();
        erasure.sessions = self.deleted.iter().filter(|id| !id.is_facts()).count() as u64;
        for (id, changes) in &self.plan.changes {
            if id.is_memories() {
                erasure.memories += changes.len() as u64;
            } else if id.is_facts() {
                erasure.facts += changes.len() as u64;
            } else {
                erasure.messages += changes.len() as u64;
            }
        }
        erasure
    }
}

fn change_for_phrase(message: &Message, phrase: &Phrase) -> Option<Change> {
    let holds = |texts: Vec<String>| texts.iter().any(|text| phrase.is_in(text));
    if message.forgotten {
        None
    } else if holds(open_texts(message)) {
        Some(Change::Erase)
    } else {
        holds(hidden_texts(message)).then_some(Change::Strip)
    }
}

impl Sessions {
    pub(super) fn is_titled(&self, id: SessionId) -> Result<bool> {
        Ok(unless_gone(self.head(id))?.is_some_and(|head| head.is_titled))
    }

    /// Hands over each message. A session that is gone has none, and one that is damaged gives its
    /// error, since it must not keep anything else from being erased.
    pub(in crate::sessions) fn walk_if_readable(
        &self,
        id: SessionId,
        mut visit: impl FnMut(&Entry),
    ) -> Result<Option<Error>> {
        let walked = self.walk(id, u64::MAX, |entries| {
            entries.iter().for_each(&mut visit);
            Ok(())
        });
        match walked {
            Ok(()) | Err(Error::NotFound(_)) => Ok(None),
            Err(error) if error.concerns_one_file() => Ok(Some(error)),
            Err(error) => Err(error),
        }
    }
}

fn is_typed(message: &Message) -> bool {
    message.role == Role::User || message.is_note()
}

/// A hash of what a fork keeps. Other programs give all first messages the same id, and no time.
fn identity_of(entry: &Entry) -> Option<SessionId> {
    let Message { id, created_at, content, .. } = &entry.message;
    let is_stamped = id.is_some() && created_at.is_some();
    if !is_stamped && content.len() < SHORTEST_COPY_BYTES {
        return None;
    }
    let start = text::head(content, 200);
    Some(SessionId::derived_from(&format!("{} {created_at:?} {start}", entry.key())))
}
