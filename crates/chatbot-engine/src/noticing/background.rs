//! When chats are read: after ten messages, when they are left, and later if that failed.

use super::batch::{FEWEST_MESSAGES, Outcome, Reader};
use crate::{Transcripts, error::Result};
use chatbot_models::{CancellationToken, Model};
use session_core::{
    SessionId,
    noticing::IDLE_TIME,
    project::ProjectId,
    tools::{ListUnread, QueueReading},
};
use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};
use tokio::{
    sync::{Semaphore, watch},
    time::{Instant, sleep, timeout},
};
use tokio_util::task::TaskTracker;

const READINGS_AT_ONCE: usize = 4;
/// After each reading, this many chats that earlier ones left are read too.
const CAUGHT_UP_AT_ONCE: usize = 3;
const BUSY_PAUSE: Duration = Duration::from_millis(250);
/// A reading gives up after this many rounds in which it could not begin.
const MOST_ROUNDS: usize = 240;
/// A model that takes one request at a time reads only after no turn has run for this long.
const QUIET_TIME: Duration = Duration::from_secs(2);
/// For readings that are stopped to give their leases back.
const STOPPING_TIME: Duration = Duration::from_secs(1);

/// A turn that a model has answered.
pub(crate) struct Held {
    pub transcripts: Transcripts,
    pub model: Arc<Model>,
    pub chat: SessionId,
    pub project: ProjectId,
    /// The index of the user's message.
    pub index: u64,
}

/// Clones are the same one.
#[derive(Clone)]
pub(crate) struct Background(Arc<Shared>);

struct Shared {
    /// The chats with turns that are yet to be read, by their ids and their providers' addresses.
    open: Mutex<HashMap<(SessionId, String), Open>>,
    tasks: TaskTracker,
    stop: CancellationToken,
    /// The program is about to end.
    is_ending: CancellationToken,
    slots: Semaphore,
    /// How many turns are running on models that take one request at a time.
    turns: watch::Sender<usize>,
}

struct Open {
    transcripts: Transcripts,
    project: ProjectId,
    indexes: Vec<u64>,
    last_turn_at: Instant,
    is_due: CancellationToken,
}

/// While it lives, readings leave its model to a turn.
pub(crate) struct TurnRunning(Background);

impl Drop for TurnRunning {
    fn drop(&mut self) {
        self.0.0.turns.send_modify(|count| *count -= 1);
    }
}

impl Default for Background {
    fn default() -> Self {
        Self(Arc::new(Shared {
            open: Mutex::default(),
            tasks: TaskTracker::new(),
            stop: CancellationToken::new(),
            is_ending: CancellationToken::new(),
            slots: Semaphore::new(READINGS_AT_ONCE),
            turns: watch::Sender::new(0),
        }))
    }
}

/// A reading on such a model would keep a turn waiting, and push the chat out of its cache.
fn takes_one_at_a_time(model: &Model) -> bool {
    model.provider().is_none_or(|provider| ["ollama", "lmstudio"].contains(&provider.name.as_str()))
}

impl Background {
    fn open(&self) -> MutexGuard<'_, HashMap<(SessionId, String), Open>> {
        self.0.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn turn_running(&self, model: &Model) -> Option<TurnRunning> {
        takes_one_at_a_time(model).then(|| {
            self.0.turns.send_modify(|count| *count += 1);
            TurnRunning(self.clone())
        })
    }

    pub fn add(&self, Held { transcripts, model, chat, project, index }: Held) {
        let key = (chat, model.address());
        let mut all = self.open();
        let open = all.entry(key.clone()).or_insert_with(|| {
            let is_due = CancellationToken::new();
            let reader = Reader::in_background(transcripts.clone(), model.clone());
            self.spawn(self.clone().follow(reader, chat, index, is_due.clone()));
            Open { transcripts, project, indexes: Vec::new(), last_turn_at: Instant::now(), is_due }
        });

        open.last_turn_at = Instant::now();
        if !open.indexes.contains(&index) {
            open.indexes.push(index);
        }
        if open.indexes.len() >= FEWEST_MESSAGES && !takes_one_at_a_time(&model) {
            open.is_due.cancel();
            all.remove(&key);
        }
    }

    /// Has those of a user's open chats read for which `is_left` holds.
    pub fn leave(&self, transcripts: &Transcripts, is_left: impl Fn(SessionId, ProjectId) -> bool) {
        self.make_due(|chat, open| {
            open.transcripts.is_same_as(transcripts) && is_left(chat, open.project)
        });
    }

    fn make_due(&self, is_due: impl Fn(SessionId, &Open) -> bool) {
        for (_, open) in self.open().extract_if(|(chat, _), open| is_due(*chat, open)) {
            open.is_due.cancel();
        }
    }

