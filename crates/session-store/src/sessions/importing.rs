//! Adding many conversations at once.

use super::{
    handle::{NamedProject, Sessions},
    moving::Move,
    project_names::as_title,
    write::checked_labels,
};
use crate::{
    error::{Error, Result, unless_gone},
    quota::Amount,
    store::{Head, NewSession, WholeSession},
    token::TokenRole,
};
use session_core::{
    Entry, Message, SessionId, SessionKind,
    conversation::{Conversation, Erased, Imported},
    erasure::{Change, ErasureRecord},
    limits::BATCH_MESSAGES,
    project::ProjectId,
    tools::FileSession,
};
use std::collections::{BTreeSet, HashMap, HashSet};

const OUT_OF_REACH: &str = "belongs to a project that this connection cannot add to.";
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
        let mut projects = HashMap::new();
        let mut all = Vec::new();
        for (place, mut conversation) in conversations.into_iter().enumerate() {
            let Some(project) = self.place_for_import(&mut conversation)? else {
                restoring.restored.remove(&conversation.id);
                outcomes[place] = Imported {
                    damage: Some(format!("{} {OUT_OF_REACH}", conversation.id)),
                    ..Imported::default()
                };
                continue;
            };
            projects.entry(project.id).or_insert(project);
            all.push((place, self.checked(conversation)?));
        }

        if !restoring.restored.is_empty() {
            self.save_erasures(&restoring.into_parts())?;
        }

        let mut new = Vec::new();
        let mut new_places = Vec::new();
        let mut new_ids = HashSet::new();
        let mut others = Vec::new();
        let mut room = Ok(());
        for (place, whole) in all {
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

        for project in
            BTreeSet::from_iter(new.iter().filter_map(|whole| whole.session.filing.project_id))
        {
            if project.session().is_some_and(|id| !new_ids.contains(&id))
                && let Some(whole) = self.project_to_make(&projects[&project])?
                && self.charge_for(&whole).is_ok()
            {
                new.push(whole);
            }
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
            let project = &projects[&whole.session.filing.project_id.unwrap_or_default()];
            match self.add_what_is_new(whole, project, erased) {
                Ok(added) => outcomes[place].added = added,
                Err(error) if error.concerns_one_file() => {
                    outcomes[place].damage = Some(error.to_string())
                }
                Err(error) => return Err(error),
            }
        }
        Ok(outcomes)
    }

    /// Settles which project a conversation is for. `None` if the caller may not add to it.
    fn place_for_import(&self, conversation: &mut Conversation) -> Result<Option<NamedProject>> {
        let Conversation { id, parent, filing, project_name, .. } = conversation;
        let of_parent = match parent.filter(|parent| self.admit(*parent).is_ok()) {
            Some(parent) => unless_gone(self.project_of(parent))?,
            None => None,
        };
        let project =
            match (ProjectId::of_part(*id).or(of_parent).or(filing.project_id), &filing.folder) {
                (Some(id), _) => NamedProject { id, title: project_name.as_deref().map(as_title) },
                (None, Some(folder)) if self.scope.project.is_none() => {
                    self.project_of_folder(folder)
                }
                (None, _) => self.scope.project.clone().unwrap_or_default(),
            };
        if project.id != ProjectId::NONE || filing.folder.is_some() {
            filing.project_id = Some(project.id);
        }
        let may_change = id.kind() != SessionKind::Project || self.check_may_change(*id).is_ok();
        match self.admit(*id) {
            Ok(()) => Ok((may_change && self.reaches_project(project.id)).then_some(project)),
            Err(Error::NotFound(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// A session that is there keeps its place, unless it has none or was moved later elsewhere.
    fn take_place_of(
        &self,
        offered: &NewSession,
        head: &Head,
        project: &NamedProject,
    ) -> Result<()> {
        let mut change =
            Move { id: offered.id, old: head.filing.clone(), new: head.filing.clone() };
        change.new.merge_place(&offered.filing);
        if change.new == change.old || !offered.id.is_chat() || !self.may_make(&change)? {
            return Ok(());
        }
        if change.new.project_id == Some(project.id) {
            self.within(project.clone()).make_project()?;
        }
        self.carry_out_moves(&[change])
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

        session.filing.merge_place(&filing);
        self.sign_and_check(&mut messages)?;
        let mut ids = HashSet::new();
        messages.retain(|message| message.id.clone().is_none_or(|id| ids.insert(id)));
        Ok(WholeSession { session, messages })
    }

    fn charge_for(&self, whole: &WholeSession) -> Result<()> {
        let sessions = u64::from(crate::quota::counts_as_session(whole.session.id));
        self.charge(Amount { bytes: self.bytes_to_charge(&whole.messages), sessions })
    }

    /// Returns how many messages that is, or `None` if there is no telling.
    fn add_what_is_new(
        &self,
        whole: WholeSession,
        project: &NamedProject,
        erased: Erased,
    ) -> Result<Option<u64>> {
        let WholeSession { session, mut messages } = whole;
        let Some(head) = unless_gone(self.head(session.id))? else {
            return Ok(Some(0));
        };
        self.take_place_of(&session, &head, project)?;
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
            && (is_log(&session) || restored > 0 || session.id.kind() == SessionKind::Project)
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
