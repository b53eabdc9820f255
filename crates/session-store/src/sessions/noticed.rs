//! The facts that were noticed in a chat. They are the messages of a child session, so whatever moves,
//! hides, copies or deletes the chat does the same to them.

use super::{NewMemory, Sessions, Withheld, write::checked_labels};
use crate::{
    error::{Error, Result, unless_gone},
    store::{Head, NewSession},
};
use session_core::{
    Entry, Message, SessionId, Source,
    noticing::{Fact, MOST_FACTS, NoticedFact},
    text,
};
use std::{cmp::Reverse, ops::Range};

const MOST_LISTED: usize = 2_000;
const QUOTE_CHARS: usize = 1_000;
const SHOWN_ID_CHARS: usize = 40;

impl Sessions {
    /// The newest facts that the user has neither kept nor dropped, oldest first.
    pub fn noticed(&self) -> Result<Vec<NoticedFact>> {
        let review = Review::of(self)?;
        let mut all = Vec::new();

        for session in self.sessions_of_facts()? {
            all.extend(self.listed_facts(&self.facts_in(session)?, &review)?);
            if all.len() >= MOST_LISTED {
                break;
            }
        }
        all.sort_by(|one, other| {
            (&one.created_at, one.index).cmp(&(&other.created_at, other.index))
        });
        Ok(all.split_off(all.len().saturating_sub(MOST_LISTED)))
    }

    /// Makes a fact a memory of its chat's project, and returns the memory's id.
    pub fn keep_noticed(&self, id: &str, chat: Option<SessionId>) -> Result<String> {
        let (_, Entry { message: fact, .. }) = self.find_fact(id, chat)?;
        let source = self.sources_of(&fact).pop().ok_or_else(|| no_such_fact(id))?;
        let within = self.narrowed(None, Some(source.session_id))?;

        within.remember(NewMemory {
            source: Some(source),
            span: fact.source_span(),
            ..NewMemory::new(fact.fact())
        })
    }

    /// Erases a fact. Its words are no longer quoted, and nothing is noticed in them again.
    pub fn drop_noticed(&self, id: &str, chat: Option<SessionId>) -> Result<()> {
        let (session, fact) = self.find_fact(id, chat)?;

        self.withhold_sources(self.project_of(session)?, &[fact.message])?;
        self.erase_facts(session, &[fact.index])
    }

    /// Stores those of `facts` that are new and whose quotation is in one of the chat's messages `read`.
    pub(super) fn add_facts(
        &self,
        chat: &Head,
        read: &[Entry],
        facts: &[Fact],
    ) -> Result<Vec<NoticedFact>> {
        // Most readings find none, and need not load the memories.
        if facts.is_empty() {
            return Ok(Vec::new());
        }
        let (chat_id, session) = (chat.info.session_id, chat.info.session_id.facts());
        let within = self.narrowed(None, Some(chat_id))?;
        let review = Review::of(&within)?;
        let mut known = self.facts_in(session)?;
        let first_new = known.len();

        for fact in facts.iter().take(MOST_FACTS) {
            let found = read
                .iter()
                .rev()
                .find_map(|said| Some((said, fact.span_in(&said.message.content)?)));
            let (Some((said, span)), Some(mut message)) = (found, fact.message()) else { continue };
            self.set_source(&mut message, Source::new(chat_id, said.index))?;
            message.created_at =
                Some(format!("{:.3}", said.message.time().unwrap_or(chat.info.created_at)));
            message.author.clone_from(&self.author);

            let is_same = |old: &Message| {
                old.derived_from == message.derived_from && old.fact() == message.fact()
            };
            if !known.iter().any(is_same) && !review.withholds(chat_id, said, &span) {
                message.set_source_span(span);
                known.push(message);
            }
        }
        let new = &known[first_new..];
        if new.is_empty() {
            return Ok(Vec::new());
        }

        // Being read is no use of a chat, and must not keep it from being pruned.
        let last_use = chat.info.updated_at;
        let child = NewSession {
            id: session,
            parent: Some(chat_id),
            updated_at: Some(last_use),
            ..NewSession::new()
        };
        self.store().create(&self.user, &within.in_own_project(checked_labels(child)?)?)?;
        self.store_messages(session, new, last_use)?;

        // An erasure may have looked for facts just before these were there.
        if self.sweep_facts(chat_id)? {
            self.scrub()?;
            return Err(Error::ErasedMeanwhile);
        }
        self.listed_facts(new, &review)
    }

