//! Search by meaning: off until a store asks for it, and never in the way of an append or a word search.

use super::{
    catch_up::{catch_up, is_searched, searched_text},
    index::{Key, Progress, Scope},
};
use crate::{
    embedder::{Downloads, Embedder, EmbedderSource},
    error::{Error, Result, unless_gone},
    sessions::Sessions,
    store::{EMBEDDINGS, Span},
};
use session_core::{SessionId, UserId, limits::MIB};
use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

const OFF: &str = "off";
/// How many of the closest messages go into the ranking.
pub(super) const NEIGHBOURS: usize = 100;
const BATCH: u64 = 16;
/// A server may live for only one turn, so a search embeds this many itself. The background does the rest.
const BACKLOG: u64 = 64;
/// The background waits this long, so that it takes a burst of appends in one go.
const PAUSE: Duration = Duration::from_millis(500);
/// After a failure, words carry on alone for this long.
const RETRY: Duration = Duration::from_secs(60);

#[derive(Default)]
struct State {
    model: Option<(String, Arc<dyn Embedder>)>,
    failed_at: Option<Instant>,
}

/// Sessions that have grown; `None` stands for all of a user's.
type Waiting = HashMap<(UserId, Option<SessionId>), Sessions>;

pub struct Meaning {
    source: Box<dyn EmbedderSource>,
    in_background: bool,
    state: Mutex<State>,
    /// `Some` while the background thread runs.
    waiting: Mutex<Option<Waiting>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Meaning {
    pub fn new(source: Box<dyn EmbedderSource>, in_background: bool) -> Self {
        Self { source, in_background, state: Mutex::default(), waiting: Mutex::default() }
    }

    /// Turns it on for the store, or off.
    pub fn choose(&self, sessions: &Sessions, label: &str, downloads: Downloads) -> Result<()> {
        // A folder must mean the same from wherever a host starts the server.
        let folder = chatbot_env::expand_tilde(label.trim_start_matches("local:"))
            .canonicalize()
            .ok()
            .filter(|path| path.is_dir() && label.contains(['/', ':']));
        let label = folder.map_or(label.to_owned(), |folder| format!("local:{}", folder.display()));
        if label != OFF {
            sessions.store.index(&sessions.user).enable_vectors()?;
            self.source.open(&label, Some(downloads))?.embed(&["a first text"])?;
        }
        sessions.store.set_setting(EMBEDDINGS, &label)
    }

    /// The store's model, if it has one.
    fn model(&self, sessions: &Sessions) -> Result<Option<(String, Arc<dyn Embedder>)>> {
        let Some(label) = sessions.store.setting(EMBEDDINGS)?.filter(|label| label != OFF) else {
            return Ok(None);
        };
        let mut state = locked(&self.state);
        if state.model.as_ref().is_none_or(|(open, _)| *open != label) {
            state.model = Some((label.clone(), self.source.open(&label, None)?.into()));
        }
        Ok(state.model.clone())
    }

    /// Runs `work` unless it failed a moment ago. A failure is a warning.
    fn attempt<T: Default>(&self, work: impl FnOnce() -> Result<T>) -> T {
        if locked(&self.state).failed_at.is_some_and(|at| at.elapsed() < RETRY) {
            return T::default();
        }
        work().unwrap_or_else(|error| {
            if !matches!(error, Error::Unavailable(_) | Error::NotFound(_)) {
                tracing::warn!(target: crate::log::TARGET, "searching by words alone: {error}. `chatbot-server index --embeddings MODEL` sets it up again.");
                locked(&self.state).failed_at = Some(Instant::now());
            }
            T::default()
        })
    }

    /// The messages that are closest to `text`. None if it is off or out of order.
    pub(super) fn similar(
        self: &Arc<Self>,
        sessions: &Sessions,
        indexed: &[Progress],
        text: &str,
        scope: &Scope,
    ) -> Vec<(Key, f64)> {
        self.attempt(|| {
            let Some((label, model)) = self.model(sessions)? else { return Ok(Vec::new()) };
            if !embed(sessions, indexed, (&label, &*model), BACKLOG, &|_| {})? {
                self.note_growth(sessions, None);
            }
            sessions.store.index(&sessions.user).nearest(
                &label,
                &model.embed(&[text])?.concat(),
                scope,
                NEIGHBOURS,
            )
        })
    }

    /// Embeds what is new in one session, or in all.
    pub fn embed_grown(
        &self,
        sessions: &Sessions,
        only: Option<SessionId>,
        advance: &dyn Fn(u64),
    ) -> Result<()> {
        let Some((label, model)) = self.model(sessions)? else { return Ok(()) };
        embed(sessions, &catch_up(sessions, only, |_, _| {})?, (&label, &*model), u64::MAX, advance)
            .map(drop)
    }

    /// Returns at once. A thread lives for as long as there is work.
    pub fn note_growth(self: &Arc<Self>, sessions: &Sessions, id: Option<SessionId>) {
        if !self.in_background {
            return;
        }
        let mut waiting = locked(&self.waiting);
        if waiting.is_none() {
            let own = self.clone();
            let _ = std::thread::Builder::new().spawn(move || own.work());
        }
        waiting
            .get_or_insert_default()
            .entry((sessions.user.clone(), id))
            .or_insert_with(|| sessions.clone());
    }

    fn work(&self) {
        loop {
            std::thread::sleep(PAUSE);
            let mut waiting = locked(&self.waiting);
            let Some(grown) = waiting.take().filter(|grown| !grown.is_empty()) else { return };
            *waiting = Some(Waiting::new());
            drop(waiting);
            let is_on = grown
                .values()
                .next()
                .is_some_and(|sessions| self.attempt(|| self.model(sessions)).is_some());
            for ((_, id), sessions) in grown.into_iter().filter(|_| is_on) {
                self.attempt(|| self.embed_grown(&sessions, id, &|_| {}));
            }
        }
    }
}

/// Embeds about `most` messages that have no vector yet, and says whether that was all of them.
fn embed(
    sessions: &Sessions,
    indexed: &[Progress],
    (label, model): (&str, &dyn Embedder),
    mut most: u64,
    advance: &dyn Fn(u64),
) -> Result<bool> {
    let index = sessions.store.index(&sessions.user);
    let embedded = index.embedded(label)?;
    for session in indexed {
        let mut from = embedded.get(&session.number).copied().unwrap_or(0);
        while from < session.count {
            if most == 0 {
                return Ok(false);
            }
            let page = unless_gone(
                sessions
                    .read(session.id, &Span::starting(from, BATCH.min(session.count - from), MIB)),
            )?;
            let Some(entries) =
                page.map(|page| page.messages).filter(|entries| !entries.is_empty())
            else {
                break;
            };
            let passage = |entry: &session_core::Entry| {
                let text = Some(searched_text(&entry.message))
                    .filter(|text| is_searched(&entry.message) && !text.trim().is_empty())?;
                Some((
                    Key::new(session.number, entry.index),
                    entry.message.name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default()
                        + &text,
                ))
            };
            let (keys, texts): (Vec<Key>, Vec<String>) = entries.iter().filter_map(passage).unzip();
            let vectors = if texts.is_empty() {
                Vec::new()
            } else {
                model.embed(&Vec::from_iter(texts.iter().map(String::as_str)))?
            };
            let done = entries.len() as u64;
            (from, most) = (from + done, most.saturating_sub(done));
            index.add_vectors(
                label,
                Key::new(session.number, from),
                &Vec::from_iter(keys.into_iter().zip(vectors)),
            )?;
            advance(done);
        }
    }
    Ok(true)
}
