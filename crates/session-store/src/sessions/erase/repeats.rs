//! What repeats the words of the marked messages, where nothing records them as its source. That is
//! a guess, so it is only named.

use super::{
    message_texts::hidden_texts,
    survey::Survey,
    word_use::{Candidate, Reason, Words},
};
use crate::error::Result;
use session_core::{
    Entry, Role, SessionId, Source,
    erasure::{Change, Found, FoundKind},
    recall::RecallRecord,
};
use std::{cmp::Reverse, collections::BTreeSet};

const MOST_NAMED: usize = 20;
/// These are read too, to learn which words are rare.
const LATEST_SESSIONS: usize = 200;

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
            if !found.is_empty() && !id.is_memories() {
                let source = Source::new(id, 0);
                candidates.push(Candidate {
                    source,
                    is_title: true,
                    reason: Reason::Derivable,
                    words: found,
                });
            }
        }

        candidates.retain(|candidate| {
            words.is_repeated_by(candidate) && self.is_within_reach(candidate.source.session_id)
        });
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
