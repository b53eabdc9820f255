//! Fills a budget with quotations: none twice, no near duplicates, and none without its frames and updates.

use super::{
    facts::Facts,
    frames::Frames,
    quoter::{Extent, Quoter},
    wording::Wording,
};
use crate::search::Ranked;
use session_core::{
    Role, SessionId,
    recall::{Explanation, Quotation, Reason, Recollection},
};
use session_store::{
    Result,
    index::{Document, Form, Key, Voice},
};
use std::{collections::HashSet, ops::Range};

/// Two passages that share this much of their words say the same.
const DUPLICATE_SHARE: f64 = 0.75;
/// With this much, they are on the same matter.
const RESTATED_SHARE: f64 = 0.5;

/// A passage that may be quoted.
#[derive(Clone)]
pub(super) struct Offer {
    pub key: Key,
    pub document: Document,
    pub extent: Extent,
    pub reason: Reason,
    pub explanation: Option<Explanation>,
}

impl Offer {
    pub fn new(key: Key, document: Document, extent: Extent, reason: Reason) -> Self {
        Self { key, document, extent, reason, explanation: None }
    }
}

pub(super) struct Selection<'a> {
    pub quoter: Quoter<'a>,
    pub frames: Frames<'a>,
    pub facts: Facts<'a>,
    /// Its quotations are filled in at the end.
    pub recollection: Recollection,
    /// About how many bytes of prose it takes so far, without its headings.
    pub bytes: usize,
    /// How many offers it has taken.
    pub count: usize,
    /// The ids of the memories that the quoted replies were written with.
    pub given_memories: HashSet<String>,
    asking: Option<SessionId>,
    taken: Vec<Taken>,
    /// People's passages among which a restatement is looked for, newest first.
    statements: Vec<(Key, Document, Wording)>,
}

struct Taken {
    /// That of its message's first passage.
    message: Key,
    bytes: Range<usize>,
    quotation: Quotation,
    wording: Wording,
    speaker: String,
    is_persons: bool,
    form: Form,
    /// What it was counted for.
    size: usize,
}

impl Taken {
    fn holds(&self, message: Key, bytes: &Range<usize>) -> bool {
        self.message == message && self.bytes.start <= bytes.start && bytes.end <= self.bytes.end
    }

    fn said_at(&self) -> (i64, Key) {
        (self.quotation.time, self.message)
    }
}

impl<'a> Selection<'a> {
    pub fn new(
        quoter: Quoter<'a>,
        frames: Frames<'a>,
        facts: Facts<'a>,
        asking: Option<SessionId>,
    ) -> Self {
        Self {
            quoter,
            frames,
            facts,
            recollection: Recollection::default(),
            bytes: 0,
            count: 0,
            given_memories: HashSet::new(),
            asking,
            taken: Vec::new(),
            statements: Vec::new(),
        }
    }

    /// From now on a passage brings the newest of these that says much the same.
    pub fn look_for_restatements_in(&mut self, ranked: &[Ranked]) {
        let of_people = ranked.iter().filter(|found| {
            found.document.voice == Voice::Person && found.document.form == Form::Statement
        });

        self.statements = of_people
            .map(|found| (found.key, found.document.clone(), Wording::of(&found.document.terms)))
            .collect();
        self.statements
            .sort_unstable_by_key(|(key, document, _)| std::cmp::Reverse((document.time, *key)));
    }

    /// Takes the passage with all that must come with it, if that fits within `limit` bytes in all. Says
    /// whether it did.
    pub fn offer(&mut self, offer: Offer, limit: usize) -> Result<bool> {
        let is_framing = |taken: &Taken| taken.message == offer.key.with_part(0);
        let is_too_long =
            offer.extent == Extent::Whole && self.bytes + offer.document.bytes.len() > limit;
        if (is_too_long && !self.taken.iter().any(is_framing)) || self.repeats(&offer) {
            return Ok(false);
        }

        let mut drafts: Vec<Taken> = Vec::new();
        let mut bytes = self.bytes;
        let mut pending = vec![offer];
        while let Some(offer) = pending.pop() {
            for draft in self.draft(&offer, &drafts)? {
                let replaced = self.taken.iter().filter(|old| draft.holds(old.message, &old.bytes));
                bytes = (bytes + draft.size).saturating_sub(replaced.map(|old| old.size).sum());
                if bytes > limit {
                    return Ok(false);
                }
                pending.extend(self.companions_of(&offer, &draft)?);
                drafts.push(draft);
            }
        }

        let is_taken = !drafts.is_empty();
        (self.bytes, self.count) = (bytes, self.count + usize::from(is_taken));
        // What a quotation needs comes before it, since the last are the first to be dropped.
        for draft in drafts.into_iter().rev() {
            self.take(draft)?;
        }
        Ok(is_taken)
    }

