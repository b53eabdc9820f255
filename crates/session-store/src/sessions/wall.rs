//! Decides which sessions and memories a scope admits. Only ids and labels decide.

use super::handle::Sessions;
use crate::{
    error::{Result, unless_gone},
    store::{ListedSession, PlacedSession, Placement},
};
use session_core::{Message, SessionId, SessionKind, project::ProjectId};
use std::collections::HashMap;

/// Imported sessions may name each other in a circle.
const MOST_LINKS: usize = 1_000;

/// One scope, with the placements that it has looked up.
pub(super) struct Wall<'a> {
    sessions: &'a Sessions,
    /// `None` for a session that is not there.
    known: HashMap<SessionId, Option<Placement>>,
    asker: Option<Standing>,
}

/// Where a session stands, once its links are followed.
#[derive(Clone, Copy)]
pub(super) struct Standing {
    pub project: Option<ProjectId>,
    /// The session itself or, for a delegate's, the chat that it worked for.
    pub chat: SessionId,
    /// The same for all branches of that chat.
    pub family: SessionId,
    pub is_private: bool,
}

/// A session that a scope admits.
#[derive(Clone, Copy)]
pub struct Member {
    pub id: SessionId,
    /// Present if its chat is a fork: the same for all branches of that.
    pub branch_of: Option<SessionId>,
}

/// Whether a memory counts in a scope.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Shown,
    /// It came from a private chat, and only a person is shown it.
    ShownAsPrivate,
    Withheld,
}

/// A fork copies its first message with the id and the time, and erasing it keeps both. Format 1 has
/// no other sign of a fork.
pub fn first_message_key(first: &Message) -> Option<SessionId> {
    Some(SessionId::derived_from(&format!("{} {}", first.id.as_ref()?, first.created_at.as_ref()?)))
}

impl<'a> Wall<'a> {
    pub fn new(sessions: &'a Sessions) -> Result<Self> {
        let mut wall = Self { sessions, known: HashMap::new(), asker: None };
        if let Some(asking) = sessions.scope.asking {
            wall.asker = wall.standing_of(asking)?;
        }
        Ok(wall)
    }

    pub fn members(&mut self) -> Result<Vec<(ListedSession, Member)>> {
        let placed = self.sessions.placed_within_reach(|_| true)?;
        let mut members = Vec::with_capacity(placed.len());
        self.known
            .extend(placed.iter().map(|session| (session.listed.id, Some(session.placement))));

        for PlacedSession { listed, .. } in placed {
            members.extend(self.member(listed.id)?.map(|member| (listed, member)));
        }
        Ok(members)
    }

    /// `None` if [`members`](Self::members) would not have it.
    pub fn member(&mut self, id: SessionId) -> Result<Option<Member>> {
        let Some(standing) = self.standing_of(id)? else { return Ok(None) };
        let is_in_project =
            self.sessions.scope.project.as_ref().is_none_or(|own| standing.project == Some(own.id));
        let branch_of = Some(standing.family).filter(|family| *family != standing.chat);

        Ok((is_in_project && !self.hides(standing)).then_some(Member { id, branch_of }))
    }

    /// Whether a session may be named. One that is not there may, unless its id says whose it would be.
    pub fn admits(&mut self, id: SessionId) -> Result<bool> {
        let sessions = self.sessions;
        if let Some(project) = ProjectId::of_part(id) {
            return Ok(sessions.reaches_project(project));
        }
        let Some(mut standing) = self.standing_of(id)? else { return Ok(true) };
        if standing.project.is_none() {
            sessions.place_logs();
            self.known.clear();
            standing = self.standing_of(id)?.unwrap_or(standing);
        }
        let is_lent = |project| id.is_file() && sessions.scope.files_of == Some(project);
        if !standing
            .project
            .is_some_and(|project| sessions.reaches_project(project) || is_lent(project))
        {
            return Ok(false);
        }
        match self.asker {
            Some(asker) if asker.chat != standing.chat && id.kind() == SessionKind::Chat => {
                Ok(!self.hides(standing) && !self.begin_alike(asker.chat, standing.chat)?)
            }
            _ => Ok(!self.hides(standing) || self.is_callers_own(standing.chat)?),
        }
    }

