//! What one user may have going at once, so that nobody can crowd the others out.

use session_core::{UserId, limits::MIB};
use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const OPEN_REQUESTS: usize = 2_000;
const OPEN_BODY_BYTES: usize = 128 * MIB;
/// Of the threads that do store work, one user gets at most this many.
const WORKING: usize = 64;
/// How many seconds of unused allowance may be spent at once.
const BURST_SECONDS: f64 = 2.0;

struct Account {
    /// How many requests may be made now, as of when.
    allowance: (f64, Instant),
    requests: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
    workers: Arc<Semaphore>,
}

pub(super) struct Quotas {
    per_second: f64,
    accounts: Mutex<HashMap<UserId, Account>>,
}

/// One admitted request. Dropping it gives back what it took.
pub(super) struct Ticket {
    held: Vec<OwnedSemaphorePermit>,
    bytes: Arc<Semaphore>,
    workers: Arc<Semaphore>,
}

impl Quotas {
    pub fn new(per_second: u32) -> Self {
        Self { per_second: per_second.into(), accounts: Mutex::default() }
    }

    pub fn admit(&self, user: &UserId) -> Option<Ticket> {
        let (now, burst) = (Instant::now(), self.per_second * BURST_SECONDS);
        let mut accounts = self.accounts.lock().unwrap_or_else(PoisonError::into_inner);
        let account = accounts.entry(user.clone()).or_insert_with(|| {
            let [requests, bytes, workers] =
                [OPEN_REQUESTS, OPEN_BODY_BYTES, WORKING].map(Semaphore::new).map(Arc::new);
            Account { allowance: (burst, now), requests, bytes, workers }
        });
        let allowance = burst
            .min(account.allowance.0 + (now - account.allowance.1).as_secs_f64() * self.per_second);
        let request =
            account.requests.clone().try_acquire_owned().ok().filter(|_| allowance >= 1.0)?;
        account.allowance = (allowance - 1.0, now);
        Some(Ticket {
            held: vec![request],
            bytes: account.bytes.clone(),
            workers: account.workers.clone(),
        })
    }
}

impl Ticket {
    /// Counts body bytes as they arrive, so a client that only promises many takes nothing.
    pub fn hold(&mut self, bytes: usize) -> bool {
        self.bytes
            .clone()
            .try_acquire_many_owned(bytes as u32)
            .map(|permit| self.held.push(permit))
            .is_ok()
    }

    pub async fn wait_for_a_worker(&mut self) {
        self.held.extend(self.workers.clone().acquire_owned().await);
    }
}