    /// The quotations of an offer that would add something.
    fn draft(&mut self, offer: &Offer, drafts: &[Taken]) -> Result<Vec<Taken>> {
        let Offer { key, document, extent, reason, explanation } = offer;
        let message = key.with_part(0);
        let mut new = Vec::new();

        for (bytes, mut quotation) in self.quoter.quote(*key, document, extent)? {
            let known = || self.taken.iter().chain(drafts);
            let is_note_in_view =
                quotation.role == Role::System && Some(quotation.session_id) == self.asking;
            // A frame that is ranked in its own right is taken again, so that it stays.
            let is_there = known().any(|old| {
                old.holds(message, &bytes)
                    && (old.quotation.reason != Reason::Frame
                        || *reason == Reason::Frame
                        || old.bytes != bytes)
            });
            if is_note_in_view || is_there {
                continue;
            }

            quotation.reason = *reason;
            quotation.explanation.clone_from(explanation);
            let is_on_line = |old: &Taken| {
                old.quotation.session_id == quotation.session_id
                    && old.quotation.date == quotation.date
            };
            let is_named = known().any(|old| {
                is_on_line(old)
                    && !(old.message == message
                        && bytes.start <= old.bytes.start
                        && old.bytes.end <= bytes.end)
            });
            new.push(Taken {
                message,
                size: if is_named {
                    quotation.following_bytes()
                } else {
                    quotation.leading_bytes()
                },
                wording: if bytes == document.bytes {
                    Wording::of(&document.terms)
                } else {
                    Wording::of_text(&quotation.text)
                },
                bytes,
                quotation,
                speaker: document.speaker.clone(),
                is_persons: document.voice == Voice::Person,
                form: document.form,
            });
        }
        Ok(new)
    }

    /// What must be in view whenever a quotation is.
    fn companions_of(&mut self, offer: &Offer, draft: &Taken) -> Result<Vec<Offer>> {
        let mut companions = Vec::new();
        if offer.reason != Reason::Frame {
            companions = self.frames.of(offer, draft.bytes.start, &mut self.quoter)?;
        }

        if draft.is_persons {
            companions.extend(self.facts.updates_of(offer.key, &offer.document, &draft.bytes)?);
            companions.extend(self.restatement_of(draft));
        }
        Ok(companions)
    }

    /// "The meeting is on Thursday" may change "The meeting is on Tuesday", with no model to notice it.
    fn restatement_of(&self, older: &Taken) -> Option<Offer> {
        let mut later = self
            .statements
            .iter()
            .take_while(|(key, document, _)| (document.time, key.with_part(0)) > older.said_at());
        let (key, document, _) = later.find(|(_, document, wording)| {
            document.speaker == older.speaker
                && *wording != older.wording
                && wording.overlaps_by(&older.wording, RESTATED_SHARE)
        })?;

        Some(Offer::new(*key, document.clone(), Extent::Whole, Reason::Update))
    }

    /// A person's near duplicate of one older passage may correct it, and so is no mere repeat.
    fn repeats(&self, Offer { key, document, .. }: &Offer) -> bool {
        let wording = Wording::of(&document.terms);
        let duplicates = Vec::from_iter(self.taken.iter().filter(|other| {
            let is_own = other.message == key.with_part(0)
                && other.bytes.start < document.bytes.end
                && document.bytes.start < other.bytes.end;
            // A question has most of the words of its answer.
            let is_answered = other.form != document.form || other.wording.is_less_than(&wording);
            !is_own
                && !is_answered
                && other.speaker == document.speaker
                && wording.count() > 0
                && other.wording.overlaps_by(&wording, DUPLICATE_SHARE)
        }));

        match duplicates[..] {
            [] => false,
            [only] => {
                document.voice != Voice::Person
                    || document.time <= only.quotation.time
                    || only.wording == wording
            }
            _ => true,
        }
    }

    /// It takes the place of any shorter quotation of the same words.
    fn take(&mut self, new: Taken) -> Result<()> {
        if !new.is_persons
            && let Some(read) = self.quoter.read(new.message)?
        {
            self.given_memories.extend(read.given_memories());
        }

        let is_replaced = |old: &Taken| new.holds(old.message, &old.bytes);
        let place = self.taken.iter().position(is_replaced);
        self.taken.retain(|old| !is_replaced(old));
        self.taken.insert(place.unwrap_or(self.taken.len()), new);
        Ok(())
    }

    /// Whether a reply has a word of one person's passage that a later one, which it follows, lacks.
    fn is_echo(&self, reply: &Taken) -> bool {
        let earlier =
            || self.taken.iter().filter(|one| one.is_persons && one.said_at() < reply.said_at());
        let mut changes = earlier().filter(|one| one.message.message_at(1) != Some(reply.message));

        !reply.is_persons
            && reply.quotation.file.is_none()
            && changes.any(|change| {
                earlier().any(|old| {
                    old.said_at() < change.said_at()
                        && reply.wording.sides_with(&old.wording, &change.wording)
                })
            })
    }

    pub fn finish(self) -> Recollection {
        let echoes = Vec::from_iter(self.taken.iter().map(|taken| self.is_echo(taken)));
        let marked = self
            .taken
            .into_iter()
            .zip(echoes)
            .map(|(taken, is_echo)| Quotation { is_echo, ..taken.quotation });

        Recollection { quotations: marked.collect(), ..self.recollection }
    }
}
