//! Lists sessions, last used first, a page at a time.

use crate::{
    error::{Error, Result, unless_gone},
    sessions::Sessions,
    store::Listed,
};
use jiff::Timestamp;
use session_core::{
    SessionId, UserId,
    wire::{SessionInfo, SessionList},
};
use std::{
    cmp::Reverse,
    collections::VecDeque,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

const BOOKMARKS: usize = 8;
const BOOKMARK_LIFE: Duration = Duration::from_secs(30);

/// What the latest pages left over, so that the next ones need not list the whole store again.
/// A cursor works without its bookmark too, as it must on another replica.
#[derive(Default)]
pub struct Bookmarks(Mutex<VecDeque<Bookmark>>);

/// Whose sessions, after which cursor, and whether with the delegated ones.
type Request = (UserId, String, bool);

struct Bookmark {
    request: Request,
    left_at: Instant,
    rest: VecDeque<Listed>,
}

impl Bookmarks {
    fn leave(&self, request: Request, rest: VecDeque<Listed>) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.truncate(BOOKMARKS - 1);
        all.push_front(Bookmark { request, left_at: Instant::now(), rest });
    }

    fn take(&self, request: &Request) -> Option<VecDeque<Listed>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|mark| mark.left_at.elapsed() < BOOKMARK_LIFE);
        let place = all.iter().position(|mark| mark.request == *request)?;
        Some(all.remove(place)?.rest)
    }
}

impl Sessions {
    /// Every session, last used first.
    pub fn recent(&self) -> Result<Vec<Listed>> {
        let mut all = self.store.list(&self.user)?;
        all.sort_unstable_by_key(|session| Reverse((session.updated_at, session.id)));
        Ok(all)
    }

    pub fn browse(
        &self,
        limit: usize,
        cursor: Option<&str>,
        delegated: bool,
    ) -> Result<SessionList> {
        let mut rest = cursor
            .map_or_else(|| Ok(self.recent()?.into()), |cursor| self.after(cursor, delegated))?;
        let (mut sessions, mut last) = (Vec::new(), None);
        while let Some(listed) = rest.front() {
            if let Some(info) =
                self.describe(listed)?.filter(|info| delegated || info.parent.is_none())
            {
                if let Some((time, id)) = last
                    && sessions.len() == limit
                {
                    let cursor = format!("{time}_{id}");
                    self.bookmarks.leave((self.user.clone(), cursor.clone(), delegated), rest);
                    return Ok(SessionList { sessions, next_cursor: Some(cursor) });
                }
                sessions.push(info);
                last = Some((listed.updated_at, listed.id));
            }
            rest.pop_front();
        }
        Ok(SessionList { sessions, next_cursor: None })
    }

    fn after(&self, cursor: &str, delegated: bool) -> Result<VecDeque<Listed>> {
        if let Some(rest) = self.bookmarks.take(&(self.user.clone(), cursor.into(), delegated)) {
            return Ok(rest);
        }
        let last: Option<(Timestamp, SessionId)> = cursor
            .split_once('_')
            .and_then(|(time, id)| Some((time.parse().ok()?, id.parse().ok()?)));
        let last = last.ok_or_else(|| {
            Error::Invalid("\"cursor\" must be the nextCursor of an earlier page; leave it out to start again.".into())
        })?;
        Ok(self
            .recent()?
            .into_iter()
            .filter(|listed| (listed.updated_at, listed.id) < last)
            .collect())
    }

    /// A session that cannot be read is still listed, with the reason.
    fn describe(&self, listed: &Listed) -> Result<Option<SessionInfo>> {
        match unless_gone(self.store.head(&self.user, listed.id)) {
            Err(error) if error.concerns_one_file() => Ok(Some(SessionInfo {
                session_id: listed.id,
                title: "(damaged)".into(),
                created_at: listed.updated_at,
                updated_at: listed.updated_at,
                count: 0,
                agent: None,
                parent: None,
                damage: Some(error.to_string()),
            })),
            head => Ok(head?.map(|head| head.info)),
        }
    }
}
