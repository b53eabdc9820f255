//! Says when the store is slow to answer, and lets the user give up on it.

use crate::notice::Notice;
use chatbot_models::CancellationToken;
use session_core::Advice;
use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};
use tokio::time::timeout;

/// Until then even a cancelled call is waited for, so that what came of a reply is stored.
const STALL_TIME: Duration = Duration::from_millis(1_500);
/// What a cancelled call gets of a store that is known to be stalled.
const LAST_CHANCE: Duration = Duration::from_millis(50);
const WAITING: &str = "Still waiting for the store.";

tokio::task_local! {
    static WATCH: Watch;
}

#[derive(Clone)]
struct Watch {
    tell: Arc<dyn Fn(Notice) + Send + Sync>,
    cancel: CancellationToken,
}

/// Runs `work`. If one of its calls on [`Transcripts`](crate::Transcripts) stalls, `tell` is given a
/// notice for the user within two seconds, and from then on `cancel` makes that call fail.
///
/// A turn does this by itself, with its front end.
pub async fn watch_store<T>(
    tell: impl Fn(Notice) + Send + Sync + 'static,
    cancel: &CancellationToken,
    work: impl Future<Output = T>,
) -> T {
    WATCH.scope(Watch { tell: Arc::new(tell), cancel: cancel.clone() }, work).await
}

/// Runs `work`, whose calls fail if they stall.
pub(crate) async fn without_waiting<T>(work: impl Future<Output = T>) -> T {
    let cancelled = CancellationToken::new();
    cancelled.cancel();
    watch_store(|_| {}, &cancelled, work).await
}

/// How a connection's calls have fared.
#[derive(Default)]
pub(super) struct Responsiveness {
    is_stalled: AtomicBool,
    /// Those that were dropped stay counted.
    unanswered: AtomicUsize,
}

impl Responsiveness {
    /// `None` if the user gave up on the call.
    pub async fn wait_for<T>(&self, call: impl Future<Output = T>) -> Option<T> {
        self.unanswered.fetch_add(1, Relaxed);
        let answer = match WATCH.try_with(Watch::clone) {
            Ok(watch) => self.watching(&watch, call).await?,
            Err(_) => call.await,
        };
        self.unanswered.fetch_sub(1, Relaxed);
        self.is_stalled.store(false, Relaxed);
        Some(answer)
    }

    async fn watching<T>(&self, watch: &Watch, call: impl Future<Output = T>) -> Option<T> {
        let mut call = pin!(call);
        let is_hopeless = watch.cancel.is_cancelled() && self.is_stalled.load(Relaxed);
        let patience = if is_hopeless { LAST_CHANCE } else { STALL_TIME };
        if let Ok(answer) = timeout(patience, &mut call).await {
            return Some(answer);
        }

        self.is_stalled.store(true, Relaxed);
        if !watch.cancel.is_cancelled() {
            (watch.tell)(Notice::new(WAITING, Advice::StopWaiting));
        }
        watch.cancel.run_until_cancelled(call).await
    }

    /// Whether the server may still be at work on a call that nobody waits for.
    pub fn has_unanswered(&self) -> bool {
        self.unanswered.load(Relaxed) > 0
    }
}
