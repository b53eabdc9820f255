//! A user's titles and labels in memory, kept up from the store's changes, so that a process that keeps
//! running lists and finds chats without a look at each. It only says where to look: what is found is
//! read from the store, and held against the wall.

use super::{
    browse::{HEADS_AT_ONCE, describe},
    handle::Sessions,
};
use crate::{
    error::{Error, Result},
    store::{Head, ListedSession},
};
use jiff::Timestamp;
use memchr::memmem;
use session_core::{
    SessionId, SessionKind,
    filing::{FiledSession, Filing, SessionFilter},
    limits::QUERY_BYTES,
};
use std::{
    cell::OnceCell,
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
};

/// The last used is the least.
type Recency = Reverse<(Timestamp, SessionId)>;

/// Which chats to find. The default is all.
#[derive(Default)]
pub struct ChatQuery {
    /// Each of these must be part of the title or of a tag.
    pub words: String,
    pub filter: SessionFilter,
    pub branches_of: Option<SessionId>,
}

#[derive(Default)]
pub(crate) struct Directory {
    /// The store's mark for the moment up to which it is right.
    mark: Option<String>,
    labels_version: Option<i64>,
    listed: HashMap<SessionId, ListedSession>,
    chats: BTreeMap<Recency, Card>,
    /// Made at the first need after a change.
    all_words: OnceCell<AllWords>,
    tagged: BTreeSet<Recency>,
    /// Each fork with the chat that it comes from, both ways round.
    relatives: HashMap<SessionId, HashSet<SessionId>>,
    projects: BTreeSet<SessionId>,
}

struct Card {
    /// The title and the tags, in lower case.
    words: Box<str>,
    /// `None` for the default, which most chats have.
    filing: Option<Box<Filing>>,
}

/// The words of all cards as one text, which is searched many times faster than each by itself.
#[derive(Default)]
struct AllWords {
    text: String,
    /// Where each card's words end, last used first.
    ends: Vec<(usize, Recency)>,
}

impl Sessions {
    /// Up to `limit` chats after the first `offset`, last used first.
    pub fn find_chats(
        &self,
        query: &ChatQuery,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<FiledSession>> {
        if query.words.len() > QUERY_BYTES {
            return Err(Error::Invalid(format!(
                "the words are longer than the limit of {QUERY_BYTES} bytes; use fewer."
            )));
        }
        let named = self.project_named_by(&query.filter)?;
        let lower_case = query.words.to_lowercase();
        let words = Vec::from_iter(
            lower_case
                .split_whitespace()
                .map(|word| word.strip_prefix('#').filter(|tag| !tag.is_empty()).unwrap_or(word)),
        );
        let own_project = self.scope.project.as_ref().map(|own| own.id);
        let unfiled = Filing::default();
        let fits = |card: &Card| {
            let filing = || card.filing.as_deref().unwrap_or(&unfiled);
            words.iter().all(|word| card.words.contains(word))
                && query.filter.admits(filing(), named)
                && own_project.is_none_or(|own| filing().project() == Some(own))
                && !(self.scope.hides_private && filing().is_private())
        };

        self.with_directory(|directory| {
            loop {
                let found = directory.candidates(query, &words).filter(|(_, card)| fits(card));
                let page = found.skip(offset).take(limit).map(|(Reverse((_, id)), _)| *id);
                let page = Vec::from_iter(page.map(|id| directory.listed[&id]));
                let sessions = self.read_for(directory, &page)?;
                // A database does not tell of deletions, so they show only now.
                if sessions.len() == page.len() {
                    return self.within_wall(sessions);
                }
            }
        })
    }

    /// The sessions that hold projects' settings, last changed first. Some may be out of reach.
    pub(super) fn project_sessions(&self) -> Result<Vec<SessionId>> {
        self.with_directory(|directory| {
            let mut all = Vec::from_iter(directory.projects.iter().map(|id| directory.listed[id]));
            all.sort_unstable_by_key(recency_of);
            Ok(all.iter().map(|listed| listed.id).collect())
        })
    }

    fn with_directory<T>(&self, work: impl FnOnce(&mut Directory) -> Result<T>) -> Result<T> {
        self.place_logs();
        let account = self.shared.accounts.of(&self.user);
        let mut directory = account.directory.lock();

        let labels_version = self.store().labels_version(&self.user);
        let changes = self.store().changes(&self.user, directory.mark.as_deref())?;
        let mut last_uses = HashMap::new();
        let changed = match changes.sessions {
            Some(changed) => changed,
            None => {
                let listed = self.store().list(&self.user)?;
                let keeps_labels =
                    labels_version.is_some() && labels_version == directory.labels_version;
                if !keeps_labels {
                    *directory = Directory::default();
                }
                last_uses.extend(listed.iter().map(|listed| (listed.id, listed.updated_at)));
                directory.differing_from(&listed)
            }
        };

        let wanted = Vec::from_iter(changed.into_iter().filter(|id| is_kept(*id)));
        for ids in wanted.chunks(HEADS_AT_ONCE) {
            for (&id, head) in ids.iter().zip(self.store().heads(&self.user, ids)) {
                directory.update(id, head, last_uses.get(&id).copied())?;
            }
        }
        (directory.mark, directory.labels_version) = (changes.mark, labels_version);
        work(&mut directory)
    }

    /// Those that are gone are left out, and leave the directory.
    fn read_for(
        &self,
        directory: &mut Directory,
        wanted: &[ListedSession],
    ) -> Result<Vec<FiledSession>> {
        let mut sessions = Vec::new();
        for page in wanted.chunks(HEADS_AT_ONCE) {
            let ids = Vec::from_iter(page.iter().map(|listed| listed.id));
            for (listed, head) in page.iter().zip(self.store().heads(&self.user, &ids)) {
                match describe(listed, head)? {
                    Some(session) => sessions.push(session),
                    None => directory.remove(listed.id),
                }
            }
        }
        Ok(sessions)
    }

    fn within_wall(&self, mut sessions: Vec<FiledSession>) -> Result<Vec<FiledSession>> {
        if !self.reaches_all() {
            let ids = Vec::from_iter(sessions.iter().map(|session| session.info.session_id));
            let members = self.own_members_among(&ids)?;
            let admitted: HashSet<_> = members.iter().map(|member| member.id).collect();
            sessions.retain(|session| admitted.contains(&session.info.session_id));
        }
        Ok(sessions)
    }
}

impl Directory {
    /// Last used first. It has at least those that the query admits.
    fn candidates<'a>(
        &'a self,
        query: &ChatQuery,
        words: &[&'a str],
    ) -> Box<dyn Iterator<Item = (&'a Recency, &'a Card)> + 'a> {
        let with_card = |key: &Recency| self.chats.get_key_value(key);
        if let Some(chat) = query.branches_of {
            let family = self.family_of(chat).into_iter();
            let keys = family.filter_map(|id| self.listed.get(&id)).map(recency_of);
            Box::new(BTreeSet::from_iter(keys).into_iter().filter_map(move |key| with_card(&key)))
        } else if query.filter.tag.is_some() {
            Box::new(self.tagged.iter().filter_map(with_card))
        } else if let Some(longest) = words.iter().max_by_key(|word| word.len()) {
            let all = self.all_words.get_or_init(|| AllWords::of(&self.chats));
            Box::new(all.holding(longest).filter_map(with_card))
        } else {
            Box::new(self.chats.iter())
        }
    }

