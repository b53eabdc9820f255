//! Putting a chat in a project, with all that was made from it, and making it private.

use super::{
    handle::{NamedProject, Sessions},
    outdated::Outdated,
    wall::Wall,
};
use crate::{
    error::{Error, Result, unless_gone},
    store::{Among, Head, Label, NewSession},
    token::TokenRole,
};
use jiff::Timestamp;
use session_core::{
    Entry, Message, SessionId, filing::Filing, memory::Purpose, project::ProjectId,
};
use std::collections::{BTreeMap, HashSet};

const NOT_A_CHAT: &str =
    "only a chat can be moved or made private, and a delegate's session goes with its chat.";
const NOT_AN_OWNER: &str =
    "only an owner's token can move a chat that another began, or open it to models; ask an owner.";

/// A session, and where it is to stand.
pub(super) struct Move {
    pub id: SessionId,
    pub old: Filing,
    pub new: Filing,
}

impl Sessions {
    /// Moves a chat to the project of that name, says whether it is private, or both. Its branches hold much
    /// of the same text, so `with_branches` moves them too, or makes them private. It never opens them.
    pub fn place(
        &self,
        id: SessionId,
        project: Option<&str>,
        private: Option<bool>,
        with_branches: bool,
    ) -> Result<()> {
        let Head { info, filing, .. } = self.head(id)?;
        if !id.is_chat() || (info.parent.is_some() && project.is_some()) {
            return Err(Error::Invalid(NOT_A_CHAT.into()));
        }
        let target = project.map(|name| self.narrowed(Some(name), None)).transpose()?;
        let move_of = |id, old: Filing, private: Option<bool>| {
            let new = Filing {
                project_id: target.as_ref().map(Self::project_id).or(old.project_id),
                private: private.or(old.private),
                placed_at: Some(Timestamp::now()),
                ..old.clone()
            };
            Move { id, old, new }
        };
        let mut moves = vec![move_of(id, filing, private)];
        if with_branches && info.parent.is_none() {
            for branch in self.other_branches_of(id)? {
                let head = unless_gone(self.head(branch))?;
                moves.extend(
                    head.map(|head| move_of(branch, head.filing, private.filter(|is_on| *is_on))),
                );
            }
        }
        for change in &moves {
            if !self.may_make(change)? {
                return Err(Error::Invalid(NOT_AN_OWNER.into()));
            }
        }
        if private == Some(true) && self.scope.hides_private {
            self.shared.accounts.of(&self.user).made_private.lock().insert(id);
        }
        moves.retain(|Move { old, new, .. }| {
            new.project() != old.project() || new.private != old.private
        });
        if moves.is_empty() {
            return Ok(());
        }
        target.map_or(Ok(()), |target| target.make_project())?;
        self.carry_out_moves(&moves)
    }

    /// Those in the same project.
    fn other_branches_of(&self, chat: SessionId) -> Result<Vec<SessionId>> {
        let project = NamedProject { id: self.project_of(chat)?, title: None };
        let within = self.unwalled().within(project);
        let mut wall = Wall::new(&within)?;
        let members = wall.members()?;
        let family = wall.standing_of(chat)?.map(|standing| standing.family);
        let mut branches = Vec::new();
        for id in
            members.iter().map(|(listed, _)| listed.id).filter(|id| id.is_chat() && *id != chat)
        {
            let standing = wall.standing_of(id)?;
            if standing
                .is_some_and(|standing| standing.chat == id && Some(standing.family) == family)
            {
                branches.push(id);
            }
        }
        Ok(branches)
    }

    pub(super) fn may_make(&self, Move { id, old, new }: &Move) -> Result<bool> {
        let shows_it_elsewhere =
            new.project() != old.project() || (old.is_private() && !new.is_private());
        if self.role == TokenRole::Owner || !shows_it_elsewhere {
            return Ok(true);
        }
        self.is_begun_by_caller(*id)
    }

    pub(super) fn project_of(&self, id: SessionId) -> Result<ProjectId> {
        let placed = || -> Result<Option<ProjectId>> {
            let placement = self.store().placements(&self.user, &[id])?.pop();
            Ok(placement.ok_or(Error::missing(id))?.1.project)
        };
        if let Some(project) = placed()? {
            return Ok(project);
        }
        self.place_logs();
        let project = placed()?;
        // Either its labels are damaged, or the store cannot be written.
        let by_folder =
            || Ok(self.project_of_folder(&self.head(id)?.filing.folder.unwrap_or_default()).id);
        project.map_or_else(by_folder, Ok)
    }

    /// Gives each log that format 2 stored the project of its folder. Until then no project has it.
    pub(super) fn place_logs(&self) {
        let account = self.shared.accounts.of(&self.user);
        let mut has_placed = account.has_placed_logs.lock();
        if !*has_placed {
            match self.unwalled().place_logs_now() {
                Ok(()) => *has_placed = true,
                Err(Error::Unavailable(_)) => {}
                Err(error) => {
                    tracing::warn!("cannot sort the archived logs into projects: {error}")
                }
            }
        }
    }

