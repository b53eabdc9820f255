//! How much each user may store.

use crate::{
    error::{Error, Result},
    store::Store,
};
use parking_lot::Mutex;
use session_core::{SessionId, UserId, erasure::Erasures, project::ProjectId};
use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

/// Other processes add and erase too, so a count is good for only this long.
const COUNT_LIFE: Duration = Duration::from_secs(10);
/// Nothing is refused on an older count than this.
const REFUSING_COUNT_LIFE: Duration = Duration::from_secs(1);
const WAY_OUT: &str = "Nothing was added. Delete some sessions, or ask the operator for more.";

/// The most that one user may store. Past it, reading and erasing still work. The default is no
/// limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quota {
    /// Of messages as JSON. The search index is not counted.
    pub bytes: Option<u64>,
    /// Those of delegates count too, as does each project and each of its files.
    pub sessions: Option<u64>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Amount {
    pub bytes: u64,
    pub sessions: u64,
}

/// What is kept for each user while the store is open.
#[derive(Default)]
pub(crate) struct Account {
    /// With the time at which it was counted. What this process added since is included.
    usage: Mutex<Option<(Amount, Instant)>>,
    /// Held during a fork, so that one user's forks take one processor and meet the quota in turn.
    pub forking: Mutex<()>,
    /// Held while a session's tags are read and written back.
    pub filing: Mutex<()>,
    /// As it was last read.
    pub erasures: Mutex<Arc<Erasures>>,
    /// Held while the user's folder is reconciled.
    pub last_look: Mutex<Option<LastLook>>,
    /// No log is waiting for its project.
    pub has_placed_logs: Mutex<bool>,
    /// What a search of all projects has found for a name.
    pub project_ids: Mutex<HashMap<String, ProjectId>>,
    /// The chats that a caller with no token has made private, and so may go on with.
    pub made_private: Mutex<HashSet<SessionId>>,
    pub directory: Mutex<crate::sessions::Directory>,
}

/// When a user's folder was last reconciled.
pub(crate) struct LastLook {
    pub version: i64,
    pub next_at: Instant,
}

pub(crate) struct Accounts {
    quota: Quota,
    by_user: Mutex<HashMap<UserId, Arc<Account>>>,
}

impl Accounts {
    pub fn new(quota: Quota) -> Self {
        Self { quota, by_user: Mutex::default() }
    }

    pub fn of(&self, user: &UserId) -> Arc<Account> {
        self.by_user.lock().entry(user.clone()).or_default().clone()
    }

    pub fn limits_bytes(&self) -> bool {
        self.quota.bytes.is_some()
    }

    /// Counts `added` in, or fails if it does not fit.
    pub fn charge(&self, store: &dyn Store, user: &UserId, added: Amount) -> Result<()> {
        let Quota { bytes, sessions } = self.quota;
        if (bytes.is_none() || added.bytes == 0) && (sessions.is_none() || added.sessions == 0) {
            return Ok(());
        }
        let account = self.of(user);
        let mut usage = account.usage.lock();
        let (mut used, counted_at) = match *usage {
            Some((used, at)) if at.elapsed() < self.life_of(used, added) => (used, at),
            _ => (self.count(store, user)?, Instant::now()),
        };

        let verdict = self.check(used, added);
        if verdict.is_ok() {
            used.bytes += added.bytes;
            used.sessions += added.sessions;
        }
        *usage = Some((used, counted_at));
        verdict
    }

    /// Fails if `added` would not fit. It is not counted in.
    pub fn check_room(&self, store: &dyn Store, user: &UserId, added: Amount) -> Result<()> {
        self.charge(store, user, added)?;
        self.forget_usage(user);
        Ok(())
    }

    /// Has the next charge count anew.
    pub fn forget_usage(&self, user: &UserId) {
        *self.of(user).usage.lock() = None;
    }

    fn life_of(&self, used: Amount, added: Amount) -> Duration {
        if self.check(used, added).is_ok() { COUNT_LIFE } else { REFUSING_COUNT_LIFE }
    }

    fn count(&self, store: &dyn Store, user: &UserId) -> Result<Amount> {
        let mut used = Amount::default();
        if self.quota.bytes.is_some() {
            used.bytes = store.total_size(user)?;
        }
        if self.quota.sessions.is_some() {
            let sessions = store.list(user)?.into_iter().chain(store.drafts(user)?);
            used.sessions = sessions.filter(|session| counts_as_session(session.id)).count() as u64;
        }
        Ok(used)
    }

    fn check(&self, used: Amount, added: Amount) -> Result<()> {
        let limits = [
            ("bytes", self.quota.bytes, used.bytes, added.bytes),
            ("sessions", self.quota.sessions, used.sessions, added.sessions),
        ];
        for (unit, limit, used, added) in limits {
            if let Some(limit) = limit
                && added > 0
                && used + added > limit
            {
                return Err(Error::Invalid(format!(
                    "this would pass the user's quota of {limit} {unit}, with {used} in use. {WAY_OUT}"
                )));
            }
        }
        Ok(())
    }
}

/// Memories and noticed facts come on top of the sessions that a quota allows.
pub(crate) fn counts_as_session(id: SessionId) -> bool {
    !id.is_memories() && !id.is_facts()
}
