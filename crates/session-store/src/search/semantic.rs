//! Search by meaning: off until a store asks for it, and never in the way of an append or a word
//! search.

use super::{
    catch_up::catch_up,
    corpus::{Corpus, is_searched, searched_text},
};
use crate::{
    backend::Backend,
    embedder::{Embedder, EmbedderSource},
    error::{Error, Result, unless_gone},
    index::{IndexedSession, Key, Scope, Similar},
    progress::Progress,
    store::{EMBEDDINGS, Span},
};
use session_core::{Entry, Message, SessionId, UserId, limits::MIB};
use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

const OFF: &str = "off";
/// How many of the closest messages go into the ranking.
pub(super) const MOST_SIMILAR: usize = 100;
const BATCH_MESSAGES: u64 = 16;
/// A server may live for only one turn, so a search embeds this many messages itself. The
/// background does the rest.
const EMBEDDED_BY_A_SEARCH: u64 = 64;
/// The background waits this long, so that it takes a burst of appends in one go.
const PAUSE: Duration = Duration::from_millis(500);
/// After a failure, words carry on alone for this long.
const RETRY_AFTER: Duration = Duration::from_secs(60);
const SET_UP_AGAIN: &str = "`chatbot-server index --embeddings MODEL` sets it up again.";

pub(crate) struct SemanticSearch {
    backend: Arc<Backend>,
    embedders: Option<Arc<dyn EmbedderSource>>,
    state: Mutex<State>,
    /// `None` if nothing is embedded in the background.
    queue: Option<Mutex<Queue>>,
}

#[derive(Default)]
struct State {
    model: Option<Arc<Model>>,
    failed_at: Option<Instant>,
}

struct Model {
    label: String,
    embedder: Box<dyn Embedder>,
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
    pub fn new(backend: Arc<Backend>, embedders: Option<Arc<dyn EmbedderSource>>) -> Self {
        Self { backend, embedders, state: Mutex::default(), queue: None }
    }

    pub fn with_background_thread(self) -> Self {
        Self { queue: Some(Mutex::default()), ..self }
    }

    /// Turns it on for the store, or off.
    pub fn choose(&self, label: &str, downloads: &dyn Fn(Progress)) -> Result<()> {
        if label != OFF {
            let Some(embedders) = &self.embedders else {
                return Err(Error::Embedding("the store was opened without embedders".into()));
            };
            self.backend.indexes.enable_vectors()?;
            embedders.open(label, Some(downloads))?.embed(&["a first text"])?;
        }
        self.backend.store.set_setting(EMBEDDINGS, label)
    }

    /// The messages that are closest to `text`. None if it is off or out of order.
    pub(super) fn similar(
        self: &Arc<Self>,
        corpus: &Corpus,
        indexed: &[IndexedSession],
        text: &str,
        scope: &Scope,
    ) -> Vec<Similar> {
        self.attempt(|| {
            let Some(model) = self.model()? else {
                return Ok(Vec::new());
            };
            let is_complete =
                model.embed_missing(corpus, indexed, EMBEDDED_BY_A_SEARCH, &mut |_| {})?;
            if !is_complete {
                self.enqueue(corpus.user, None);
            }

            let vector = model.embedder.embed(&[text])?.concat();
            corpus.index.nearest(&model.label, &vector, scope, MOST_SIMILAR)
        })
    }

    /// Embeds what is new in one session, or in all. `advance` hears how many more messages are
    /// done.
    pub fn embed_new(
        &self,
        corpus: &Corpus,
        only: Option<SessionId>,
        advance: &mut dyn FnMut(u64),
    ) -> Result<()> {
        let Some(model) = self.model()? else {
            return Ok(());
        };
        let indexed = catch_up(corpus, only, &|_| {})?;
        model.embed_missing(corpus, &indexed, u64::MAX, advance)?;
        Ok(())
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
            if self.attempt(|| self.model()).is_none() {
                continue;
            }
            for grown in waiting {
                let corpus = Corpus::new(&self.backend, &grown.user);
                self.attempt(|| self.embed_new(&corpus, grown.session, &mut |_| {}));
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

    /// The store's model, if it has one.
    fn model(&self) -> Result<Option<Arc<Model>>> {
        let Some(embedders) = &self.embedders else {
            return Ok(None);
        };
        let Some(label) = self.backend.store.setting(EMBEDDINGS)? else {
            return Ok(None);
        };
        if label == OFF {
            return Ok(None);
        }

        let mut state = locked(&self.state);
        let is_open = state.model.as_ref().is_some_and(|model| model.label == label);
        if !is_open {
            let embedder = embedders.open(&label, None)?;
            state.model = Some(Arc::new(Model { label, embedder }));
        }
        Ok(state.model.clone())
    }

    /// Runs `work` unless something failed a moment ago. A failure is a warning.
    fn attempt<T: Default>(&self, work: impl FnOnce() -> Result<T>) -> T {
        let failed_at = locked(&self.state).failed_at;
        if failed_at.is_some_and(|at| at.elapsed() < RETRY_AFTER) {
            return T::default();
        }

        match work() {
            Ok(outcome) => outcome,
            // Neither says anything about the model.
            Err(Error::Unavailable(_) | Error::NotFound(_)) => T::default(),
            Err(error) => {
                tracing::warn!("searching by words alone: {error}. {SET_UP_AGAIN}");
                locked(&self.state).failed_at = Some(Instant::now());
                T::default()
            }
        }
    }
}

impl Model {
    /// Embeds about `budget` messages that have no vector yet, and says whether that was all of
    /// them.
    fn embed_missing(
        &self,
        corpus: &Corpus,
        indexed: &[IndexedSession],
        mut budget: u64,
        advance: &mut dyn FnMut(u64),
    ) -> Result<bool> {
        let embedded = corpus.index.embedded(&self.label)?;
        for session in indexed {
            let mut from = embedded.get(&session.number).copied().unwrap_or(0);
            while from < session.count {
                if budget == 0 {
                    return Ok(false);
                }
                let entries = read_batch(corpus, session, from)?;
                if entries.is_empty() {
                    break;
                }

                let done = entries.len() as u64;
                from += done;
                budget = budget.saturating_sub(done);

                let vectors = self.embed_entries(session.number, &entries)?;
                corpus.index.add_vectors(&self.label, Key::new(session.number, from), &vectors)?;
                advance(done);
            }
        }
        Ok(true)
    }

    fn embed_entries(&self, session: i64, entries: &[Entry]) -> Result<Vec<(Key, Vec<f32>)>> {
        let mut keys = Vec::new();
        let mut texts = Vec::new();
        for entry in entries {
            if let Some(text) = embedded_text(&entry.message) {
                keys.push(Key::new(session, entry.index));
                texts.push(text);
            }
        }
        if texts.is_empty() {
            return Ok(Vec::new());
        }

        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let vectors = self.embedder.embed(&texts)?;
        Ok(keys.into_iter().zip(vectors).collect())
    }
}

/// Empty if the session has been deleted meanwhile.
fn read_batch(corpus: &Corpus, session: &IndexedSession, from: u64) -> Result<Vec<Entry>> {
    let span = Span::starting(from, BATCH_MESSAGES.min(session.count - from), MIB);
    let page = unless_gone(corpus.store.read(corpus.user, session.id, &span))?;
    Ok(page.map(|page| page.messages).unwrap_or_default())
}

fn embedded_text(message: &Message) -> Option<String> {
    let text = searched_text(message);
    if !is_searched(message) || text.trim().is_empty() {
        return None;
    }
    match &message.name {
        Some(name) => Some(format!("{name}: {text}")),
        None => Some(text),
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
