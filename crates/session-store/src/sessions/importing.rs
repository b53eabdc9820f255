//! Adding many conversations at once.

use super::{handle::Sessions, write::checked_labels};
use crate::{
    error::{Error, Result, unless_gone},
    quota::Amount,
    store::{NewSession, WholeSession},
    token::TokenRole,
};
use session_core::{
    Entry, Message, SessionId,
    conversation::{Conversation, Erased, Imported},
    erasure::{Change, ErasureRecord},
    limits::BATCH_MESSAGES,
    tools::FileSession,
};
use std::collections::{HashMap, HashSet};

const NOT_AN_OWNER: &str = "only an owner's token can restore what was erased. None was added.";

impl Sessions {
    /// Makes the sessions that are not there, each whole or not at all, and adds to the others the
    /// messages whose ids are new. A repeat is safe. It is much quicker than one call for each,
    /// because they share their syncs. `erased` says whether what the user has erased comes back.
    pub fn import_all(
        &self,
        mut conversations: Vec<Conversation>,
        erased: Erased,
    ) -> Result<Vec<Imported>> {
        if conversations.len() > BATCH_MESSAGES {
            return Err(Error::Invalid(format!(
                "one call takes at most {BATCH_MESSAGES} sessions; send several. None was added."
            )));
        }
        let mut outcomes = vec![Imported::default(); conversations.len()];
        if erased == Erased::Restore && self.role < TokenRole::Owner {
            return Err(Error::Invalid(NOT_AN_OWNER.into()));
        }
        let erasures = self.whole_erasures()?;
        let mut restoring = ErasureRecord::default();
        for (conversation, outcome) in conversations.iter_mut().zip(&mut outcomes) {
            match erased {
                Erased::Skip => outcome.erased = erasures.filter(conversation, 0),
                Erased::Restore => erasures.restore(conversation, 0, &mut restoring),
            }
        }
        let all: Vec<WholeSession> =
            conversations.into_iter().map(|one| self.checked(one)).collect::<Result<_>>()?;

        if !restoring.restored.is_empty() {
            self.save_erasures(&restoring.into_parts())?;
        }

        let mut new = Vec::new();
        let mut new_places = Vec::new();
        let mut new_ids = HashSet::new();
        let mut others = Vec::new();
        let mut room = Ok(());
        for (place, whole) in all.into_iter().enumerate() {
            let id = whole.session.id;
            let is_kept_out = erased == Erased::Skip && erasures.is_deleted(id);
            let is_left_empty =
                whole.messages.is_empty() && (is_kept_out || is_log(&whole.session));
            if is_left_empty
                || new_ids.contains(&id)
                || !matches!(self.head(id), Err(Error::NotFound(_)))
            {
                others.push((place, whole));
                continue;
            }
            room = self.charge_for(&whole);
            if room.is_err() {
                break;
            }
            new_ids.insert(id);
            new_places.push(place);
            new.push(whole);
        }

        let created =
            if new.is_empty() { vec![] } else { self.store().create_all(&self.user, &new)? };
        room?;
        for ((place, whole), is_created) in new_places.into_iter().zip(new).zip(created) {
            if is_created {
                outcomes[place].added = Some(whole.messages.len() as u64);
            } else {
                others.push((place, whole));
            }
        }
        others.sort_by_key(|(place, _)| *place);
        for (place, whole) in others {
            match self.add_what_is_new(whole, erased) {
                Ok(added) => outcomes[place].added = added,
                Err(error) if error.concerns_one_file() => {
                    outcomes[place].damage = Some(error.to_string())
                }
                Err(error) => return Err(error),
            }
        }
        Ok(outcomes)
    }

    fn checked(&self, conversation: Conversation) -> Result<WholeSession> {
        let Conversation { id, title, agent, parent, filing, mut messages, .. } = conversation;
        let mut session =
            checked_labels(NewSession { id, title, agent, parent, ..NewSession::new() })?;
        session.created_at = Some(conversation.created_at);
        session.updated_at = Some(conversation.updated_at);
        for change in FileSession::all_of(id, &filing) {
            super::filing::apply(&change, &mut session.filing)?;
        }

        self.sign_and_check(&mut messages)?;
        let mut ids = HashSet::new();
        messages.retain(|message| message.id.clone().is_none_or(|id| ids.insert(id)));
        Ok(WholeSession { session, messages })
    }

    fn charge_for(&self, whole: &WholeSession) -> Result<()> {
        let sessions = u64::from(whole.session.id != SessionId::MEMORIES);
        self.charge(Amount { bytes: self.bytes_to_charge(&whole.messages), sessions })
    }

    /// Returns how many messages that is, or `None` if there is no telling.
    fn add_what_is_new(&self, whole: WholeSession, erased: Erased) -> Result<Option<u64>> {
        let WholeSession { session, mut messages } = whole;
        let Some(head) = unless_gone(self.head(session.id))? else {
            return Ok(Some(0));
        };
        let restored = match erased {
            Erased::Restore => self.fill_markers(session.id, &mut messages)?,
            Erased::Skip => 0,
        };
        if head.info.count > 0 && messages.iter().any(|message| message.id.is_none()) {
            return Ok(None);
        }

        // It may have been carried on here, and must not then look old enough to prune.
        let last_use = session.last_use().max(head.info.updated_at);
        let mut count = head.info.count;
        for batch in messages.chunks(BATCH_MESSAGES) {
            count = self.store_messages(session.id, batch, last_use)?.count;
        }

        for change in FileSession::all_of(session.id, &session.filing) {
            // A log's later lines may name another folder.
            if !is_log(&session) || change.tag.is_some() {
                self.file(&change)?;
            }
        }
        // An agent names its session some turns after it began.
        if !head.is_titled
            && (is_log(&session) || restored > 0)
            && let Some(title) = session.title
        {
            self.rename(session.id, title)?;
        }
        Ok(Some(count.saturating_sub(head.info.count) + restored))
    }

    /// Puts back those of `messages` that were erased from the session, and returns how many. A part
    /// of a conversation that has no ids gives each message's key as its id, and those are taken out.
    fn fill_markers(&self, id: SessionId, messages: &mut Vec<Message>) -> Result<u64> {
        let mut offered = HashMap::new();
        for (index, message) in (0..).zip(messages.iter()).filter(|(_, one)| !one.forgotten) {
            offered.insert(message.key_at(index), message);
        }

        let mut filled = Vec::new();
        self.walk(id, u64::MAX, |entries| {
            for entry in entries {
                let Some(&whole) = offered.get(&*entry.key()) else { continue };
                let mut message = whole.clone();
                message.id.clone_from(&entry.message.id);
                if message != entry.message && Change::between(&message, &entry.message).is_some() {
                    filled.push(Entry { index: entry.index, message });
                }
            }
            Ok(())
        })?;
        if !filled.is_empty() {
            self.store().overwrite(&self.user, id, &filled)?;
        }
        messages.retain(|message| message.id.as_deref().and_then(Entry::index_in).is_none());
        Ok(filled.len() as u64)
    }
}

fn is_log(session: &NewSession) -> bool {
    session.filing.program().is_some()
}
