//! Adding many conversations at once.

use super::{handle::Sessions, tombstones::Tombstones, write::checked_labels};
use crate::{
    error::{Error, Result, unless_gone},
    quota::Amount,
    store::{NewSession, WholeSession},
};
use session_core::{
    SessionId,
    arguments::FileSession,
    conversation::{Conversation, Erased, Imported},
    limits::BATCH_MESSAGES,
};
use std::collections::HashSet;

impl Sessions {
    /// Makes the sessions that are not there, each whole or not at all, and adds to the others the
    /// messages whose ids are new. A repeat is safe. It is much quicker than one call for each,
    /// because they share their syncs.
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
        if erased == Erased::Skip {
            let tombstones = Tombstones::load(self.store(), &self.user)?;
            for (conversation, outcome) in conversations.iter_mut().zip(&mut outcomes) {
                outcome.erased = tombstones.apply(conversation);
            }
        }
        let all: Vec<WholeSession> =
            conversations.into_iter().map(|one| self.checked(one)).collect::<Result<_>>()?;

        let mut new = Vec::new();
        let mut new_places = Vec::new();
        let mut new_ids = HashSet::new();
        let mut others = Vec::new();
        let mut room = Ok(());
        for (place, whole) in all.into_iter().enumerate() {
            let id = whole.session.id;
            let is_left_empty = erased == Erased::Skip && whole.messages.is_empty();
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
        let WholeSession { session, messages } = whole;
        let Some(head) = unless_gone(self.head(session.id))? else {
            return Ok(Some(0));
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

        if erased == Erased::Restore {
            for change in FileSession::all_of(session.id, &session.filing) {
                self.file(&change)?;
            }
        } else if let Some(title) = session.title
            && !head.is_titled
        {
            // An agent names its session some turns after it began.
            self.rename(session.id, title)?;
        }
        Ok(Some(count.saturating_sub(head.info.count)))
    }
}
