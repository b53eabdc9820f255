//! Tags, the names of forks, and who last wrote where.

use super::{bookmarks::Listing, directory::ChatQuery, handle::Sessions};
use crate::{
    error::{Error, Result, unless_gone},
    store::{Head, Label},
};
use jiff::Timestamp;
use session_core::{
    SessionId,
    erasure::Phrase,
    filing::{FiledSession, Filing, SessionFilter, tag_named},
    limits::{MESSAGE_BYTES, MOST_TAGS, PATH_BYTES, TAG_CHARS, TITLE_CHARS},
    text,
    tools::{FileSession, SuggestTitle},
};
use std::collections::HashSet;

const FORK_MARK: &str = " (fork";
/// How far back a token's own last message is looked for.
const SESSIONS_LOOKED_AT: usize = 500;
const MESSAGES_LOOKED_AT: u64 = 200;

pub(super) fn apply(change: &FileSession, new: &mut Filing) -> Result<()> {
    if let Some(name) = &change.untag {
        new.tags.remove(&tag_named(name));
    }
    if let Some(name) = &change.tag {
        let tag = tag_named(name);
        let is_usable = (1..=TAG_CHARS).contains(&tag.chars().count());
        new.tags.insert(tag);
        if !is_usable || new.tags.len() > MOST_TAGS {
            return Err(Error::Invalid(format!(
                "a tag must have 1 to {TAG_CHARS} characters, and a session at most {MOST_TAGS} tags."
            )));
        }
    }
    if change.forked_from.is_some() {
        new.forked_from = change.forked_from;
        new.forked_at = change.forked_at;
    }
    for (given, field) in [
        (&change.source, &mut new.source),
        (&change.project, &mut new.folder),
        (&change.api, &mut new.api),
    ] {
        let Some(given) = given else { continue };
        if given.len() > PATH_BYTES {
            return Err(Error::Invalid(format!(
                "a source or a project is longer than the limit of {PATH_BYTES} bytes; shorten it."
            )));
        }
        *field = Some(given.replace(char::is_control, " "));
    }
    Ok(())
}

impl Sessions {
    /// Changes a session's tags or origin, and returns them as they then are.
    pub fn file(&self, change: &FileSession) -> Result<Filing> {
        let filing = self.change_filing(change)?;
        if filing.project().is_some() {
            return Ok(filing);
        }
        self.place_logs_now()?;
        Ok(self.head(change.session_id)?.filing)
    }

    fn change_filing(&self, change: &FileSession) -> Result<Filing> {
        let account = self.shared.accounts.of(&self.user);
        let _one_at_a_time = account.filing.lock();

        let old = self.head(change.session_id)?.filing;
        let mut new = old.clone();
        apply(change, &mut new)?;
        // A folder must not take it out of the caller's reach.
        if new.project().is_none() && self.scope.project.is_some() {
            new.project_id = Some(self.project_id());
        }
        if new.tags != old.tags {
            self.relabel(change.session_id, Label::Filing(new.clone()))?;
        } else if new != old {
            self.store().label(&self.user, change.session_id, Label::Filing(new.clone()))?;
        }
        Ok(new)
    }

    /// Every session that `filter` admits, last used first.
    pub fn filed(&self, filter: &SessionFilter) -> Result<Vec<FiledSession>> {
        Ok(self.browse(usize::MAX, None, Listing::WithDelegated, filter)?.sessions)
    }

    pub(super) fn remove_labels_holding(&self, id: SessionId, phrase: &Phrase) -> Result<()> {
        let account = self.shared.accounts.of(&self.user);
        let _one_at_a_time = account.filing.lock();
        let Some(Head { mut filing, .. }) = unless_gone(self.head(id))? else { return Ok(()) };
        filing.tags.retain(|tag| !phrase.is_in(tag));
        if filing.folder.as_ref().is_some_and(|path| phrase.is_in(path)) {
            filing.forget_folder();
        }
        self.relabel(id, Label::Filing(filing))
    }

