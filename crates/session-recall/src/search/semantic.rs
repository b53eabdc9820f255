//! Search by meaning: off until a store asks for it, and never in the way of an append or a word
//! search.

use super::{
    catch_up::catch_up,
    eligible::Eligible,
    embed::{Backlog, Model},
};
use crate::embedder::EmbedderSource;
use session_core::{SessionId, UserId, tools::EmbeddingState};
use session_store::{Corpus, Error, Progress, Result, SessionStore, index::Similar};
use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

const OFF: &str = "off";
/// How many of the closest passages go into the ranking.
pub(super) const MOST_SIMILAR: usize = 100;
/// A server may live for only one turn, so a search embeds this many passages itself, which is
/// more than a turn adds. The background does the rest.
const EMBEDDED_BY_A_SEARCH: usize = 24;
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

    /// A server has a background in which to index. Vectors are only in the real index.
    pub fn may_put_off_indexing(&self) -> Result<bool> {
        Ok(self.queue.is_some() && self.label()?.is_none())
    }

    /// Turns it on for the store, or off.
    pub fn choose(&self, label: &str, downloads: &dyn Fn(Progress)) -> Result<()> {
        if label != OFF {
            let Some(embedders) = &self.embedders else {
                return Err(Error::Embedding("the store was opened without embedders".into()));
            };
            self.store.enable_vectors()?;
            embedders.open(label, Some(downloads))?.embed(&["a first text"])?;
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
        let covered = catch_up(corpus, only, &|_| {})?;
        let mut backlog = Backlog::of(&model, corpus, &covered)?;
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
            state.model = Some(Arc::new(Model { label, embedder }));
        }
        Ok(state.model.clone())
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
    /// The passages that are worth embedding first.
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
    pub fn similar(&mut self, text: &str, eligible: &Eligible) -> Vec<Similar> {
        let semantic = self.semantic;
        semantic.attempt(self.corpus.user, || {
            let Some(model) = semantic.model()? else {
                return Ok(Vec::new());
            };
            if self.vector.is_none() {
                if !model.is_local() && !self.corpus.may_send_query_out()? {
                    return Ok(Vec::new());
                }
                self.embed_newest(&model)?;
                self.vector = Some(model.embedder.embed(&[text])?.concat());
            }
            let vector = self.vector.as_deref().unwrap_or_default();
            self.corpus.index.nearest(&model.label, vector, &eligible.scope, MOST_SIMILAR)
        })
    }

    fn embed_newest(&mut self, model: &Model) -> Result<()> {
        let all = Backlog::of(model, self.corpus, self.wanted.covered)?;
        let mut backlog = all.only(|key| self.wanted.admits(key));
        backlog.embed_up_to(model, self.corpus, EMBEDDED_BY_A_SEARCH)?;

        if !backlog.is_empty() {
            self.unembedded = backlog.messages_left();
            self.semantic.enqueue(self.corpus.user, None);
        }
        Ok(())
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
