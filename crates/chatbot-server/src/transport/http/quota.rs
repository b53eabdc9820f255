//! What one user may have going at once, so that nobody can crowd the others out. tower's limits
//! are for a whole service and make callers wait; these are for each user, and refuse.
//!
//! Dropping a permit gives back what it took.

use super::refusal::Refusal;
use crate::mcp::ReplyRoom;
use chatbot_http::OPEN_BODY_BYTES;
use session_core::UserId;
use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

const OPEN_REQUESTS: usize = 2_000;
/// Of the threads that do store work, one user gets at most this many.
const WORKERS: usize = 64;
/// How many seconds of unused allowance may be spent at once.
const BURST_SECONDS: f64 = 2.0;

pub(super) struct Quotas {
    requests_per_second: f64,
    by_user: Mutex<HashMap<UserId, Arc<Quota>>>,
}

impl Quotas {
    pub fn new(requests_per_second: u32) -> Self {
        Self { requests_per_second: requests_per_second.into(), by_user: Mutex::default() }
    }

    pub fn of(&self, user: &UserId) -> Arc<Quota> {
        let mut by_user = self.by_user.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = by_user.entry(user.clone());
        entry.or_insert_with(|| Arc::new(Quota::new(self.requests_per_second))).clone()
    }
}

/// One user's share.
pub(super) struct Quota {
    allowance: Mutex<Allowance>,
    requests: Semaphore,
    pub body_bytes: Semaphore,
    workers: Arc<Semaphore>,
    pub reply_room: ReplyRoom,
}

impl Quota {
    fn new(requests_per_second: f64) -> Self {
        Self {
            allowance: Mutex::new(Allowance::full(requests_per_second, Instant::now())),
            requests: Semaphore::new(OPEN_REQUESTS),
            body_bytes: Semaphore::new(OPEN_BODY_BYTES),
            workers: Arc::new(Semaphore::new(WORKERS)),
            reply_room: ReplyRoom::default(),
        }
    }

    pub fn admit_request(&self) -> Result<SemaphorePermit<'_>, Refusal> {
        let permit = self.requests.try_acquire().map_err(|_| Refusal::OverQuota)?;
        let mut allowance = self.allowance.lock().unwrap_or_else(PoisonError::into_inner);
        allowance.spend_one(Instant::now())?;
        Ok(permit)
    }

    pub async fn wait_for_a_worker(&self) -> OwnedSemaphorePermit {
        self.workers.clone().acquire_owned().await.expect("the semaphore is never closed")
    }
}

/// How many requests may be made at once. It refills at a steady rate.
pub(super) struct Allowance {
    per_second: f64,
    left: f64,
    as_of: Instant,
}

impl Allowance {
    pub fn full(per_second: f64, now: Instant) -> Self {
        Self { per_second, left: per_second * BURST_SECONDS, as_of: now }
    }

    pub fn spend_one(&mut self, now: Instant) -> Result<(), Refusal> {
        let refill = (now - self.as_of).as_secs_f64() * self.per_second;
        let available = (self.left + refill).min(self.per_second * BURST_SECONDS);
        if available < 1.0 {
            return Err(Refusal::OverQuota);
        }

        self.left = available - 1.0;
        self.as_of = now;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn spend_all(allowance: &mut Allowance, now: Instant) -> usize {
        (0..1_000).take_while(|_| allowance.spend_one(now).is_ok()).count()
    }

    #[test]
    fn an_allowance_refills_at_its_rate_up_to_a_burst() {
        let start = Instant::now();
        let mut allowance = Allowance::full(10.0, start);
        assert_eq!(spend_all(&mut allowance, start), 20);
        assert_eq!(spend_all(&mut allowance, start + Duration::from_millis(500)), 5);
        assert_eq!(spend_all(&mut allowance, start + Duration::from_secs(60)), 20);
    }

    #[test]
    fn body_bytes_are_counted_for_each_user_until_they_are_given_back() {
        let quotas = Quotas::new(1);
        let ada: UserId = "ada".parse().unwrap();
        let quota = quotas.of(&ada);

        let everything = quota.body_bytes.try_acquire_many(OPEN_BODY_BYTES as u32).unwrap();
        assert!(quotas.of(&ada).body_bytes.try_acquire().is_err());
        assert!(quotas.of(&UserId::default()).body_bytes.try_acquire().is_ok());

        drop(everything);
        assert!(quotas.of(&ada).body_bytes.try_acquire().is_ok());
    }
}
