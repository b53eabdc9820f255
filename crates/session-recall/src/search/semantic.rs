//! Search by meaning: off until a store asks for it, and never in the way of an append or a word
//! search.

use super::{
    calibration::{Calibration, Close},
    catch_up::{catch_up, catch_up_on},
    eligible::Eligible,
    embed::{Backlog, Model},
};
use crate::embedder::{Embedder, EmbedderSource};
use session_core::{SessionId, UserId, tools::EmbeddingState};
use session_store::{Corpus, Error, Progress, Result, SessionStore, index::Key};
use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

const OFF: &str = "off";
/// How many of the closest passages go into the ranking.
const MOST_SIMILAR: usize = 200;

/// The background waits this long, so that it takes a burst of appends in one go.
const PAUSE: Duration = Duration::from_millis(500);
/// After a failure, that user's searches go by words alone for this long.
const RETRY_AFTER: Duration = Duration::from_secs(60);
const SET_UP_AGAIN: &str = "`chatbot-server index --embeddings MODEL` sets it up again.";

pub(crate) struct SemanticSearch {
    store: SessionStore,
    embedders: Option<Arc<dyn EmbedderSource>>,
    state: Mutex<State>,
    /// `None` if nothing is embedded in the background.
    queue: Option<Mutex<Queue>>,
}

#[derive(Default)]
struct State {
    model: Option<Arc<Model>>,
    failed_at: HashMap<UserId, Instant>,
}

#[derive(Default)]
struct Queue {
    waiting: HashSet<Grown>,
    has_thread: bool,
}

/// A session that has new messages or, if it names none, all of the user's.
#[derive(PartialEq, Eq, Hash)]
struct Grown {
    user: UserId,
    session: Option<SessionId>,
}

impl SemanticSearch {
    pub fn new(store: SessionStore, embedders: Option<Arc<dyn EmbedderSource>>) -> Self {
        Self { store, embedders, state: Mutex::default(), queue: None }
    }

    pub fn with_background_thread(self) -> Self {
        Self { queue: Some(Mutex::default()), ..self }
    }

    /// Whether work that a search leaves is done later.
    pub fn has_background(&self) -> bool {
        self.queue.is_some()
    }

    /// Turns it on for the store, or off.
    pub fn choose(&self, label: &str, downloads: &dyn Fn(Progress)) -> Result<()> {
        if label != OFF {
            let Some(embedders) = &self.embedders else {
                return Err(Error::Embedding("the store was opened without embedders".into()));
            };
            self.store.enable_vectors()?;
            let calibration =
                Calibration::measure(label, &*embedders.open(label, Some(downloads))?)?;
            self.store.set_calibration(&serde_json::json!(calibration).to_string())?;
        }
        self.store.set_embedding_model(label)
    }

    /// Embeds what is new in one session, or in all. After each batch `goes_on` hears how much work
    /// is left, and may stop it.
    pub fn embed_new(
        &self,
        corpus: &Corpus,
        only: Option<SessionId>,
        goes_on: &mut dyn FnMut(u64) -> bool,
    ) -> Result<EmbeddingState> {
        let Some(model) = self.model()? else {
            return Ok(EmbeddingState { enabled: false, remaining: 0 });
        };
        let sessions = match only {
            Some(id) => Vec::from_iter(catch_up_on(corpus, id)?),
            None => catch_up(corpus, &|_| {})?,
        };
        let mut backlog = Backlog::of(&model, corpus, &sessions)?;
        while !backlog.is_empty() {
            backlog.embed_batch(&model, corpus)?;
            if !goes_on(backlog.work_left) {
                break;
            }
        }

        Ok(EmbeddingState { enabled: true, remaining: backlog.work_left })
    }

    /// Has one session, or all of a user's, embedded in the background. Returns at once.
    pub fn enqueue(self: &Arc<Self>, user: &UserId, session: Option<SessionId>) {
        let Some(queue) = &self.queue else {
            return;
        };
        let mut queue = locked(queue);
        queue.waiting.insert(Grown { user: user.clone(), session });

        if !queue.has_thread {
            let own = self.clone();
            let spawned = std::thread::Builder::new().spawn(move || own.work_through_queue());
            queue.has_thread = spawned.is_ok();
        }
    }

    /// The thread lives for as long as there is work.
    fn work_through_queue(&self) {
        while let Some(waiting) = self.next_round() {
            if matches!(self.label(), Ok(None)) {
                continue;
            }
            for Grown { user, session } in waiting {
                let sessions = self.store.sessions(user.clone());
                let corpus = sessions.corpus();
                self.attempt(&user, || self.embed_new(&corpus, session, &mut |_| true));
            }
        }
    }

    /// Pauses, and takes all that is waiting. After `None`, the thread must end.
    fn next_round(&self) -> Option<HashSet<Grown>> {
        std::thread::sleep(PAUSE);

        let mut queue = locked(self.queue.as_ref()?);
        if queue.waiting.is_empty() {
            queue.has_thread = false;
            return None;
        }
        Some(std::mem::take(&mut queue.waiting))
    }

