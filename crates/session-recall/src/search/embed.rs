//! Gives the passages that have no vector one, people's words first.

use super::covered::Covered;
use crate::embedder::Embedder;
use session_core::Entry;
use session_store::{
    Corpus, Result,
    index::{Document, IndexedSession, Key, Tier},
};

/// How many passages go to the model at once.
const BATCH_PASSAGES: usize = 32;
/// Bounds the cost of one batch where stretches turn out to hold nothing.
const MOST_STRETCHES: usize = 128;

/// An embedder, and the label under which its vectors are kept.
pub(super) struct Model {
    pub label: String,
    pub embedder: Box<dyn Embedder>,
}

impl Model {
    /// Whether it runs on this machine, so that no provider is sent a word.
    pub fn is_local(&self) -> bool {
        self.label.split(':').next() == Some("local")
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
    pub fn of(model: &Model, corpus: &Corpus, covered: &Covered) -> Result<Self> {
        let mut stretches = Vec::new();
        for tier in [Tier::Others, Tier::People] {
            let cursors = corpus.index.embedded(&model.label, tier, covered.all())?;
            for session in covered.all() {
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

    /// Keeps the stretches whose first passage `is_wanted`.
    pub fn only(mut self, is_wanted: impl Fn(Key) -> bool) -> Self {
        self.stretches.retain(|stretch| is_wanted(stretch.next));
        Self::new(self.stretches)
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
        self.embed_up_to(model, corpus, BATCH_PASSAGES)
    }

    /// Embeds the next passages in one call.
    pub fn embed_up_to(&mut self, model: &Model, corpus: &Corpus, most: usize) -> Result<()> {
        let mut steps = Vec::new();
        let mut texts = Vec::new();
        for stretch in self.stretches.iter().rev().take(MOST_STRETCHES) {
            let room = most - texts.len();
            let step = Step::read(corpus, stretch, room, &mut texts)?;
            let is_finished = step.next == stretch.end();
            steps.push(step);
            if !is_finished || texts.len() == most {
                break;
            }
        }

        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let vectors = if texts.is_empty() { Vec::new() } else { model.embedder.embed(&texts)? };
        let mut vectors = vectors.into_iter();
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
        Ok(())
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
        most: usize,
        texts: &mut Vec<String>,
    ) -> Result<Self> {
        let end = stretch.end();
        let passages = corpus.index.passages(stretch.next.0..=end.0 - 1, stretch.tier, most + 1)?;
        let next = passages.get(most).map_or(end, |(key, _)| *key);

        let mut keys = Vec::new();
        let taken = &passages[..passages.len().min(most)];
        for of_message in taken.chunk_by(|a, b| a.0.index() == b.0.index()) {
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