    /// Reads some chats that earlier runs have left to this model.
    pub fn catch_up(&self, transcripts: Transcripts, model: Arc<Model>) {
        let own = self.clone();

        self.spawn(
            async move { own.read_queued(&Reader::in_background(transcripts, model)).await },
        );
    }

    /// Has all open chats read, and returns when that is done. The built-in model leaves them for later.
    pub async fn finish(&self) {
        self.0.is_ending.cancel();
        self.make_due(|_, _| true);
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    pub async fn stop(&self) {
        self.0.stop.cancel();
        self.open().clear();
        self.0.tasks.close();
        let _ = timeout(STOPPING_TIME, self.0.tasks.wait()).await;
    }

    fn spawn(&self, work: impl Future<Output = Result<()>> + Send + 'static) {
        self.0.tasks.spawn(async {
            if let Err(error) = work.await {
                tracing::debug!("a chat is left to be read later: {error}");
            }
        });
    }

    async fn follow(
        self,
        reader: Reader,
        chat: SessionId,
        from: u64,
        is_due: CancellationToken,
    ) -> Result<()> {
        let queue = |is_left| {
            reader.transcripts.ask(QueueReading {
                session_id: chat,
                endpoint: reader.model.address(),
                from,
                is_left,
            })
        };

        if !is_due.is_cancelled() {
            queue(false).await?;
        }
        while self
            .0
            .stop
            .run_until_cancelled(timeout(IDLE_TIME / 10, is_due.cancelled()))
            .await
            .is_some_and(|due| due.is_err())
        {
            self.make_due(|_, open| open.last_turn_at.elapsed() > IDLE_TIME);
        }
        queue(true).await?;

        if self.read_chat(&reader, chat, MOST_ROUNDS).await? {
            self.read_queued(&reader).await?;
        }
        Ok(())
    }

    async fn read_queued(&self, reader: &Reader) -> Result<()> {
        let endpoint = reader.model.address();
        let mut chats = reader
            .transcripts
            .ask(ListUnread { project: None, endpoint: Some(endpoint.clone()) })
            .await?
            .chats;
        chats.retain(|chat| !self.open().contains_key(&(*chat, endpoint.clone())));

        for chat in chats.into_iter().rev().take(CAUGHT_UP_AT_ONCE) {
            self.read_chat(reader, chat, 1).await?;
        }
        Ok(())
    }

    /// Says whether all of it was read.
    async fn read_chat(&self, reader: &Reader, chat: SessionId, rounds: usize) -> Result<bool> {
        let endpoint = Some(reader.model.address());

        for _ in 0..rounds {
            let Some(Ok(_slot)) = self.0.stop.run_until_cancelled(self.0.slots.acquire()).await
            else {
                break;
            };
            let mut batches = Vec::new();
            reader.add_to(
                &mut batches,
                chat,
                reader.transcripts.unread(chat, endpoint.clone(), 0, false).await?,
            );

            let mut is_read = true;
            for batch in &batches {
                match self.read_between_turns(reader, batch).await? {
                    Some(Outcome::Read(_)) => continue,
                    Some(Outcome::Busy | Outcome::Outdated) => is_read = false,
                    Some(Outcome::Unusable) | None => return Ok(false),
                }
                break;
            }
            if is_read {
                // With nothing left to read, this takes it out of the queue.
                reader.transcripts.unread(chat, endpoint, 0, false).await?;
                return Ok(true);
            }
            sleep(BUSY_PAUSE).await;
        }
        Ok(false)
    }

    /// `None` if it is left for a later run.
    async fn read_between_turns(
        &self,
        reader: &Reader,
        batch: &super::Batch,
    ) -> Result<Option<Outcome>> {
        let Shared { stop, is_ending, turns, .. } = &*self.0;
        if !takes_one_at_a_time(&reader.model) {
            return reader.read(batch, stop).await.map(Some);
        }

        let is_built_in = reader.model.is_built_in();
        let mut turns = turns.subscribe();
        while !(stop.is_cancelled() || (is_built_in && is_ending.is_cancelled())) {
            turns.mark_unchanged();
            is_ending.run_until_cancelled(sleep(QUIET_TIME)).await;
            if is_ending.is_cancelled() && (is_built_in || *turns.borrow() > 0) {
                break;
            }
            if *turns.borrow() > 0 || turns.has_changed().unwrap_or(false) {
                continue;
            }

            let cancel = stop.child_token();
            let interrupt = async {
                tokio::select! {
                    _ = turns.changed() => {}
                    () = is_ending.cancelled(), if is_built_in => {}
                }
                cancel.cancel();
                std::future::pending().await
            };
            let outcome = tokio::select! {
                outcome = reader.read(batch, &cancel) => outcome,
                never = interrupt => never,
            };
            if outcome.is_ok() || !cancel.is_cancelled() {
                return outcome.map(Some);
            }
        }
        Ok(None)
    }
}
