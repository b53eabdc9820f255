//! What the latest pages of sessions left over, so that the next ones need not list the whole store
//! again. A cursor works without its bookmark too, as it must on another replica.

use crate::store::ListedSession;
use session_core::{SessionId, UserId, project::ProjectId};
use std::{
    collections::VecDeque,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

const MOST_BOOKMARKS: usize = 8;
const BOOKMARK_LIFE: Duration = Duration::from_secs(30);

/// Which sessions a listing holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// Those that no other session delegated.
    TopLevel,
    /// Also those in which delegated agents worked.
    WithDelegated,
    /// Also those that hold memories, projects and their files.
    WithParts,
}

/// All of a scope that decides what is listed: its project, whether it hides what is private, and who asks.
pub(super) type ScopeKey = (Option<ProjectId>, bool, Option<SessionId>);

/// The request for the page that a bookmark can answer.
#[derive(PartialEq)]
pub(super) struct PageRequest {
    pub user: UserId,
    pub cursor: String,
    pub listing: Listing,
    pub scope: ScopeKey,
}

struct Bookmark {
    request: PageRequest,
    left_at: Instant,
    rest: VecDeque<ListedSession>,
}

/// Newest first.
#[derive(Default)]
pub(crate) struct Bookmarks(Mutex<VecDeque<Bookmark>>);

impl Bookmarks {
    pub(super) fn leave(&self, request: PageRequest, rest: VecDeque<ListedSession>) {
        let mut bookmarks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        bookmarks.truncate(MOST_BOOKMARKS - 1);
        bookmarks.push_front(Bookmark { request, left_at: Instant::now(), rest });
    }

    pub(super) fn take(&self, request: &PageRequest) -> Option<VecDeque<ListedSession>> {
        let mut bookmarks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        bookmarks.retain(|bookmark| bookmark.left_at.elapsed() < BOOKMARK_LIFE);

        let place = bookmarks.iter().position(|bookmark| bookmark.request == *request)?;
        Some(bookmarks.remove(place)?.rest)
    }
}