    /// A deleted chat still joins its forks.
    fn family_of(&self, chat: SessionId) -> HashSet<SessionId> {
        let mut family = HashSet::from([chat]);
        let mut unvisited = vec![chat];
        while let Some(id) = unvisited.pop() {
            let relatives = self.relatives.get(&id).into_iter().flatten().copied();
            unvisited.extend(relatives.filter(|other| family.insert(*other)));
        }
        family
    }

    /// The sessions that are new, changed or gone.
    fn differing_from(&self, listed: &[ListedSession]) -> Vec<SessionId> {
        let there: HashSet<_> = listed.iter().map(|now| now.id).collect();
        let is_changed = |now: &&ListedSession| {
            self.listed.get(&now.id).is_none_or(|known| known.version != now.version)
        };
        let gone = self.listed.keys().filter(|id| !there.contains(id)).copied();
        listed.iter().filter(is_changed).map(|now| now.id).chain(gone).collect()
    }

    /// `last_use` is for a session whose head cannot be read.
    fn update(
        &mut self,
        id: SessionId,
        head: Result<Head>,
        last_use: Option<Timestamp>,
    ) -> Result<()> {
        self.remove(id);
        let (listed, title, filing) = match head {
            Ok(head) if head.info.parent.is_some() => return Ok(()),
            Ok(Head { info, filing, version, .. }) => {
                (ListedSession { id, updated_at: info.updated_at, version }, info.title, filing)
            }
            Err(Error::NotFound(_)) => return Ok(()),
            Err(error) if error.concerns_one_file() => {
                let updated_at = last_use.unwrap_or_else(Timestamp::now);
                (ListedSession { id, updated_at, version: 0 }, String::new(), Filing::default())
            }
            Err(error) => return Err(error),
        };

        self.listed.insert(id, listed);
        if id.kind() == SessionKind::Project {
            self.projects.insert(id);
            return Ok(());
        }
        if !filing.tags.is_empty() {
            self.tagged.insert(recency_of(&listed));
        }
        for earlier in filing.forked_from.into_iter().chain(filing.family) {
            self.relatives.entry(id).or_default().insert(earlier);
            self.relatives.entry(earlier).or_default().insert(id);
        }
        let words = filing.tags.iter().fold(title.to_lowercase(), |words, tag| words + "\n" + tag);
        let filing = (filing != Filing::default()).then(|| Box::new(filing));
        self.chats.insert(recency_of(&listed), Card { words: words.into(), filing });
        Ok(())
    }

    fn remove(&mut self, id: SessionId) {
        self.all_words.take();
        if let Some(listed) = self.listed.remove(&id) {
            self.chats.remove(&recency_of(&listed));
            self.tagged.remove(&recency_of(&listed));
            self.projects.remove(&id);
        }
    }
}

impl AllWords {
    fn of(chats: &BTreeMap<Recency, Card>) -> Self {
        let mut all = Self::default();
        for (key, card) in chats {
            all.text.extend([&card.words, "\n"]);
            all.ends.push((all.text.len(), *key));
        }
        all
    }

    fn holding<'a>(&'a self, word: &'a str) -> impl Iterator<Item = &'a Recency> {
        let (finder, mut from) = (memmem::Finder::new(word), 0);
        std::iter::from_fn(move || {
            let found = from + finder.find(&self.text.as_bytes()[from..])?;
            let (end, key) = self.ends.get(self.ends.partition_point(|(end, _)| *end <= found))?;
            from = *end;
            Some(key)
        })
    }
}

fn is_kept(id: SessionId) -> bool {
    id.is_chat() || id.kind() == SessionKind::Project
}

fn recency_of(listed: &ListedSession) -> Recency {
    Reverse((listed.updated_at, listed.id))
}