    fn hides(&self, standing: Standing) -> bool {
        match self.asker {
            Some(asker) if asker.chat == standing.chat => false,
            Some(asker) if asker.family == standing.family => true,
            _ => standing.is_private && self.sessions.scope.hides_private,
        }
    }

    /// Whoever holds a private chat must be able to go on with it, though it is in no listing.
    fn is_callers_own(&self, chat: SessionId) -> Result<bool> {
        let Sessions { user, shared, scope, .. } = self.sessions;
        if !scope.is_tokens {
            return Ok(shared.accounts.of(user).made_private.lock().contains(&chat));
        }
        self.sessions.is_begun_by_caller(chat)
    }

    fn begin_alike(&self, one: SessionId, other: SessionId) -> Result<bool> {
        let key_of = |id| self.sessions.first_message(id).map(|first| first_message_key(&first?));
        let key = key_of(one)?;
        Ok(key.is_some() && key == key_of(other)?)
    }

    /// `holder` is the project among whose memories it is stored.
    pub fn judge_memory(&mut self, memory: &Message, holder: ProjectId) -> Result<Verdict> {
        let Some(origin) = memory.origin() else { return Ok(Verdict::Shown) };
        let gone =
            Standing { project: Some(holder), chat: origin, family: origin, is_private: false };
        let standing = self.standing_of(origin)?.unwrap_or(gone);
        // Its chat is being moved, and one of the two projects has only a copy.
        if standing.project.is_some_and(|project| project != holder) {
            return Ok(Verdict::Withheld);
        }
        if let Some(asker) = self.asker.filter(|asker| asker.family == standing.family) {
            if asker.chat == standing.chat {
                return Ok(Verdict::Shown);
            }
            if !self.is_from_shared_past(memory, asker.chat)? {
                return Ok(Verdict::Withheld);
            }
        }
        // One that the user typed as a memory is meant for other chats, wherever they typed it.
        if !standing.is_private || memory.derived_from.is_empty() {
            return Ok(Verdict::Shown);
        }
        Ok(if self.sessions.scope.hides_private {
            Verdict::Withheld
        } else {
            Verdict::ShownAsPrivate
        })
    }

    /// Whether a memory of another branch was made before `branch` went its own way.
    fn is_from_shared_past(&self, memory: &Message, branch: SessionId) -> Result<bool> {
        let sessions = self.sessions;
        let Some(key) = memory.source_id() else { return Ok(memory.derived_from.is_empty()) };
        let Some(head) = unless_gone(sessions.head(branch))? else { return Ok(false) };
        let holds_source = sessions.store().position(&sessions.user, branch, key)?.is_some();
        Ok(holds_source
            && (!memory.derived_from.is_empty() || memory.time() <= Some(head.info.created_at)))
    }

    /// `None` if there is no such session.
    pub fn standing_of(&mut self, id: SessionId) -> Result<Option<Standing>> {
        let Some(mut placement) = self.placement_of(id)? else { return Ok(None) };
        let mut standing =
            Standing { project: placement.project, chat: id, family: id, is_private: false };
        for _ in 0..MOST_LINKS {
            standing.is_private |= placement.is_private;
            let Some(parent) = placement.parent else { break };
            (standing.chat, standing.family) = (parent, parent);
            let Some(above) = self.placement_of(parent)? else { return Ok(Some(standing)) };
            placement = above;
        }
        for _ in 0..MOST_LINKS {
            let Some(earlier) = placement.family.or(placement.forked_from) else { break };
            standing.family = earlier;
            if placement.family.is_some() {
                break;
            }
            let Some(original) = self.placement_of(earlier)? else { break };
            placement = original;
        }
        Ok(Some(standing))
    }

    /// Looks many up at once.
    pub fn prepare_for(&mut self, ids: impl IntoIterator<Item = SessionId>) -> Result<()> {
        let new = Vec::from_iter(ids.into_iter().filter(|id| !self.known.contains_key(id)));
        self.known.extend(new.iter().map(|id| (*id, None)));
        let found = self.sessions.store().placements(&self.sessions.user, &new)?;
        self.known.extend(found.into_iter().map(|(id, placement)| (id, Some(placement))));
        Ok(())
    }

    fn placement_of(&mut self, id: SessionId) -> Result<Option<Placement>> {
        if !self.known.contains_key(&id) {
            self.prepare_for([id])?;
        }
        Ok(self.known[&id])
    }
}