    pub(super) fn place_logs_now(&self) -> Result<()> {
        let mut moves = Vec::new();
        for session in self.store().placed(&self.user, Among::Unplaced, |_| true)? {
            let id = session.listed.id;
            let old = match self.head(id) {
                Err(error) if matches!(error, Error::NotFound(_)) || error.concerns_one_file() => {
                    continue;
                }
                head => head?.filing,
            };
            let within = self.within(
                old.folder
                    .as_deref()
                    .map(|folder| self.project_of_folder(folder))
                    .unwrap_or_default(),
            );
            within.make_project()?;
            let new =
                Filing { project_id: old.project_id.or(Some(within.project_id())), ..old.clone() };
            moves.push(Move { id, old, new });
        }
        self.carry_out_moves(&moves)
    }

    /// Gives a session the place that it has in another store.
    pub(crate) fn move_to(&self, id: SessionId, old: &Filing, new: &Filing) -> Result<()> {
        if old == new {
            return Ok(());
        }
        self.carry_out_moves(&[Move { id, old: old.clone(), new: new.clone() }])
    }

    /// The memories are copied first and removed last. A memory counts only where its chat is, so a
    /// crash in between loses none and shows none twice.
    pub(super) fn carry_out_moves(&self, moves: &[Move]) -> Result<()> {
        let mut targets = BTreeMap::new();
        let mut left = HashSet::new();
        for Move { id, old, new } in
            moves.iter().filter(|one| one.new.project() != one.old.project())
        {
            left.insert(old.project_id.unwrap_or_default());
            let project = *targets.entry(*id).or_insert(new.project_id.unwrap_or_default());
            targets.extend(self.with_delegates(*id)?.into_iter().map(|id| (id, project)));
        }
        let mut copied = Vec::new();
        for project in left {
            copied.extend(
                self.copy_memories(project, &targets)?
                    .into_iter()
                    .map(|index| (project.memories(), index)),
            );
        }

        let moved: HashSet<SessionId> = moves.iter().map(|one| one.id).collect();
        for (delegate, project) in targets.iter().filter(|(id, _)| !moved.contains(id)) {
            unless_gone(self.refile(*delegate, |filing| filing.project_id = Some(*project)))?;
        }
        for Move { id, new, .. } in moves {
            let take_place = |filing: &mut Filing| {
                filing.take_place_of(new);
                // A subagent's log goes with its parent, whatever folder it names.
                filing.project_id = targets.get(id).copied().or(new.project_id);
            };
            unless_gone(self.refile(*id, take_place))?;
        }
        self.remove_moved_memories(&copied)
    }

    fn refile(&self, id: SessionId, change: impl FnOnce(&mut Filing)) -> Result<()> {
        let account = self.shared.accounts.of(&self.user);
        let _one_at_a_time = account.filing.lock();
        let mut filing = self.head(id)?.filing;
        change(&mut filing);
        self.store().label(&self.user, id, Label::Filing(filing))
    }

    pub(crate) fn with_delegates(&self, chat: SessionId) -> Result<HashSet<SessionId>> {
        let mut all = HashSet::new();
        let mut unvisited = vec![chat];
        while let Some(id) = unvisited.pop() {
            if all.insert(id) {
                unvisited.extend(self.store().children(&self.user, id)?);
            }
        }
        Ok(all)
    }

    /// Copies the memories that were made in the chats of `targets`, and returns their indexes in `from`.
    fn copy_memories(
        &self,
        from: ProjectId,
        targets: &BTreeMap<SessionId, ProjectId>,
    ) -> Result<Vec<u64>> {
        let entries = self.memory_entries(from.memories())?;
        let outdated = Outdated::among(&entries);
        let mut indexes = Vec::new();
        let is_moved =
            |message: &Message| message.is_note() || message.purpose() == Some(Purpose::Withhold);
        for entry in entries.iter().filter(|entry| is_moved(&entry.message)) {
            let target = entry.message.origin().and_then(|chat| targets.get(&chat));
            let Some(target) = target.filter(|target| **target != from) else { continue };
            let session = target.memories();
            self.import(NewSession::memories_of(*target))?;

            let id = self.id_for_copy(session, entry)?;
            let mut messages = vec![Message {
                id: Some(id.clone()),
                retracts: Vec::new(),
                ..entry.message.clone()
            }];
            if outdated.includes(entry) {
                messages.push(Message::retraction(vec![id]).stamped(Timestamp::now()));
            }
            self.store().append(&self.user, session, &messages, Timestamp::now())?;
            indexes.push(entry.index);
        }
        Ok(indexes)
    }

    /// Its own, unless it has been in that session before and has left a marker.
    fn id_for_copy(&self, session: SessionId, memory: &Entry) -> Result<String> {
        let mut id = memory.message.id.clone().unwrap_or_else(|| SessionId::random().short());
        while let Some(index) = self.store().position(&self.user, session, &id)?
            && self
                .store()
                .entry(&self.user, session, index)?
                .is_some_and(|there| there.message.forgotten)
        {
            id = SessionId::derived_from(&id).short();
        }
        Ok(id)
    }
}
