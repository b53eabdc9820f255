//! Searching a user's sessions, recalling from them, and keeping their index.

use crate::{
    embedder::EmbedderSource,
    recall::{self, RecallRequest},
    search::{self, IndexReport, SearchFilter, SemanticSearch},
};
use parking_lot::Mutex;
use session_core::{
    SessionId, UserId,
    memory::Memory,
    recall::Recollection,
    tools::{EmbeddingState, Meaning},
    wire::Hits,
};
use session_store::{Progress, Remembered, Result, SessionStore, Sessions};
use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

#[derive(Clone, Default)]
pub struct Options {
    /// Opens the store's embedding model, if it has one. Without this, search goes by words alone.
    pub embedders: Option<Arc<dyn EmbedderSource>>,
    /// Whether a thread embeds new messages soon after they are added, which suits a server.
    /// Otherwise each search embeds a few, and [`Searcher::rebuild_index`] all.
    pub embeds_in_background: bool,
}

/// Search and recall on one store, whose [`Sessions`] its calls take. Clones are cheap.
#[derive(Clone)]
pub struct Searcher {
    store: SessionStore,
    semantic: Arc<SemanticSearch>,
    /// Each is held while a thread builds that user's index.
    indexing: Arc<Mutex<HashMap<UserId, Arc<Mutex<()>>>>>,
}

impl Searcher {
    /// It opens nothing until it is used.
    pub fn new(store: SessionStore, options: Options) -> Self {
        let mut semantic = SemanticSearch::new(store.clone(), options.embedders);
        if options.embeds_in_background {
            semantic = semantic.with_background_thread();
        }
        Self { store, semantic: Arc::new(semantic), indexing: Arc::default() }
    }

    /// Up to `limit` messages that match some words or a question, best first. There is no search
    /// syntax. With no text and a filter on time, they are the newest of that time. Whatever was
    /// added since the last search is indexed first.
    pub fn search(
        &self,
        sessions: &Sessions,
        text: &str,
        filter: &SearchFilter,
        limit: usize,
    ) -> Result<Hits> {
        search::search(&sessions.corpus(), &self.semantic, text, filter, limit)
    }

    /// What a model should be shown with a message: the user's memories, and the passages of their chats that bear
    /// on it. It keeps to what `sessions` reaches, and nothing private is recalled into another chat.
    pub fn recall(&self, sessions: &Sessions, request: &RecallRequest) -> Result<Recollection> {
        let sessions = &sessions.clone().without_private();
        let memories =
            if request.only_session { Remembered::default() } else { sessions.remembered()? };
        let recalled = recall::gather(&sessions.corpus(), &self.semantic, &memories, request)?;
        if recalled.unindexed > 0 {
            self.index_in_background(sessions.clone());
        }
        Ok(recalled)
    }

    /// The memories in force, oldest first. Each says whether a recall of `max_bytes` leaves it out of view.
    pub fn memories(&self, sessions: &Sessions, max_bytes: usize) -> Result<Vec<Memory>> {
        let mut memories = sessions.memories()?;

        let sent = Vec::from_iter(memories.iter().filter(|memory| !memory.private));
        let in_view =
            Vec::from_iter(recall::in_view(sent, max_bytes).iter().map(|memory| memory.id.clone()));
        for memory in &mut memories {
            memory.out_of_view = !memory.private && !in_view.contains(&memory.id);
        }
        Ok(memories)
    }

    /// How the store searches by meaning, and what the user's latest messages need.
    pub fn meaning(&self, sessions: &Sessions) -> Result<Meaning> {
        Ok(Meaning {
            model: self.store.embedding_model()?,
            has_other_languages: search::has_other_languages(&sessions.corpus())?,
        })
    }

    /// Whatever stops it, the next recall starts it again.
    fn index_in_background(&self, sessions: Sessions) {
        let own = self.clone();
        let _ = std::thread::Builder::new().spawn(move || {
            let indexing = own.indexing.lock().entry(sessions.user().clone()).or_default().clone();
            if let Some(_only_one) = indexing.try_lock()
                && let Err(error) = own.update_index(&sessions, &|_| {})
            {
                tracing::warn!("cannot index: {error}");
            }
        });
    }

    /// Indexes the words of what is new, so that the next search need not. It is worth calling
    /// after a large import. Returns what the index then covers.
    pub fn update_index(
        &self,
        sessions: &Sessions,
        report: &dyn Fn(Progress),
    ) -> Result<IndexReport> {
        search::update_index(&sessions.corpus(), report)
    }

    /// As [`update_index`](Self::update_index), but it stops after about that long. In a very large
    /// store it goes on for longer, up to half a minute. Returns how many sessions are left.
    pub fn index_for(&self, sessions: &Sessions, duration: Duration) -> Result<u64> {
        search::catch_up_for(&sessions.corpus(), duration)
    }

    /// Builds the index of one user, or of all, anew, with its embeddings if they are on.
    pub fn rebuild_index(
        &self,
        only: Option<&UserId>,
        report: &dyn Fn(Progress),
    ) -> Result<IndexReport> {
        let mut total = IndexReport::default();
        for sessions in self.store.sessions_of(only)? {
            sessions.corpus().index.clear()?;
            let rebuilt = self.update_index(&sessions, report)?;
            self.embed(&sessions, report)?;
            total.sessions += rebuilt.sessions;
            total.messages += rebuilt.messages;
        }
        Ok(total)
    }

    /// Has the store search by meaning from now on, with the model that has this label, or by words
    /// alone if it is `off`. The choice is kept only once the model has been seen to work.
    ///
    /// `downloads` hears of the model being fetched.
    pub fn choose_embeddings(&self, label: &str, downloads: &dyn Fn(Progress)) -> Result<()> {
        self.semantic.choose(label, downloads)
    }

    /// Call it after an append. It returns at once, and does nothing unless the searcher
    /// [embeds in the background](Options::embeds_in_background).
    pub fn embed_soon(&self, sessions: &Sessions, id: SessionId) {
        self.semantic.enqueue(sessions.user(), Some(id));
    }

    /// Embeds all that is new, if the store searches by meaning.
    pub fn embed(&self, sessions: &Sessions, report: &dyn Fn(Progress)) -> Result<()> {
        let mut total = None;
        self.semantic.embed_new(&sessions.corpus(), None, &mut |left| {
            let total = *total.get_or_insert(left + 1);
            report(Progress::new("Embedding", total - left, total));
            true
        })?;
        Ok(())
    }

    /// As [`embed`](Self::embed), but it stops after about that long, and says what is left.
    pub fn embed_for(&self, sessions: &Sessions, duration: Duration) -> Result<EmbeddingState> {
        let mut started = None;
        self.semantic.embed_new(&sessions.corpus(), None, &mut |_| {
            started.get_or_insert_with(Instant::now).elapsed() < duration
        })
    }
}
