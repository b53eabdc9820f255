//! What the server holds for one key or token.

use crate::{
    failure::{Failure, Result},
    importing::Import,
    temporary::TemporaryChats,
    turns::Turns,
    uploads::Uploads,
};
use chatbot_engine::Transcripts;
use parking_lot::Mutex;
use session_core::tools::Identity;
use std::{
    sync::atomic::AtomicU64,
    time::{Duration, Instant},
};
use tokio::sync::Semaphore;

const REQUESTS_PER_SECOND: u32 = 1_000;
const FILES_READ_AT_ONCE: usize = 2;

pub(crate) struct Account {
    pub transcripts: Transcripts,
    /// Tells its drafts in a browser from those of others.
    pub label: String,
    /// On a team's server.
    pub identity: Option<Identity>,
    /// Grows with all that its tabs change, so that its other tabs follow.
    pub changes: AtomicU64,
    pub turns: Turns,
    pub temporary_chats: TemporaryChats,
    pub uploads: Uploads,
    pub file_readers: Semaphore,
    pub body_bytes: Semaphore,
    pub import: Import,
    /// When the current second began, and the requests since.
    requests: Mutex<(Instant, u32)>,
}

impl Account {
    pub fn new(transcripts: Transcripts, label: String, identity: Option<Identity>) -> Self {
        Self {
            transcripts,
            label,
            identity,
            changes: AtomicU64::default(),
            turns: Turns::default(),
            temporary_chats: TemporaryChats::default(),
            uploads: Uploads::default(),
            file_readers: Semaphore::new(FILES_READ_AT_ONCE),
            body_bytes: Semaphore::new(chatbot_http::OPEN_BODY_BYTES),
            import: Import::default(),
            requests: Mutex::new((Instant::now(), 0)),
        }
    }

    pub fn count_request(&self) -> Result<()> {
        let (since, count) = &mut *self.requests.lock();
        if since.elapsed() >= Duration::from_secs(1) {
            *since = Instant::now();
            *count = 0;
        }
        *count += 1;
        if *count > REQUESTS_PER_SECOND {
            let message =
                format!("the limit is {REQUESTS_PER_SECOND} requests a second; slow down");
            return Err(Failure::too_many(message));
        }
        Ok(())
    }
}
