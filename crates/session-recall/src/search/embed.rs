//! Gives the passages that have no vector one, people's words first.

use super::calibration::Calibration;
use crate::embedder::Embedder;
use session_core::Entry;
use session_store::{
    Corpus, Result,
    index::{Document, IndexedSession, Key, Tier},
};

/// How many passages go to the model at once.
const BATCH: Room = Room { passages: 32, bytes: usize::MAX };
/// A server may live for only one turn, so a search embeds this much itself, which is more than a turn
/// adds. The background does the rest.
const BEFORE_A_QUERY: Room = Room { passages: 128, bytes: 8_000 };
/// Bounds the cost of one batch where stretches turn out to hold nothing.
const MOST_STRETCHES: usize = 128;

#[derive(Clone, Copy)]
struct Room {
    passages: usize,
    bytes: usize,
}

/// An embedder, and the label under which its vectors are kept.
pub(super) struct Model {
    pub label: String,
    pub embedder: Box<dyn Embedder>,
    pub calibration: Calibration,
}

impl Model {
    /// Whether it runs on this machine, so that no provider is sent a word.
    pub fn is_local(&self) -> bool {
        self.label.split(':').next() == Some("local") || self.label == "local-multilingual"
    }
}

/// The passages that are not embedded yet.
pub(super) struct Backlog {
    /// The next to be done is last.
    stretches: Vec<Stretch>,
    /// Counts each message once for each tier that has yet to pass it.
    pub work_left: u64,
}

/// One tier of the end of one session.
struct Stretch {
    session: IndexedSession,
    tier: Tier,
    next: Key,
}

impl Stretch {
    fn messages_left(&self) -> u64 {
        self.end().index().saturating_sub(self.next.index())
    }

    fn end(&self) -> Key {
        Key::new(self.session.number, self.session.count)
    }
}

impl Backlog {
    /// People's words in all sessions come first, and within a tier the newest sessions.
    /// `sessions` are in the order of their numbers.
    pub fn of(model: &Model, corpus: &Corpus, sessions: &[IndexedSession]) -> Result<Self> {
        let mut stretches = Vec::new();
        for tier in [Tier::Others, Tier::People] {
            let cursors = corpus.index.embedded(&model.label, tier, sessions)?;
            for session in sessions {
                let start = Key::new(session.number, 0);
                let next = cursors.get(&session.number).copied().unwrap_or(start);
                let is_behind = next < Key::new(session.number, session.count);
                if is_behind && (model.is_local() || corpus.may_send_out(session.id)?) {
                    stretches.push(Stretch { session: session.clone(), tier, next });
                }
            }
        }
        Ok(Self::new(stretches))
    }

    fn new(stretches: Vec<Stretch>) -> Self {
        let work_left = stretches.iter().map(Stretch::messages_left).sum();
        Self { stretches, work_left }
    }

    /// Moves the stretches whose first passage is not wanted into a backlog of their own.
    pub fn split_off(&mut self, is_wanted: impl Fn(Key) -> bool) -> Self {
        let (wanted, others) = std::mem::take(&mut self.stretches)
            .into_iter()
            .partition(|stretch| is_wanted(stretch.next));

        *self = Self::new(wanted);
        Self::new(others)
    }

    /// The numbers of its sessions.
    pub fn sessions(&self) -> impl Iterator<Item = i64> {
        self.stretches.iter().map(|stretch| stretch.session.number)
    }

    pub fn is_empty(&self) -> bool {
        self.stretches.is_empty()
    }

    /// Those that the last tier has yet to pass.
    pub fn messages_left(&self) -> u64 {
        let last_tier = self.stretches.iter().filter(|stretch| stretch.tier == Tier::Others);
        last_tier.map(Stretch::messages_left).sum()
    }

    pub fn embed_batch(&mut self, model: &Model, corpus: &Corpus) -> Result<()> {
        self.embed_within(model, corpus, BATCH, Vec::new()).map(drop)
    }

    /// Returns the query's vector. A model takes hardly longer for a few short passages more.
    pub fn embed_with_query(
        &mut self,
        model: &Model,
        corpus: &Corpus,
        query: &str,
    ) -> Result<Vec<f32>> {
        Ok(self.embed_within(model, corpus, BEFORE_A_QUERY, vec![query.to_owned()])?.concat())
    }

    /// Embeds the next passages in one call with `texts`, whose vectors it returns.
    fn embed_within(
        &mut self,
        model: &Model,
        corpus: &Corpus,
        mut room: Room,
        mut texts: Vec<String>,
    ) -> Result<Vec<Vec<f32>>> {
        let given = texts.len();
        let mut steps = Vec::new();
        for stretch in self.stretches.iter().rev().take(MOST_STRETCHES) {
            let step = Step::read(corpus, stretch, &mut room, &mut texts)?;
            let is_finished = step.next == stretch.end();
            steps.push(step);
            if !is_finished {
                break;
            }
        }

        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let vectors = if texts.is_empty() { Vec::new() } else { model.embedder.embed(&texts)? };
        let mut vectors = vectors.into_iter();
        let of_given = vectors.by_ref().take(given).collect();
        for Step { keys, next } in steps {
            let Some(mut stretch) = self.stretches.pop() else {
                break;
            };
            let own: Vec<_> = keys.into_iter().zip(&mut vectors).collect();
            corpus.index.add_vectors(&model.label, stretch.tier, next, &own)?;

            self.work_left -= stretch.messages_left();
            stretch.next = next;
            self.work_left += stretch.messages_left();
            if next < stretch.end() {
                self.stretches.push(stretch);
            }
        }
        Ok(of_given)
    }
}

/// The part of a stretch that is in one batch.
struct Step {
    keys: Vec<Key>,
    /// Where the stretch then goes on.
    next: Key,
}

impl Step {
    /// Adds a text to `texts` for each of its keys.
    fn read(
        corpus: &Corpus,
        stretch: &Stretch,
        room: &mut Room,
        texts: &mut Vec<String>,
    ) -> Result<Self> {
        let end = stretch.end();
        let passages =
            corpus.index.passages(stretch.next.0..=end.0 - 1, stretch.tier, room.passages + 1)?;
        let mut most = 0;
        while let Some((_, document)) =
            passages.get(most).filter(|_| room.passages > 0 && room.bytes > 0)
        {
            *room = Room {
                passages: room.passages - 1,
                bytes: room.bytes.saturating_sub(document.bytes.len()),
            };
            most += 1;
        }
        let next = passages.get(most).map_or(end, |(key, _)| *key);

        let mut keys = Vec::new();
        for of_message in passages[..most].chunk_by(|a, b| a.0.index() == b.0.index()) {
            let Some(entry) = corpus.entry(stretch.session.id, of_message[0].0.index())? else {
                continue;
            };
            let full_text = entry.message.full_text();
            for (key, document) in of_message {
                keys.push(*key);
                texts.push(embedded_text(&entry, &full_text, document));
            }
        }
        Ok(Self { keys, next })
    }
}

fn embedded_text(entry: &Entry, full_text: &str, document: &Document) -> String {
    let passage = full_text.get(document.bytes.clone()).unwrap_or(full_text);
    match entry.message.speaker() {
        Some(name) => format!("{name}: {passage}"),
        None => passage.to_owned(),
    }
}
