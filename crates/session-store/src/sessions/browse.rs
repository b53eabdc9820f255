//! Lists sessions, last used first, a page at a time.

use super::{
    bookmarks::{Listing, PageRequest},
    handle::{NamedProject, Sessions},
};
use crate::{
    error::{Error, Result},
    store::{Head, ListedSession},
};
use jiff::Timestamp;
use session_core::{
    SessionId,
    filing::{FiledSession, Filing, SessionFilter, SessionList},
    project::{ProjectId, ProjectName},
    wire::SessionInfo,
};
use std::{
    cmp::Reverse,
    collections::{HashMap, VecDeque, hash_map::Entry},
    fmt,
};

/// The user's appends wait while these are looked up.
pub(super) const HEADS_AT_ONCE: usize = 250;
const BAD_CURSOR: &str =
    "\"cursor\" must be the nextCursor of an earlier page; leave it out to start again.";

/// A session's place in the order of last use. As text, it is a cursor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Recency {
    updated_at: Timestamp,
    id: SessionId,
}

impl Recency {
    fn of(listed: &ListedSession) -> Self {
        Self { updated_at: listed.updated_at, id: listed.id }
    }

    fn parse(cursor: &str) -> Option<Self> {
        let (time, id) = cursor.split_once('_')?;
        Some(Self { updated_at: time.parse().ok()?, id: id.parse().ok()? })
    }
}

impl fmt::Display for Recency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.updated_at, self.id)
    }
}

impl Sessions {
    /// The id of every session, last used first. No transcript is read for this.
    pub fn ids(&self) -> Result<Vec<SessionId>> {
        Ok(self.last_used_first(Listing::WithDelegated)?.iter().map(|listed| listed.id).collect())
    }

    /// Every session of any kind, last used first.
    pub fn all(&self) -> Result<Vec<SessionInfo>> {
        Ok(self.all_filed()?.into_iter().map(|session| session.info).collect())
    }

    pub fn all_filed(&self) -> Result<Vec<FiledSession>> {
        Ok(self.browse(usize::MAX, None, Listing::WithParts, &SessionFilter::default())?.sessions)
    }

    /// The session within reach whose id begins with these eight digits.
    pub fn with_short_id(&self, short: &str) -> Result<Option<SessionId>> {
        let mut ids = self.members()?.into_iter().map(|listed| listed.id);
        Ok(ids.find(|id| (id.is_chat() || id.is_file()) && id.short().eq_ignore_ascii_case(short)))
    }

    /// Gives each session the name of its project.
    pub fn add_project_names(&self, sessions: &mut [FiledSession]) {
        let mut names = HashMap::new();
        for session in sessions {
            let Some(id) = session.filing.project_id.filter(|id| *id != ProjectId::NONE) else {
                continue;
            };
            if let Entry::Vacant(unknown) = names.entry(id) {
                unknown.insert(self.name_of(&NamedProject { id, title: None }).ok());
            }
            session.project_name.clone_from(&names[&id]);
        }
    }

