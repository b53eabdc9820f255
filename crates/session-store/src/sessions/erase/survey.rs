//! What an erasure has found so far, and the marking of what was asked for.

use super::{
    holding::{excerpt, hidden_texts, open_texts},
    needles::Needles,
    plan::{Change, Deletion, Plan},
};
use crate::{
    error::{Error, Result},
    sessions::handle::Sessions,
};
use jiff::{SignedDuration, Timestamp};
use session_core::{
    Entry, Message, Role, SessionId, Source,
    agents::Program,
    erasure::{Erasure, Found, Typed},
    filing::FiledSession,
    limits::MIB,
    text, view,
    wire::SessionInfo,
};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

const MOST_FOUND_SHOWN: usize = 100;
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
    /// The sessions that came from an agent's log.
    pub programs: HashMap<SessionId, Program>,
    pub plan: Plan,
    /// Old chats go for their age, and not for a secret. So memories stay, and so does all that only
    /// repeats their words.
    pub is_pruning: bool,
    /// Whether the replies that repeat a needle are reported as copies.
    pub names_replies: bool,
    /// All of the plan's deletions, with their descendants.
    pub deleted: HashSet<SessionId>,
    /// For each session that loses something that was said, the index of the first such message.
    pub first_erased: HashMap<SessionId, u64>,
    /// When the earliest of it was said. A session that was last used before cannot repeat it.
    pub since: Timestamp,
    pub needles: Needles,
    /// The erased messages of each session that stays, in lower case.
    pub erased_texts: HashMap<SessionId, Vec<String>>,
    pub found: Vec<Found>,
    pub report: Erasure,
    children: HashMap<SessionId, Vec<SessionId>>,
    /// What a fork's copies of the erased messages are known by.
    identities: HashSet<SessionId>,
    phrase: Option<String>,
    /// The newest that fit [`ALL_TYPED_BYTES`].
    typed: VecDeque<String>,
    typed_bytes: usize,
}

impl<'a> Survey<'a> {
    pub fn new(sessions: &'a Sessions) -> Result<Self> {
        let mut infos = BTreeMap::new();
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        let mut programs = HashMap::new();
        for FiledSession { info, filing, .. } in sessions.all_filed()? {
            if let Some(program) = filing.source.as_deref().and_then(Program::with_source) {
                programs.insert(info.session_id, program);
            }
            if let Some(parent) = info.parent {
                children.entry(parent).or_default().push(info.session_id);
            }
            infos.insert(info.session_id, info);
        }
        Ok(Self {
            sessions,
            infos,
            programs,
            plan: Plan::default(),
            is_pruning: false,
            names_replies: false,
            deleted: HashSet::new(),
            first_erased: HashMap::new(),
            since: Timestamp::MAX,
            needles: Needles::default(),
            erased_texts: HashMap::new(),
            found: Vec::new(),
            report: Erasure::default(),
            children,
            identities: HashSet::new(),
            phrase: None,
            typed: VecDeque::new(),
            typed_bytes: 0,
        })
    }

    /// Marks every message and title that holds `text`.
    pub fn mark_text(&mut self, text: &str) -> Result<()> {
        let phrase = text.trim().to_lowercase();
        let mut oldest_first: Vec<SessionInfo> = self.infos.values().cloned().collect();
        oldest_first.sort_by_key(|info| info.updated_at);

        for SessionInfo { session_id: id, title, .. } in oldest_first {
            let sessions = self.sessions;
            let damage =
                sessions.walk_if_readable(id, |entry| self.mark_holder(id, entry, &phrase))?;
            if let Some(damage) = damage {
                self.report.out_of_reach.push(format!("a session was not searched: {damage}"));
            } else if id != SessionId::MEMORIES && title.to_lowercase().contains(&phrase) {
                self.plan.titles.insert(id);
            }
        }
        self.phrase = Some(phrase);
        Ok(())
    }

