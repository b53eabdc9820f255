//! The calls that erase, and the steps that they share.

use super::{survey::Survey, word_use::Words};
use crate::{
    audit::AuditRecord,
    error::{At, Error, Result},
    sessions::handle::Sessions,
    store::Stray,
};
use chatbot_env::files;
use jiff::Timestamp;
use session_core::{
    SessionId, SessionKind, Source,
    erasure::{Change, Erasure, ErasureRecord, Preview, Shown, Target, Typed},
    limits::{MIB, QUERY_BYTES},
    project::ProjectId,
    wire::SessionInfo,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::Path,
};

/// Its action in the audit record.
pub(crate) const ERASE_USER: &str = "erase user";
/// Fewer would match nearly every message.
const SHORTEST_TEXT_BYTES: usize = 3;
const STRAY_BYTES: usize = 256 * MIB;
const NOT_EMPTY: &str = "the session is not empty, so it was kept.";

impl Sessions {
    /// Erases `target` for good, with all that records it as a source: earlier versions, its turn's
    /// calls with their results, notes and delegates, lookups in any session, memories, summaries,
    /// the index, and the user's files in the [home](crate::Options::home). An erased message
    /// leaves an empty marker, so that no index shifts. What only repeats its words stays, and is
    /// named among the [`copies`](Erasure::copies).
    ///
    /// If the process dies meanwhile, the store's next opening finishes it. The text is gone only if
    /// the result has nothing [`unfinished`](Erasure::unfinished).
    pub fn erase(&self, target: &Target) -> Result<Erasure> {
        self.erase_shown(target, None)
    }

    /// As [`erase`](Self::erase). Given a preview's [`Shown`], it spares all that was written since,
    /// and does not look for the repeats again.
    pub fn erase_shown(&self, target: &Target, shown: Option<&Shown>) -> Result<Erasure> {
        let (action, subject) = match target {
            Target::Message(Source { session_id, index }) => {
                ("forget message", format!("#{index} of {session_id}"))
            }
            Target::Session(id) => ("delete session", id.to_string()),
            Target::Memory(id) => ("drop memory", session_core::text::one_line(id, 128)),
            Target::Title(id) => ("forget title", id.to_string()),
            Target::Text(_) => ("forget text", "a text".to_owned()),
        };
        let mut survey = self.survey(target, shown)?;
        if shown.is_none() {
            survey.find_repeats()?;
        }

        if let (Target::Memory(_), Some(session)) =
            (target, survey.plan.changes.keys().find(|id| id.is_memories()))
        {
            let dropped =
                Vec::from_iter(survey.memories.iter().map(|memory| memory.message.clone()));
            self.withhold_sources(ProjectId::of_part(*session).unwrap_or_default(), &dropped)?;
        }
        let (mut erasure, kept) = self.execute(survey, action, &subject)?;
        erasure.newer = erasure.newer.max(kept.len() as u64);
        erasure.sessions -= kept.len() as u64;
        Ok(erasure)
    }

    /// What [`erase_shown`](Self::erase_shown) would take. Nothing is changed.
    pub fn preview_erasure(&self, target: &Target, shown: Option<&Shown>) -> Result<Preview> {
        self.survey(target, shown)?.into_preview()
    }

    /// [Erases](Self::erase) the message at `index`.
    pub fn forget(&self, id: SessionId, index: u64) -> Result<Erasure> {
        self.erase(&Target::Message(Source::new(id, index)))
    }

    /// [Erases](Self::erase) a memory, with those that it superseded. The messages that it came from
    /// stay.
    pub fn forget_memory(&self, id: &str) -> Result<Erasure> {
        self.erase(&Target::Memory(id.to_owned()))
    }

    /// [Erases](Self::erase) a session and those that it delegated.
    pub fn delete(&self, id: SessionId) -> Result<Erasure> {
        self.erase(&Target::Session(id))
    }

    /// As [`delete`](Self::delete), but fails with [`Error::Invalid`] if it has any message.
    pub fn delete_if_empty(&self, id: SessionId) -> Result<Erasure> {
        let head = self.head(id)?;
        if head.info.count > 0 {
            return Err(Error::Invalid(NOT_EMPTY.into()));
        }

        // Every chat in which nothing was said ends so, and has nothing to follow.
        let has_text = head.is_titled || !self.store().children(&self.user, id)?.is_empty();
        if !has_text && self.store().delete(&self.user, id, 0)? {
            self.shared.accounts.forget_usage(&self.user);
            let erasure = Erasure { sessions: 1, ..Erasure::default() };
            return Ok(erasure);
        }

        let mut survey = Survey::new(self)?;
        survey.mark_session(id)?;
        if survey.infos.get(&id).is_some_and(|info| info.count > 0) {
            return Err(Error::Invalid(NOT_EMPTY.into()));
        }
        survey.find_derived()?;
        match self.execute(survey, "delete session", &id.to_string())? {
            (erasure, kept) if kept.is_empty() => Ok(erasure),
            _ => Err(Error::Invalid(NOT_EMPTY.into())),
        }
    }

