//! Which of a chat's messages a model has read for facts, who is reading now, and what is left for later.
//! The records hold only ids and numbers.

use super::Sessions;
use crate::{
    error::{Error, Result, unless_gone},
    store::{Book, Head},
};
use jiff::{SignedDuration, Timestamp};
use rangemap::RangeSet;
use serde::{Deserialize, Serialize};
use session_core::{
    Entry, Role, SessionId,
    limits::{BATCH_MESSAGES, MIB},
    noticing::{IDLE_TIME, Learn, NoticedFact, ReadingCost, UnreadMessage},
    text,
    tools::{Claim, ClaimReading, FinishReading, QueueReading, ReadUnread},
};
use std::collections::{HashMap, HashSet};

/// A reader renews it while it works, so one that is killed holds nobody up for long.
const LEASE_TIME: SignedDuration = SignedDuration::from_secs(20);
/// Of a longer message, half of this is read at each end.
const MESSAGE_BYTES: usize = 12_000;
const LEASE_BYTES: usize = 64;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    read: RangeSet<u64>,
    lease: Option<(String, Timestamp)>,
    costs: Vec<ReadingCost>,
}

impl Progress {
    /// A record that cannot be read only costs another reading.
    fn from_record(record: Option<&str>) -> Self {
        record.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    fn is_leased_to(&self, reader: &str) -> bool {
        self.lease.as_ref().is_some_and(|(holder, _)| holder == reader)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Queued {
    from: u64,
    is_left: bool,
}

/// A chat's name in the queue of one provider.
fn queued_name(chat: SessionId, endpoint: &str) -> String {
    format!("{chat}{}", queued_ending(endpoint))
}

fn queued_ending(endpoint: &str) -> String {
    format!("-{}", SessionId::derived_from(endpoint).short())
}

impl Sessions {
    pub fn queue_reading(&self, call: &QueueReading) -> Result<()> {
        let QueueReading { session_id: chat, endpoint, from, is_left } = call;
        let old = self.queued(*chat, endpoint)?;
        let new = Queued { from: old.map_or(*from, |old| old.from.min(*from)), is_left: *is_left };

        if self.readable(*chat)?.is_some() && old != Some(new) {
            let record = serde_json::json!(new).to_string();
            self.store().put_record(
                Book::queued_of(&self.user),
                &queued_name(*chat, endpoint),
                &record,
            )?;
        }
        Ok(())
    }

    /// The chats that wait for the provider at `endpoint`, or else all that may be read. Oldest first.
    pub fn unread_chats(&self, endpoint: Option<&str>) -> Result<Vec<SessionId>> {
        let ids: Vec<SessionId> = match endpoint.map(queued_ending) {
            Some(ending) => {
                let names = self.store().record_names(Book::queued_of(&self.user))?;
                names.iter().filter_map(|name| name.strip_suffix(&ending)?.parse().ok()).collect()
            }
            None => self.ids()?,
        };

        let mut chats = Vec::new();
        for id in ids.into_iter().filter(|id| endpoint.is_none() || self.admit(*id).is_ok()) {
            match (self.readable(id)?, endpoint) {
                (Some(head), Some(endpoint)) if !self.is_left(&head, endpoint)? => {}
                (Some(head), _) => chats.push((head.info.created_at, id)),
                (None, Some(endpoint)) => self.dequeue(id, endpoint)?,
                (None, None) => {}
            }
        }
        chats.sort_unstable();
        Ok(chats.into_iter().map(|(_, id)| id).collect())
    }

    pub fn unread_messages(&self, call: &ReadUnread) -> Result<Vec<UnreadMessage>> {
        let chat = call.session_id;
        let Some(head) = self.readable(chat)? else { return Ok(Vec::new()) };
        let Some(endpoint) = &call.endpoint else {
            return self.find_unread(&head, call.from, call);
        };
        let Some(Queued { from, .. }) = self.queued(chat, endpoint)? else { return Ok(Vec::new()) };

        // The chat may have been moved since it was queued, or its project changed.
        let project = self.settings_of(self.project_of(chat)?)?;
        let has_other_model =
            project.model.is_some() && project.endpoint.as_ref() != Some(endpoint);
        let is_allowed = !has_other_model && project.learn != Some(Learn::Off);
        let unread = if is_allowed {
            self.find_unread(&head, from.max(call.from), call)?
        } else {
            Vec::new()
        };
        if unread.is_empty() {
            self.dequeue(chat, endpoint)?;
        }
        Ok(unread)
    }

    fn find_unread(&self, head: &Head, from: u64, call: &ReadUnread) -> Result<Vec<UnreadMessage>> {
        let chat = head.info.session_id;
        let mut read = if call.again { RangeSet::new() } else { self.progress_of(chat)?.read };
        // What a fork has copied is read in its original.
        if let (Some(original), Some(copied @ 1..)) =
            (head.filing.forked_from, head.filing.forked_at)
            && self.readable(original)?.is_some()
        {
            read.insert(0..copied);
        }
        let retracted = self.retracted(chat, head.info.count)?;

        let mut next = read.get(&from).map_or(from, |done| done.end);
        let mut stretch_start = next;
        let (mut unread, mut unanswered) = (Vec::new(), Vec::new());
        while next < head.info.count && unread.len() < BATCH_MESSAGES {
            let page = self.peek(chat, next, BATCH_MESSAGES as u64, MIB)?;
            next = page.messages.last().map_or(head.info.count, |last| last.index + 1);

            for entry in page.messages {
                let (index, message) = (entry.index, &entry.message);
                if message.role == Role::Assistant && !message.forgotten {
                    // The provider that answered a message is the one that has been sent it.
                    let is_held = call.endpoint.is_none() || message.endpoint == call.endpoint;
                    unread.extend(unanswered.drain(..).filter(|_| is_held));
                } else if is_typed(&entry) && !retracted.contains(entry.key().as_ref()) {
                    let from = std::mem::replace(&mut stretch_start, index + 1);
                    if !read.contains(&index) {
                        unanswered.push(UnreadMessage {
                            index,
                            from,
                            text: text::both_ends(&message.content, MESSAGE_BYTES),
                        });
                    }
                }
            }
        }
        unread.extend(unanswered.into_iter().filter(|_| call.endpoint.is_none()));
        unread.truncate(BATCH_MESSAGES);
        Ok(unread)
    }

    pub fn claim_reading(&self, call: &ClaimReading) -> Result<Claim> {
        let ClaimReading { session_id: chat, lease, indexes, again } = call;
        if lease.len() > LEASE_BYTES || indexes.len() > BATCH_MESSAGES {
            return Err(Error::Invalid(format!(
                "a lease has at most {LEASE_BYTES} bytes and {BATCH_MESSAGES} messages."
            )));
        }
        if self.readable(*chat)?.is_none()
            || self.typed_entries(*chat, indexes.iter().copied())?.is_none()
        {
            return Ok(Claim::Outdated);
        }

        self.change_progress(*chat, |progress| {
            let now = Timestamp::now();
            // One that ends further ahead was given by a clock that is wrong.
            let is_held =
                |(_, end): &(String, Timestamp)| now < *end && *end < now + 3 * LEASE_TIME;
            if progress.lease.as_ref().is_some_and(is_held) && !progress.is_leased_to(lease) {
                Claim::Busy
            } else if !again && indexes.iter().any(|index| progress.read.contains(index)) {
                Claim::Outdated
            } else {
                progress.lease = Some((lease.clone(), now + LEASE_TIME));
                Claim::Granted
            }
        })
    }

    /// Returns the facts that are new.
    pub fn finish_reading(&self, call: &FinishReading) -> Result<Vec<NoticedFact>> {
        let chat = call.session_id;
        let stored = self.store_reading(call);
        if unless_gone(self.head(chat))?.is_none() {
            self.forget_readings(&[chat])?;
            return Ok(Vec::new());
        }

        self.change_progress(chat, |progress| {
            progress.costs.extend(call.cost.clone());
            progress.lease.take_if(|(holder, _)| *holder == call.lease);
            if matches!(stored, Ok(Some(_))) {
                progress.read.extend(
                    call.messages.iter().map(|said| said.from.min(said.index)..said.index + 1),
                );
            }
        })?;
        if let Some(endpoint) = &call.dequeue {
            self.dequeue(chat, endpoint)?;
        }
        Ok(stored?.unwrap_or_default())
    }

    /// `None` if the reading no longer counts.
    fn store_reading(&self, call: &FinishReading) -> Result<Option<Vec<NoticedFact>>> {
        let chat = call.session_id;
        let indexes = call.messages.iter().map(|said| said.index);

        if let Some(head) = self.readable(chat)?
            && call.messages.len() <= BATCH_MESSAGES
            && self.progress_of(chat)?.is_leased_to(&call.lease)
            && let Some(read) = self.typed_entries(chat, indexes)?
        {
            return match self.add_facts(&head, &read, &call.facts) {
                Err(Error::ErasedMeanwhile | Error::NotFound(_)) => Ok(None),
                outcome => outcome.map(Some),
            };
        }
        Ok(None)
    }

    pub(super) fn add_reading_cost(
        &self,
        chat: SessionId,
        cost: Option<&ReadingCost>,
    ) -> Result<()> {
        self.change_progress(chat, |progress| progress.costs.extend(cost.cloned()))
    }

    /// What reading one chat has taken, or all that are within reach.
    pub fn reading_costs(&self, only: Option<SessionId>) -> Result<Vec<ReadingCost>> {
        if let Some(chat) = only {
            return Ok(self.progress_of(chat)?.costs);
        }
        let mut records: HashMap<_, _> =
            self.store().records(Book::readings_of(&self.user))?.into_iter().collect();
        let own = self.ids()?.into_iter().filter_map(|chat| records.remove(&chat.to_string()));

        Ok(own.flat_map(|record| Progress::from_record(Some(&record)).costs).collect())
    }

    /// For chats that are deleted, and may be imported again.
    pub(super) fn forget_readings(&self, chats: &[SessionId]) -> Result<()> {
        if chats.is_empty() {
            return Ok(());
        }
        let names = HashSet::<String>::from_iter(chats.iter().map(SessionId::to_string));
        let book = Book::readings_of(&self.user);

        for name in self.store().record_names(book)?.iter().filter(|name| names.contains(*name)) {
            self.store().remove_record(book, name)?;
        }
        Ok(())
    }

    /// `None` unless it is a chat of the user's own that is not private, and is no agent's log.
    fn readable(&self, chat: SessionId) -> Result<Option<Head>> {
        let head = match self.head(chat) {
            Err(error) if matches!(error, Error::NotFound(_)) || error.concerns_one_file() => {
                return Ok(None);
            }
            head => head?,
        };
        let is_log = head.filing.program().is_some() || head.filing.folder.is_some();

        Ok((chat.is_chat() && head.info.parent.is_none() && !head.filing.is_private() && !is_log)
            .then_some(head))
    }

    /// `None` if any of them is not, or no longer, something that the user typed.
    fn typed_entries(
        &self,
        chat: SessionId,
        indexes: impl Iterator<Item = u64>,
    ) -> Result<Option<Vec<Entry>>> {
        let entry_at = |index| {
            Ok(unless_gone(self.store().entry(&self.user, chat, index))?.flatten().filter(is_typed))
        };

        indexes.map(entry_at).collect()
    }

    fn progress_of(&self, chat: SessionId) -> Result<Progress> {
        let record = self.store().record(Book::readings_of(&self.user), &chat.to_string())?;

        Ok(Progress::from_record(record.as_deref()))
    }

    /// `change` runs again if another process was quicker.
    fn change_progress<T>(
        &self,
        chat: SessionId,
        change: impl Fn(&mut Progress) -> T,
    ) -> Result<T> {
        let (book, name) = (Book::readings_of(&self.user), chat.to_string());

        loop {
            let old = self.store().record(book, &name)?;
            let mut progress = Progress::from_record(old.as_deref());
            let outcome = change(&mut progress);
            let new = serde_json::json!(progress).to_string();
            if old.as_ref() == Some(&new)
                || self.store().swap_record(book, &name, old.as_deref(), &new)?
            {
                return Ok(outcome);
            }
        }
    }

    fn queued(&self, chat: SessionId, endpoint: &str) -> Result<Option<Queued>> {
        let record =
            self.store().record(Book::queued_of(&self.user), &queued_name(chat, endpoint))?;

        Ok(record.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// Otherwise the process that holds it will read it.
    fn is_left(&self, Head { info, .. }: &Head, endpoint: &str) -> Result<bool> {
        let is_idle = info.updated_at.duration_until(Timestamp::now()).unsigned_abs() > IDLE_TIME;

        Ok(is_idle || self.queued(info.session_id, endpoint)?.is_some_and(|queued| queued.is_left))
    }

    fn dequeue(&self, chat: SessionId, endpoint: &str) -> Result<()> {
        self.store().remove_record(Book::queued_of(&self.user), &queued_name(chat, endpoint))
    }
}

/// What came through a pipe with an instruction may be anyone's.
fn is_typed(Entry { message, .. }: &Entry) -> bool {
    message.role == Role::User && !message.outside && !message.content.trim().is_empty()
}