    /// Removes the facts of a chat whose sources are gone, and says whether there were any.
    pub(super) fn sweep_facts(&self, chat: SessionId) -> Result<bool> {
        let session = chat.facts();
        if self.store().placements(&self.user, &[session])?.is_empty() {
            return Ok(false);
        }

        if unless_gone(self.head(chat))?.is_none() {
            self.remove_whole(session)?;
        } else {
            let mut orphans = Vec::new();
            for (index, fact) in
                (0..).zip(self.facts_in(session)?).filter(|(_, fact)| !fact.forgotten)
            {
                if self.source_entry(&fact)?.is_none() {
                    orphans.push(Entry {
                        index,
                        message: session_core::erasure::Change::Erase.apply(&fact),
                    });
                }
            }
            if orphans.is_empty() {
                return Ok(false);
            }
            self.store().overwrite(&self.user, session, &orphans)?;
        }
        self.index().remove(&[session])?;
        Ok(true)
    }

    /// Those of the chats that are not private, last used first.
    fn sessions_of_facts(&self) -> Result<Vec<SessionId>> {
        let mut members = self.clone().without_private().members()?;
        members.retain(|listed| listed.id.is_facts());
        members.sort_unstable_by_key(|listed| Reverse(listed.updated_at));

        Ok(members.iter().map(|listed| listed.id).collect())
    }

    /// With the markers of those that were erased.
    fn facts_in(&self, session: SessionId) -> Result<Vec<Message>> {
        let mut facts = Vec::new();
        self.walk_if_readable(session, |entry| facts.push(entry.message.clone()))?;

        Ok(facts)
    }

    fn find_fact(&self, id: &str, chat: Option<SessionId>) -> Result<(SessionId, Entry)> {
        let sessions =
            chat.map_or_else(|| self.sessions_of_facts(), |chat| Ok(vec![chat.facts()]))?;

        for session in sessions {
            if let Some(index) =
                unless_gone(self.store().position(&self.user, session, id.trim()))?.flatten()
                && let Some(entry) = self.store().entry(&self.user, session, index)?
                && self
                    .source_entry(&entry.message)?
                    .is_some_and(|(chat, _)| chat.facts() == session)
            {
                return Ok((session, entry));
            }
        }
        Err(no_such_fact(id))
    }

    /// The chat and the message in which a fact was noticed, unless that is erased.
    fn source_entry(&self, fact: &Message) -> Result<Option<(SessionId, Entry)>> {
        let Some(Source { session_id, index }) = self.sources_of(fact).pop() else {
            return Ok(None);
        };
        let entry = unless_gone(self.store().entry(&self.user, session_id, index))?.flatten();

        Ok(entry.filter(|entry| !entry.message.forgotten).map(|entry| (session_id, entry)))
    }

    /// Those of one chat's facts that wait for the user.
    fn listed_facts(&self, facts: &[Message], review: &Review) -> Result<Vec<NoticedFact>> {
        // Anyone can append to a session of facts, and name any message as a source.
        let Some(chat) =
            facts.iter().find_map(Message::origin).filter(|chat| review.reach.admit(*chat).is_ok())
        else {
            return Ok(Vec::new());
        };
        let retracted = unless_gone(self.retracted(chat, u64::MAX))?.unwrap_or_default();

        let mut listed = Vec::new();
        for fact in facts.iter().filter(|fact| fact.origin() == Some(chat)) {
            if let Some((_, said)) = self.source_entry(fact)?
                && let Some(span) = fact.source_span()
                && let Some(quote) = said.message.content.get(span.clone())
                && !retracted.contains(said.key().as_ref())
                && !review.withholds(chat, &said, &span)
                && !review.kept.contains(&fact.fact().to_lowercase())
            {
                listed.push(NoticedFact {
                    id: fact.id.clone().unwrap_or_default(),
                    text: text::one_line(fact.fact(), QUOTE_CHARS),
                    quote: quote.chars().take(QUOTE_CHARS).collect(),
                    session_id: chat,
                    index: said.index,
                    created_at: fact.created_at.clone().unwrap_or_default(),
                    speaker: fact.name.clone(),
                });
            }
        }
        Ok(listed)
    }
}

/// What the user has decided so far.
struct Review {
    reach: Sessions,
    /// The memories, in lower case.
    kept: Vec<String>,
    withheld: Vec<Withheld>,
}

impl Review {
    fn of(sessions: &Sessions) -> Result<Self> {
        let reach = sessions.for_any_chat().without_private();
        let remembered = reach.remembered()?;
        let kept =
            remembered.in_force.iter().map(|stored| stored.memory.text.to_lowercase()).collect();

        Ok(Self { reach, kept, withheld: remembered.withheld })
    }

    fn withholds(&self, chat: SessionId, said: &Entry, span: &Range<usize>) -> bool {
        let mut spans = self.withheld.iter().filter_map(|withheld| withheld.span_in(chat, said));

        spans.any(|withheld| withheld.start < span.end && span.start < withheld.end)
    }
}

fn no_such_fact(id: &str) -> Error {
    let id = text::one_line(id, SHOWN_ID_CHARS);

    Error::Invalid(format!("there is no noticed fact \"{id}\"; the list of those has their ids."))
}
