//! Bounds the memory that one user's replies take, from before they are built until they are sent.

use session_core::limits::MIB;
use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};
use tokio::{
    sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

/// A reply that is larger than this takes all of it.
const ROOM_BYTES: usize = 64 * MIB;
/// Building a reply of this size takes a processor for long enough that others would notice.
const HEAVY_BYTES: usize = 2 * MIB;
const LARGE_BYTES: usize = 128 * 1024;
/// Longer than a write may stall, so that one reader who has gone away fails no other call.
const WAIT_TIME: Duration = Duration::from_secs(60);

/// One user's room. Clones share it.
#[derive(Clone)]
pub(crate) struct ReplyRoom {
    bytes: Arc<Semaphore>,
    /// Finding a transcript's size may read all of it, so a user does that for one at a time.
    measuring: Arc<tokio::sync::Mutex<()>>,
    /// A page's size is not known before it is read, so the one before stands in for it.
    was_last_heavy: Arc<AtomicBool>,
}

impl Default for ReplyRoom {
    fn default() -> Self {
        Self {
            bytes: Arc::new(Semaphore::new(ROOM_BYTES)),
            measuring: Arc::default(),
            was_last_heavy: Arc::default(),
        }
    }
}

/// What one request holds of its user's room. That is given back with the last clone.
#[derive(Clone)]
pub(crate) struct RoomClaim {
    room: ReplyRoom,
    held: Arc<Mutex<Held>>,
}

#[derive(Default)]
struct Held {
    bytes: Option<OwnedSemaphorePermit>,
    until_waiting: Option<OwnedSemaphorePermit>,
    is_large: bool,
}

impl RoomClaim {
    /// It holds no room yet. `worker` is given up when it asks for some, so that calls which wait
    /// for room keep no append from running.
    pub fn new(room: ReplyRoom, worker: Option<OwnedSemaphorePermit>) -> Self {
        Self { room, held: Arc::new(Mutex::new(Held { until_waiting: worker, ..Held::default() })) }
    }

    /// Waits until none of the user's other calls is finding out the size of its reply.
    pub(super) async fn wait_to_measure(&self) -> OwnedMutexGuard<()> {
        self.held().until_waiting = None;
        self.room.measuring.clone().lock_owned().await
    }

    /// Waits for room for a reply of up to that many bytes. Says whether it came in time.
    pub(super) async fn reserve(&self, bytes: usize) -> bool {
        self.held().until_waiting = None;
        let bytes = if self.follows_heavy_reply() { ROOM_BYTES } else { bytes.min(ROOM_BYTES) };
        let waiting = self.room.bytes.clone().acquire_many_owned(bytes as u32);
        let Ok(Ok(permit)) = timeout(WAIT_TIME, waiting).await else { return false };
        self.held().bytes = Some(permit);
        true
    }

    /// Notes about how many bytes the reply has, now that it is built.
    pub(super) fn note_size(&self, bytes: usize) {
        self.held().is_large = bytes > LARGE_BYTES;
        if self.holds_room() {
            self.room.was_last_heavy.store(bytes > HEAVY_BYTES, Ordering::Relaxed);
        }
    }

    /// Such replies are built one at a time, and after everyone else's work.
    pub(super) fn follows_heavy_reply(&self) -> bool {
        self.room.was_last_heavy.load(Ordering::Relaxed)
    }

    /// Whether writing the reply out would hold a thread up.
    pub fn is_large(&self) -> bool {
        self.held().is_large
    }

    pub fn holds_room(&self) -> bool {
        self.held().bytes.is_some()
    }

    /// Gives back all but what the finished reply takes.
    pub fn shrink_to(&self, bytes: usize) {
        if let Some(permit) = &mut self.held().bytes {
            drop(permit.split(permit.num_permits().saturating_sub(bytes)));
        }
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_call_that_waits_to_measure_holds_no_worker() {
        let room = ReplyRoom::default();
        let measuring = RoomClaim::new(room.clone(), None).wait_to_measure().await;
        let workers = Arc::new(Semaphore::new(1));
        let next = RoomClaim::new(room, workers.clone().try_acquire_owned().ok());

        assert!(timeout(Duration::ZERO, next.wait_to_measure()).await.is_err());
        assert_eq!(workers.available_permits(), 1);
        drop(measuring);
        assert!(timeout(Duration::ZERO, next.wait_to_measure()).await.is_ok());
    }

    #[tokio::test]
    async fn room_is_held_until_the_last_clone_is_dropped() {
        let room = ReplyRoom::default();
        let claim = RoomClaim::new(room.clone(), None);
        assert!(claim.reserve(usize::MAX).await);
        assert_eq!(room.bytes.available_permits(), 0);

        claim.shrink_to(10);
        let in_reply = claim.clone();
        drop(claim);
        assert_eq!(room.bytes.available_permits(), ROOM_BYTES - 10);
        drop(in_reply);
        assert_eq!(room.bytes.available_permits(), ROOM_BYTES);
    }
}