    /// Deletes those of `planned` that are still as they were, and older than `cutoff`. Memories are
    /// spared, but for those of private chats. Also returns the sessions that were kept.
    pub(crate) fn prune(
        &self,
        planned: &[&SessionInfo],
        cutoff: Timestamp,
    ) -> Result<(Erasure, Vec<SessionId>)> {
        let mut survey = Survey::new(self)?;
        survey.is_pruning = true;
        let mut in_use = Vec::new();
        // The newest come last, since those are the ones whose typed lines a survey keeps.
        for session in planned.iter().rev() {
            let id = session.session_id;
            let Some(now) = survey.infos.get(&id) else { continue };
            if now.count > session.count || !is_idle(&survey, id, cutoff) {
                in_use.push(id);
                continue;
            }
            survey.mark_session(id)?;
        }
        survey.mark_private_memories()?;
        survey.find_derived()?;

        let subject = format!("last used before {cutoff:.0}");
        let (erasure, kept) = self.execute(survey, "prune", &subject)?;
        in_use.extend(kept);
        Ok((erasure, in_use))
    }

    /// The chats that were last used before `cutoff`, as were all that they delegated.
    pub(crate) fn idle_chats(&self, cutoff: Timestamp) -> Result<Vec<SessionInfo>> {
        let survey = Survey::new(self)?;
        let mut idle = Vec::new();
        for (id, info) in &survey.infos {
            let is_chat = info.parent.is_none() && id.is_chat();
            if is_chat && is_idle(&survey, *id, cutoff) {
                idle.push(info.clone());
            }
        }
        idle.sort_by_key(|info| std::cmp::Reverse(info.updated_at));
        Ok(idle)
    }

    /// For the versions of a standing file that a newer one has replaced. As with pruning, nothing that
    /// quotes them is touched.
    pub(in crate::sessions) fn remove_outdated_files(&self, files: &[SessionId]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let mut survey = Survey::of_only(self, files.iter().copied())?;
        survey.is_pruning = true;
        files.iter().try_for_each(|id| survey.mark_session(*id))?;
        self.execute(survey, "replace file", &files[0].to_string()).map(drop)
    }

    /// For memories that have a copy in another project. Nothing that was made from them is touched.
    pub(in crate::sessions) fn remove_moved_memories(
        &self,
        places: &[(SessionId, u64)],
    ) -> Result<()> {
        if places.is_empty() {
            return Ok(());
        }
        let mut survey =
            Survey::of_only(self, BTreeSet::from_iter(places.iter().map(|(session, _)| *session)))?;
        for (session, index) in places {
            survey.plan.mark(*session, *index, Change::Erase);
        }
        self.execute(survey, "move memories", "to their chat's project").map(drop)
    }

    /// For noticed facts that the user has dropped.
    pub(in crate::sessions) fn erase_facts(
        &self,
        session: SessionId,
        indexes: &[u64],
    ) -> Result<()> {
        let mut survey = Survey::of_only(self, [session])?;

        for index in indexes {
            survey.plan.mark(session, *index, Change::Erase);
        }
        self.execute(survey, "drop fact", &session.to_string()).map(drop)
    }

    /// Erases all that the user has.
    pub(crate) fn erase_user(&self) -> Result<Erasure> {
        let mut survey = Survey::new(self)?;
        survey.plan.is_whole_user = true;
        survey.deleted = survey.infos.keys().copied().collect();
        Ok(self.execute(survey, ERASE_USER, "everything")?.0)
    }

    fn survey<'a>(&'a self, target: &Target, shown: Option<&'a Shown>) -> Result<Survey<'a>> {
        self.unwalled().reconcile_now()?;
        let mut survey = Survey::new(self)?;
        survey.shown = shown;
        // All that holds a text goes, so nothing is left to repeat it.
        survey.words = (!matches!(target, Target::Text(_))).then(Words::default);

        match target {
            Target::Message(source) => {
                self.check_has_message(source)?;
                survey.plan.mark(source.session_id, source.index, Change::Erase);
            }
            // A project may have been deleted elsewhere, and have chats here.
            Target::Session(id) | Target::Title(id)
                if !survey.infos.contains_key(id) && id.kind() != SessionKind::Project =>
            {
                return Err(Error::missing(*id));
            }
            Target::Session(id) if id.kind() == SessionKind::Project => {
                self.check_has_all_projects()?;
                survey.mark_project(*id)?;
            }
            Target::Session(id) if id.is_file() => survey.mark_file(*id)?,
            Target::Session(id) => survey.mark_session(*id)?,
            Target::Title(id) => survey.mark_title(*id)?,
            Target::Memory(id) => {
                let (session, indexes) = self.memory_with_superseded(id)?;
                for index in indexes {
                    survey.plan.mark(session, index, Change::Erase);
                }
            }
            Target::Text(text) => {
                check_length(text)?;
                survey.mark_text(text)?;
            }
        }
        survey.follow_marked()?;
        survey.find_derived()?;
        survey.keep_to_shown();
        Ok(survey)
    }

