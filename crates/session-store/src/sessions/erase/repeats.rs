//! What repeats the words of the marked messages, where nothing records them as its source. That is
//! a guess, so it is only named.

use super::{message_texts::hidden_texts, survey::Survey};
use crate::error::Result;
use session_core::{
    Entry, Role, SessionId, Source,
    erasure::{Change, Found, FoundKind, Phrase},
    recall::RecallRecord,
    words::{is_stop_word, is_unspaced},
};
use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap, HashSet},
};

const MOST_NAMED: usize = 20;
const MOST_WORDS: usize = 200_000;
const SHORTEST_WORD_BYTES: usize = 3;
/// A word in more sessions than this says little about where it came from.
const RARE_SESSIONS: usize = 3;
/// A word in more of the erased messages than this is counted for the first of them only.
const MESSAGES_PER_WORD: usize = 8;
/// One rare word is enough to repeat a message that has no more than these.
const FEW_WORDS: usize = 3;
/// These are read too, to learn which words are rare.
const LATEST_SESSIONS: usize = 200;

/// The words of the erased messages, and how others use them.
#[derive(Default)]
pub(super) struct Words {
    numbers: HashMap<String, usize>,
    uses: Vec<Use>,
    /// How many different words each erased message has.
    sizes: Vec<usize>,
}

#[derive(Default)]
struct Use {
    word: String,
    erased_messages: Vec<usize>,
    /// The first of the other sessions that hold it.
    sessions: Vec<SessionId>,
    /// The user also typed it in a message that stays.
    is_typed: bool,
}

/// Why something may repeat the words. The likeliest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    /// A fork's copy, or the message that a memory came from.
    Certain,
    /// Its model had them in view.
    Given,
    /// A memory, a title, a call or the like, which is short and seldom read.
    Derivable,
    Other,
}

struct Candidate {
    source: Source,
    is_title: bool,
    reason: Reason,
    words: BTreeSet<usize>,
}

impl Words {
    pub fn add_erased(&mut self, text: &str) {
        let message = self.sizes.len();
        let text = text.to_lowercase();
        let words: HashSet<&str> = words_of(&text).filter(|word| !is_stop_word(word)).collect();
        self.sizes.push(words.len());

        for word in words.into_iter().take(MOST_WORDS.saturating_sub(self.uses.len())) {
            let number = *self.numbers.entry(word.to_owned()).or_insert(self.uses.len());
            if number == self.uses.len() {
                self.uses.push(Use { word: word.to_owned(), ..Use::default() });
            }
            let messages = &mut self.uses[number].erased_messages;
            if messages.len() < MESSAGES_PER_WORD {
                messages.push(message);
            }
        }
    }

    /// The numbers of those that `text` holds.
    fn find(&mut self, session: SessionId, text: &str) -> BTreeSet<usize> {
        let text = text.to_lowercase();
        let found: BTreeSet<usize> =
            words_of(&text).filter_map(|word| self.numbers.get(word).copied()).collect();
        for number in &found {
            let sessions = &mut self.uses[*number].sessions;
            if sessions.len() <= RARE_SESSIONS && !sessions.contains(&session) {
                sessions.push(session);
            }
        }
        found
    }

    fn is_repeated_by(&self, candidate: &Candidate) -> bool {
        let mut uses = candidate.words.iter().map(|number| &self.uses[*number]);
        let mut shared: HashMap<usize, usize> = HashMap::new();
        for message in uses.clone().flat_map(|one| &one.erased_messages) {
            *shared.entry(*message).or_default() += 1;
        }
        let has_half_of_a_message =
            shared.iter().any(|(message, count)| *count > 1 && 2 * count >= self.sizes[*message]);

        let is_rare = |one: &Use| one.sessions.len() <= RARE_SESSIONS;
        let is_of_short_message =
            |one: &Use| one.erased_messages.iter().any(|message| self.sizes[*message] <= FEW_WORDS);
        has_half_of_a_message
            || match candidate.reason {
                Reason::Certain => true,
                Reason::Given => {
                    uses.any(|one| !one.is_typed || is_rare(one) && is_of_short_message(one))
                }
                Reason::Derivable => uses.any(is_rare),
                Reason::Other => uses.any(|one| is_rare(one) && is_of_short_message(one)),
            }
    }

    fn rarest_of(&self, candidate: &Candidate) -> Option<Phrase> {
        let uses = candidate.words.iter().map(|number| &self.uses[*number]);
        let rarest = uses.min_by_key(|one| (one.is_typed, one.sessions.len()))?;
        Some(Phrase::new(&rarest.word))
    }
}