    /// A page of up to `limit` sessions, last used first. `cursor` is the `next_cursor` of the page
    /// before. A session that cannot be read is listed too, with its `damage`.
    /// It lists only the sessions that `filter` admits.
    pub fn browse(
        &self,
        limit: usize,
        cursor: Option<&str>,
        listing: Listing,
        filter: &SessionFilter,
    ) -> Result<SessionList> {
        // A cursor names the last session of its page, so a page cannot be empty.
        let limit = limit.max(1);
        let named = self.project_named_by(filter)?;
        // No folder has an id for its name, so the other projects need not be looked at.
        if let Some(project) =
            filter.project.as_deref().filter(|name| name.parse::<ProjectId>().is_ok())
            && self.scope.project.is_none()
        {
            return self.narrowed(Some(project), None)?.browse(limit, cursor, listing, filter);
        }
        let mut rest = match cursor {
            Some(cursor) => self.listed_after(cursor, listing)?,
            None => self.last_used_first(listing)?.into(),
        };

        let mut page = SessionList::default();
        let mut last_shown: Option<Recency> = None;
        let mut heads = VecDeque::new();
        while let Some(listed) = rest.front().copied() {
            if heads.is_empty() {
                let next = rest.iter().take(limit.min(HEADS_AT_ONCE) + 1).map(|next| next.id);
                heads = self.store().heads(&self.user, &Vec::from_iter(next)).into();
            }
            rest.pop_front();
            let Some(head) = heads.pop_front() else { break };
            let Some(session) = describe(&listed, head)? else {
                continue;
            };
            let is_hidden = listing == Listing::TopLevel && session.info.parent.is_some();
            if is_hidden || !filter.admits(&session.filing, named) {
                continue;
            }

            if let Some(last_shown) = last_shown
                && page.sessions.len() == limit
            {
                let cursor = last_shown.to_string();
                rest.push_front(listed);
                self.shared.bookmarks.leave(self.page_request(&cursor, listing), rest);
                page.next_cursor = Some(cursor);
                break;
            }
            page.sessions.push(session);
            last_shown = Some(Recency::of(&listed));
        }
        Ok(page)
    }

    pub(super) fn project_named_by(&self, filter: &SessionFilter) -> Result<Option<ProjectId>> {
        // A subfolder must not stand for its whole repository here.
        if let Some(folder @ ProjectName::Folder(_)) =
            filter.project.as_deref().map(ProjectName::of)
        {
            return Ok(Some(folder.id()));
        }
        match filter.project.as_deref().map(|name| self.find_project(name)) {
            // The name may still be that of several folders.
            None | Some(Err(Error::Invalid(_))) => Ok(None),
            Some(found) => Ok(found?.map(|project| project.id)),
        }
    }

    fn last_used_first(&self, listing: Listing) -> Result<Vec<ListedSession>> {
        let mut all = self.members()?;
        all.retain(|listed| {
            listed.id.is_chat() || (listing == Listing::WithParts && self.admit(listed.id).is_ok())
        });
        all.sort_unstable_by_key(|listed| Reverse(Recency::of(listed)));
        Ok(all)
    }

    fn listed_after(&self, cursor: &str, listing: Listing) -> Result<VecDeque<ListedSession>> {
        if let Some(rest) = self.shared.bookmarks.take(&self.page_request(cursor, listing)) {
            return Ok(rest);
        }
        let Some(last_shown) = Recency::parse(cursor) else {
            return Err(Error::Invalid(BAD_CURSOR.into()));
        };

        let mut rest = self.last_used_first(listing)?;
        rest.retain(|listed| Recency::of(listed) < last_shown);
        Ok(rest.into())
    }

    fn page_request(&self, cursor: &str, listing: Listing) -> PageRequest {
        let scope = (
            self.scope.project.as_ref().map(|project| project.id),
            self.scope.hides_private,
            self.scope.asking,
        );
        PageRequest { user: self.user.clone(), cursor: cursor.to_owned(), listing, scope }
    }
}

/// `None` if the session has been deleted meanwhile.
pub(super) fn describe(listed: &ListedSession, head: Result<Head>) -> Result<Option<FiledSession>> {
    match head {
        Ok(head) => Ok(Some(FiledSession::new(head.info, head.filing))),
        Err(Error::NotFound(_)) => Ok(None),
        Err(error) if error.concerns_one_file() => {
            Ok(Some(FiledSession::new(describe_damaged(listed, &error), Filing::default())))
        }
        Err(error) => Err(error),
    }
}

fn describe_damaged(listed: &ListedSession, damage: &Error) -> SessionInfo {
    SessionInfo {
        session_id: listed.id,
        title: "(damaged)".into(),
        created_at: listed.updated_at,
        updated_at: listed.updated_at,
        count: 0,
        agent: None,
        parent: None,
        damage: Some(damage.to_string()),
    }
}
