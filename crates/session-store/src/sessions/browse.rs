//! Lists sessions, last used first, a page at a time.

use super::{
    bookmarks::{Listing, PageRequest},
    handle::Sessions,
};
use crate::{
    error::{Error, Result},
    store::{Head, ListedSession},
};
use jiff::Timestamp;
use session_core::{
    SessionId,
    filing::{FiledSession, Filing, SessionFilter, SessionList},
    wire::SessionInfo,
};
use std::{cmp::Reverse, collections::VecDeque, fmt};

/// The user's appends wait while these are looked up.
const HEADS_AT_ONCE: usize = 250;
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
        Ok(self.last_used_first()?.iter().map(|listed| listed.id).collect())
    }

    /// Every session, delegated ones too, last used first. The session of memories, which is in no
    /// other listing, comes last.
    pub fn all(&self) -> Result<Vec<SessionInfo>> {
        Ok(self.all_filed()?.into_iter().map(|session| session.info).collect())
    }

    pub(super) fn all_filed(&self) -> Result<Vec<FiledSession>> {
        let mut all = self.filed(&SessionFilter::default())?;
        let memories =
            ListedSession { id: SessionId::MEMORIES, updated_at: Timestamp::now(), version: 0 };
        all.extend(describe(&memories, self.head(memories.id))?);
        Ok(all)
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
        let mut rest = match cursor {
            Some(cursor) => self.listed_after(cursor, listing)?,
            None => self.last_used_first()?.into(),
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
            if is_hidden || !filter.admits(&session.filing) {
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

    fn last_used_first(&self) -> Result<Vec<ListedSession>> {
        let mut all = self.store().list(&self.user)?;
        all.retain(|listed| listed.id != SessionId::MEMORIES);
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

        let mut rest = self.last_used_first()?;
        rest.retain(|listed| Recency::of(listed) < last_shown);
        Ok(rest.into())
    }

    fn page_request(&self, cursor: &str, listing: Listing) -> PageRequest {
        PageRequest { user: self.user.clone(), cursor: cursor.to_owned(), listing }
    }
}

/// `None` if the session has been deleted meanwhile.
fn describe(listed: &ListedSession, head: Result<Head>) -> Result<Option<FiledSession>> {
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