/// In a script without spaces, each pair of characters is a word.
fn words_of(text: &str) -> impl Iterator<Item = &str> {
    let spaced = text.split(|letter: char| !letter.is_alphanumeric() || is_unspaced(letter));
    let letters = text.char_indices();
    let pairs = letters.clone().zip(letters.skip(1));
    let pairs =
        pairs.filter(|((_, first), (_, second))| is_unspaced(*first) && is_unspaced(*second));
    let pairs = pairs.map(|((start, _), (at, second))| &text[start..at + second.len_utf8()]);
    let most_pairs = if text.is_ascii() { 0 } else { usize::MAX };
    spaced.filter(|word| word.len() >= SHORTEST_WORD_BYTES).chain(pairs.take(most_pairs))
}

impl Survey<'_> {
    pub fn find_repeats(&mut self) -> Result<Vec<Found>> {
        let Some(mut words) = self.words.take() else { return Ok(Vec::new()) };
        let mut latest = Vec::from_iter(self.infos.values());
        latest.sort_by_key(|info| Reverse(info.updated_at));
        let mut read = BTreeSet::from_iter(self.sessions_that_may_quote());
        read.extend(latest.iter().take(LATEST_SESSIONS).map(|info| info.session_id));

        let memories = self.memories.iter();
        let origins =
            Vec::from_iter(memories.flat_map(|one| self.sessions.sources_of(&one.message)));
        let mut candidates = Vec::new();
        for id in read.into_iter().filter(|id| !self.deleted.contains(id)) {
            self.add_messages(id, &origins, &mut words, &mut candidates)?;
        }
        for (&id, info) in &self.infos {
            let stays = !self.deleted.contains(&id) && !self.plan.titles.contains(&id);
            let found = if stays { words.find(id, &info.title) } else { BTreeSet::new() };
            if !found.is_empty() && id != SessionId::MEMORIES {
                let source = Source::new(id, 0);
                candidates.push(Candidate {
                    source,
                    is_title: true,
                    reason: Reason::Derivable,
                    words: found,
                });
            }
        }

        candidates.retain(|candidate| words.is_repeated_by(candidate));
        candidates.sort_by_key(|candidate| (candidate.reason, Reverse(candidate.words.len())));
        let mut repeats = Vec::new();
        for candidate in candidates {
            let Source { session_id, index } = candidate.source;
            if repeats.len() == MOST_NAMED {
                break;
            } else if !candidate.is_title {
                let word = words.rarest_of(&candidate);
                repeats.extend(self.describe_message(
                    session_id,
                    index,
                    Change::Erase,
                    word.as_ref(),
                )?);
            } else if self.sessions.is_titled(session_id)? {
                repeats.push(self.describe_label(
                    session_id,
                    FoundKind::Title,
                    &self.infos[&session_id].title,
                ));
            }
        }

        let messages = repeats.iter().filter(|repeat| repeat.kind != FoundKind::Title);
        self.report.copies = messages.map(|repeat| repeat.source.clone()).collect();
        Ok(repeats)
    }

    fn add_messages(
        &self,
        id: SessionId,
        origins: &[Source],
        words: &mut Words,
        all: &mut Vec<Candidate>,
    ) -> Result<()> {
        self.sessions.walk_if_readable(id, |entry| {
            let message = &entry.message;
            if message.forgotten || self.plan.erases(id, entry.index) {
                return;
            }
            let source = Source::new(id, entry.index);
            let mut found = words.find(id, &message.full_text());
            let mut is_hidden = false;
            if self.plan.change_at(id, entry.index).is_none() {
                for text in hidden_texts(message) {
                    let hidden = words.find(id, &text);
                    is_hidden |= !hidden.is_empty();
                    found.extend(hidden);
                }
            }

            let is_origin = origins.contains(&source);
            if found.is_empty() && !is_origin {
                return;
            }
            let reason = if is_origin || self.is_copy(id, entry) {
                Reason::Certain
            } else {
                self.reason_for(id, entry, is_hidden)
            };
            if reason != Reason::Certain && message.role == Role::User {
                for number in &found {
                    words.uses[*number].is_typed = true;
                }
            }
            all.push(Candidate { source, is_title: false, reason, words: found });
        })?;
        Ok(())
    }

    /// `is_hidden` says that some of the words are in its calls or the like.
    fn reason_for(&self, id: SessionId, entry: &Entry, is_hidden: bool) -> Reason {
        let message = &entry.message;
        let first_changed = self.plan.changes.get(&id).and_then(|changes| changes.keys().next());
        let was_in_view = first_changed.is_some_and(|first| *first < entry.index);
        let is_erased = |record: &RecallRecord| match record {
            RecallRecord::Memory(memory, _) => self.memories.iter().any(|one| one.key() == *memory),
            RecallRecord::Quotation(session, index, ..) => self.erases(*session, *index),
        };

        if message.role == Role::Assistant
            && (was_in_view || message.recalled().iter().any(is_erased))
        {
            Reason::Given
        } else if is_hidden || message.role == Role::System || self.infos[&id].parent.is_some() {
            Reason::Derivable
        } else {
            Reason::Other
        }
    }
}