    /// Gives a chat a model's title, unless it has one or the message behind that is erased.
    pub fn suggest_title(&self, call: &SuggestTitle) -> Result<()> {
        let chat = call.session_id;
        let is_said = || {
            let entry = self.store().entry(&self.user, chat, 0)?;
            Ok::<_, Error>(entry.is_some_and(|entry| !entry.message.forgotten))
        };
        let head = self.head(chat)?;
        let is_wanted =
            is_said()? && chat.is_chat() && (!head.is_titled || head.filing.title_is_derived);
        self.add_reading_cost(chat, call.cost.as_ref())?;
        let Some(title) = call.title.as_deref().filter(|_| is_wanted) else { return Ok(()) };

        self.mark_title_derived(chat, true)?;
        self.relabel(chat, Label::Title(Some(text::one_line(title, TITLE_CHARS))))?;
        // An erasure may have looked at the title just before it was there.
        if !is_said()? {
            self.relabel(chat, Label::Title(None))?;
            self.scrub()?;
        }
        Ok(())
    }

    pub(super) fn mark_title_derived(&self, chat: SessionId, title_is_derived: bool) -> Result<()> {
        let account = self.shared.accounts.of(&self.user);
        let _one_at_a_time = account.filing.lock();
        let filing = self.head(chat)?.filing;
        if filing.title_is_derived == title_is_derived {
            return Ok(());
        }
        self.store().label(&self.user, chat, Label::Filing(Filing { title_is_derived, ..filing }))
    }

    /// "Title (fork)", then "Title (fork 2)" and so on, whichever branch is forked.
    pub(super) fn title_for_fork_of(&self, original: &Head) -> Result<Option<String>> {
        let title = &original.info.title;
        let stem = match title.rsplit_once(FORK_MARK) {
            Some((stem, _)) if original.filing.forked_from.is_some() => stem,
            _ => title,
        };
        let stem = text::one_line(stem, TITLE_CHARS - " (fork 1000000)".len());
        if stem.is_empty() {
            return Ok(None);
        }
        let namesakes = ChatQuery { words: format!("{stem}{FORK_MARK}"), ..ChatQuery::default() };
        let taken: HashSet<String> = self
            .find_chats(&namesakes, 0, usize::MAX)?
            .into_iter()
            .map(|session| session.info.title)
            .collect();
        let mut titles = (1..).map(|number| match number {
            1 => format!("{stem}{FORK_MARK})"),
            _ => format!("{stem}{FORK_MARK} {number})"),
        });
        Ok(titles.find(|title| !taken.contains(title)))
    }

    /// Notes who wrote each session's last message, if the caller has a token.
    pub fn add_last_authors(&self, sessions: &mut [FiledSession]) -> Result<()> {
        for session in sessions.iter_mut().filter(|_| self.author.is_some()) {
            if let Some(last) = session.info.count.checked_sub(1) {
                let entry =
                    unless_gone(self.store().entry(&self.user, session.info.session_id, last))?;
                session.last_author = entry.flatten().and_then(|entry| entry.message.author);
            }
        }
        Ok(())
    }

    /// Of the chats that `filter` admits, that in which the caller's token last wrote.
    pub fn last_own_chat(&self, filter: &SessionFilter) -> Result<Option<FiledSession>> {
        let mut latest: Option<(Timestamp, FiledSession)> = None;
        for session in self.browse(SESSIONS_LOOKED_AT, None, Listing::TopLevel, filter)?.sessions {
            let time_to_beat = latest.as_ref().map_or(Timestamp::MIN, |(time, _)| *time);
            if self.author.is_none() || session.info.updated_at < time_to_beat {
                break;
            }
            if let Some(time) = self.last_own_time(session.info.session_id, session.info.count)?
                && time > time_to_beat
            {
                latest = Some((time, session));
            }
        }
        Ok(latest.map(|(_, session)| session))
    }

    fn last_own_time(&self, id: SessionId, count: u64) -> Result<Option<Timestamp>> {
        let mut time = None;
        let mut from = count.saturating_sub(MESSAGES_LOOKED_AT);
        while from < count {
            let Some(page) = unless_gone(self.peek(id, from, MESSAGES_LOOKED_AT, MESSAGE_BYTES))?
            else {
                break;
            };
            from = page.messages.last().map_or(count, |last| last.index + 1);
            let own = page.messages.iter().rfind(|entry| entry.message.author == self.author);
            time = own.and_then(|entry| entry.message.time()).or(time);
        }
        Ok(time)
    }
}