    fn check_has_message(&self, source: &Source) -> Result<()> {
        let Source { session_id, index } = *source;
        let count = self.head(session_id)?.info.count;
        if index >= count {
            return Err(Error::Invalid(format!(
                "there is no message {index}; the session has {count}, counted from 0."
            )));
        }
        Ok(())
    }

    /// Also returns the sessions that were kept.
    ///
    /// What can be found only by its text goes first. The journal holds no text, so after a crash
    /// either that is gone, or the store is untouched and the call can be repeated.
    pub(super) fn execute(
        &self,
        mut survey: Survey,
        action: &str,
        subject: &str,
    ) -> Result<(Erasure, Vec<SessionId>)> {
        survey.mark_drafts()?;
        let mut erasure = survey.counted();
        let typed = survey.typed();
        let is_whole_user = survey.plan.is_whole_user;
        erasure.out_of_reach.extend(self.handle_strays(&survey, &typed)?);
        erasure.out_of_reach.extend(self.store().out_of_reach().map(str::to_owned));
        erasure.out_of_reach.extend(survey.logs_out_of_reach());
        let record = survey.record()?;
        let erase_files = || match self.files() {
            Some(files) if is_whole_user => files.erase_all(&typed.sessions),
            Some(files) => files.erase(&typed),
            None => Ok(()),
        };
        let files_erased = erase_files();
        if let Some(phrase) = &typed.phrase {
            for id in &survey.unfiled {
                self.remove_labels_holding(*id, phrase)?;
            }
        }

        let Erasure { messages, memories, sessions, .. } = erasure;
        let detail =
            format!("{subject}: {sessions} sessions, {messages} messages, {memories} memories");
        // Even an erasure that names nothing is counted, so that others let go of what they hold in memory.
        let is_news = !survey.is_enforcing || record != ErasureRecord::default();
        let records = if is_news { record.into_parts() } else { BTreeMap::new() };
        let outcome = self.carry_out(survey.plan, records, self.audit_record(action, detail))?;
        erasure.unfinished = outcome.unfinished;

        // On a full disk there may be room now.
        if let Err(cause) = files_erased.or_else(|_: io::Error| erase_files()) {
            erasure.unfinished.push(format!("cannot rewrite {cause}; edit or delete it yourself"));
        }
        Ok((erasure, outcome.kept))
    }

    pub(crate) fn audit_record(&self, action: &str, detail: String) -> AuditRecord {
        let actor = match &self.author {
            Some(name) => format!("token {name}"),
            None => self.shared.operator.clone(),
        };
        AuditRecord::new(actor, self.user.clone(), action, detail)
    }

    /// Removes our own stray files that may hold the text, and names those of others.
    fn handle_strays(&self, survey: &Survey, typed: &Typed) -> Result<Vec<String>> {
        let touched = survey.plan.changes.keys().chain(&survey.deleted);
        let ids: BTreeSet<String> = touched.map(SessionId::to_string).collect();

        let mut named = Vec::new();
        for stray in self.store().strays(&self.user)? {
            match stray {
                Stray::Leftover(path)
                    if survey.plan.is_whole_user || holds_phrase(&path, typed) =>
                {
                    files::if_found(fs::remove_file(&path)).at(&path)?;
                }
                Stray::Foreign(path)
                    if is_named_after(&path, &ids) || holds_phrase(&path, typed) =>
                {
                    let path = path.display();
                    named
                        .push(format!("{path} is a copy that we did not make; delete it yourself"));
                }
                _ => {}
            }
        }
        Ok(named)
    }
}

fn is_idle(survey: &Survey, id: SessionId, cutoff: Timestamp) -> bool {
    let mut family = survey.descendants(id);
    family.push(id);
    family.iter().filter_map(|id| survey.infos.get(id)).all(|info| info.updated_at < cutoff)
}

fn check_length(text: &str) -> Result<()> {
    if !(SHORTEST_TEXT_BYTES..=QUERY_BYTES).contains(&text.trim().len()) {
        return Err(Error::Invalid(format!(
            "the text to erase must have {SHORTEST_TEXT_BYTES} to {QUERY_BYTES} bytes. Nothing was changed."
        )));
    }
    Ok(())
}

fn is_named_after(path: &Path, ids: &BTreeSet<String>) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    ids.iter().any(|id| name.contains(id))
}

/// In JSON, the phrase may be escaped.
fn holds_phrase(path: &Path, typed: &Typed) -> bool {
    let Some(phrase) = &typed.phrase else { return false };
    let Ok(bytes) = fs::File::open(path).and_then(|file| files::read_bounded(file, STRAY_BYTES))
    else {
        return false;
    };
    let text = String::from_utf8_lossy(&bytes);
    phrase.is_in(&text)
        || phrase.is_in(&text.replace("\\n", "\n").replace("\\\"", "\"").replace("\\\\", "\\"))
}