    /// The label of the store's model, if it has one.
    fn label(&self) -> Result<Option<String>> {
        if self.embedders.is_none() {
            return Ok(None);
        }
        Ok(self.store.embedding_model()?.filter(|label| label != OFF))
    }

    fn model(&self) -> Result<Option<Arc<Model>>> {
        let (Some(embedders), Some(label)) = (&self.embedders, self.label()?) else {
            return Ok(None);
        };

        let mut state = locked(&self.state);
        let is_open = state.model.as_ref().is_some_and(|model| model.label == label);
        if !is_open {
            let embedder = embedders.open(&label, None)?;
            // An upgrade or a copy leaves the setting without its tables. If this role may not make
            // them and they are missing, the first use of them says so.
            let _ = self.store.enable_vectors();
            let calibration = self.calibration_of(&label, &*embedder)?;
            state.model = Some(Arc::new(Model { label, embedder, calibration }));
        }
        Ok(state.model.clone())
    }

    /// Format 2 kept none.
    fn calibration_of(&self, label: &str, embedder: &dyn Embedder) -> Result<Calibration> {
        let kept = self
            .store
            .calibration()?
            .and_then(|json| serde_json::from_str::<Calibration>(&json).ok());
        if let Some(kept) = kept.filter(|kept| kept.model == label) {
            return Ok(kept);
        }

        let calibration = Calibration::measure(label, embedder)?;
        // A store that cannot be written has it measured by each process.
        let _ = self.store.set_calibration(&serde_json::json!(calibration).to_string());
        Ok(calibration)
    }

    /// Runs `work` unless something failed for this user a moment ago. A failure is a warning.
    fn attempt<T: Default>(&self, user: &UserId, work: impl FnOnce() -> Result<T>) -> T {
        let mut state = locked(&self.state);
        state.failed_at.retain(|_, at| at.elapsed() < RETRY_AFTER);
        if state.failed_at.contains_key(user) {
            return T::default();
        }
        drop(state);

        match work() {
            Ok(outcome) => outcome,
            // Neither says anything about the model.
            Err(Error::Unavailable(_) | Error::NotFound(_)) => T::default(),
            Err(error) => {
                tracing::warn!("searching by words alone: {error}. {SET_UP_AGAIN}");
                locked(&self.state).failed_at.insert(user.clone(), Instant::now());
                T::default()
            }
        }
    }
}

/// Search by meaning on behalf of one query, which is embedded once, when it is first needed.
pub(crate) struct QueryMeaning<'a> {
    semantic: &'a Arc<SemanticSearch>,
    corpus: &'a Corpus<'a>,
    /// The passages of chats that are worth embedding first.
    wanted: &'a Eligible<'a>,
    vector: Option<Vec<f32>>,
    /// How many messages it could not reach.
    pub unembedded: u64,
}

impl<'a> QueryMeaning<'a> {
    pub fn new(
        semantic: &'a Arc<SemanticSearch>,
        corpus: &'a Corpus<'a>,
        wanted: &'a Eligible<'a>,
    ) -> Self {
        Self { semantic, corpus, wanted, vector: None, unembedded: 0 }
    }

    /// The passages that are closest to `text`. None if meaning is off or out of order.
    pub fn similar(&mut self, text: &str, eligible: &Eligible) -> Vec<Close> {
        let semantic = self.semantic;
        semantic.attempt(self.corpus.user, || {
            let Some(model) = semantic.model()? else {
                return Ok(Vec::new());
            };
            if self.vector.is_none() {
                if !model.is_local() && !self.corpus.may_send_query_out()? {
                    return Ok(Vec::new());
                }
                self.vector = Some(self.embed_with_newest(&model, text)?);
            }
            let vector = self.vector.as_deref().unwrap_or_default();
            let nearest =
                self.corpus.index.nearest(&model.label, vector, &eligible.scope, MOST_SIMILAR)?;
            Ok(model.calibration.related(nearest))
        })
    }

    fn embed_with_newest(&mut self, model: &Model, text: &str) -> Result<Vec<f32>> {
        let covered = self.wanted.covered;
        let mut backlog = Backlog::of(model, self.corpus, &covered.unembedded_by(&model.label)?)?;
        let is_in_chat = |key: Key| covered.chats.ranges.contains(&key.session());
        let unwanted = backlog.split_off(|key| self.wanted.admits(key) || !is_in_chat(key));

        let vector = backlog.embed_with_query(model, self.corpus, text)?;
        covered.note_embedded(&model.label, backlog.sessions().chain(unwanted.sessions()));
        if !backlog.is_empty() {
            self.unembedded = backlog.messages_left();
            self.semantic.enqueue(self.corpus.user, None);
        }
        Ok(vector)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