    fn mark_holder(&mut self, id: SessionId, entry: &Entry, phrase: &str) {
        let message = &entry.message;
        if message.forgotten {
            return;
        }
        let (change, line) = if let Some(line) = excerpt(message, &open_texts(message), phrase) {
            (Change::Erase, line)
        } else if let Some(line) = excerpt(message, &hidden_texts(message), phrase) {
            (Change::Strip, line)
        } else {
            return;
        };

        self.plan.mark(id, entry.index, change);
        if self.found.len() < MOST_FOUND_SHOWN {
            self.found.push(Found::new(Source::new(id, entry.index), message.role, line));
        }
    }

    /// Marks a session with those that it delegated.
    pub fn mark_session(&mut self, id: SessionId, at_most: u64) -> Result<()> {
        if self.deleted.contains(&id) {
            return Ok(());
        }
        let descendants = self.descendants(id);
        for &member in [id].iter().chain(&descendants) {
            self.deleted.insert(member);
            let Some(info) = self.infos.get(&member).cloned() else { continue };
            self.since = self.since.min(info.created_at);
            if info.parent.is_none() {
                self.gather_from_deleted(&info)?;
            }
        }
        self.plan.deletions.push(Deletion { id, at_most, descendants });
        Ok(())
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
        if view::is_lookup(message) || message.summary.is_some() {
            self.since = self.since.min(self.time_of(id, message));
            return;
        }
        self.identities.extend(identity_of(entry));
        self.gather_words(id, message);

        let start = text::head(&message.full_text(), TYPED_TEXT_BYTES).to_lowercase();
        self.erased_texts.entry(id).or_default().push(start);

        // An import or a fork may have been given a title that repeats it.
        let title = self.infos.get(&id).map_or("", |info| &info.title);
        if view::title_from(message).is_some_and(|start| title.starts_with(&start)) {
            self.plan.titles.insert(id);
        }
    }

    fn gather_words(&mut self, id: SessionId, message: &Message) {
        let said_at = self.time_of(id, message);
        self.since = self.since.min(said_at);
        if is_typed(message) {
            self.add_typed(&message.content);
        }
        if self.is_pruning {
            return;
        }

        let content = message.content.to_lowercase();
        if is_typed(message) {
            self.needles.add_typed(&content, said_at);
        } else {
            self.needles.add_untyped(&content, said_at);
        }
        for text in message.attachments.iter().filter_map(|file| file.text.as_ref()) {
            self.needles.add_untyped(&text.to_lowercase(), said_at);
        }
    }

    /// Marks the drafts that repeat what is being erased, and those that were cut off. The others
    /// are forks and imports at work.
    pub fn mark_drafts(&mut self) -> Result<()> {
        let sessions = self.sessions;
        for draft in sessions.store().drafts(sessions.user())? {
            let mut must_go = Timestamp::now().duration_since(draft.updated_at) > DRAFT_PAUSE;
            let damage = sessions.walk_if_readable(draft.id, |entry| {
                must_go = must_go || self.is_copy(draft.id, entry) || self.repeats(&entry.message);
            })?;
            if must_go || damage.is_some() {
                self.plan.drafts.push(draft.id);
            }
        }
        Ok(())
    }

    fn repeats(&self, message: &Message) -> bool {
        [open_texts(message), hidden_texts(message)].concat().iter().any(|text| {
            self.phrase.as_ref().is_some_and(|phrase| text.contains(phrase))
                || !self.needles.found_in(text, Timestamp::MAX).is_empty()
        })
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
        let mut typed = Typed::default();
        typed.phrase.clone_from(&self.phrase);
        typed.texts = self.typed.iter().cloned().collect();
        let titled = self.plan.titles.iter().filter_map(|id| self.infos.get(id));
        typed.texts.extend(titled.map(|info| info.title.to_lowercase()));
        typed.sessions = self.deleted.iter().copied().collect();
        typed
    }

    /// The report, with the plan's counts.
    pub fn counted(&self) -> Erasure {
        let mut erasure = self.report.clone();
        erasure.sessions = self.deleted.len() as u64;
        for (id, changes) in &self.plan.changes {
            if *id == SessionId::MEMORIES {
                erasure.memories += changes.len() as u64;
            } else {
                erasure.messages += changes.len() as u64;
            }
        }
        erasure
    }
}

impl Sessions {
    /// Hands over each message. A session that is gone has none, and one that is damaged gives its
    /// error, since it must not keep anything else from being erased.
    pub(super) fn walk_if_readable(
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
