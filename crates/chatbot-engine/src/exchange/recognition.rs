//! Finds the chat in which a resent history is filed. In doubt there is none, since a duplicate is
//! harmless and a merge is not.
//!
//! It goes by what is stored, and keeps no table of its own. That holds across restarts, and leaves
//! nothing more to erase. A caller's own chat always shares the start of its history, so if exactly one
//! does, it is that one.

use super::{
    fingerprint::has_same_system_prompt,
    history::{self, Fit, Relation, Step, answered, is_long, steps_of_stored},
    projects::Projects,
    request::Exchange,
};
use crate::{
    error::{ErrorKind, Result},
    transcripts::{ApiChat, Transcripts},
};
use session_core::{Message, Role, SessionId, text, tools::SearchMessages, view};
use std::{collections::HashSet, sync::Arc};

/// Of the chats that have the history's title and its length.
const MOST_ALIKE_READ: usize = 64;
/// Of those that have its title alone, and again of the latest with any title.
const MOST_OTHERS_READ: usize = 16;
const QUERY_BYTES: usize = 500;

/// A stored chat that holds the start of a history.
pub(super) struct Recognised {
    pub id: SessionId,
    pub fit: Fit,
    /// The stored steps that the history repeats.
    pub shared: Vec<Step>,
    /// The chat's length when it was read.
    pub count: u64,
    has_same_system_prompt: bool,
    /// If not, it shares too little to be taken up, and only casts doubt on the others.
    is_usable: bool,
}

struct Search<'a> {
    transcripts: &'a Transcripts,
    exchange: &'a Exchange,
    sent: &'a [Step],
    read: HashSet<SessionId>,
    found: Vec<Recognised>,
}

/// `messages` are the exchange's as they would be stored, and `sent` are their steps.
pub(super) async fn recognise(
    transcripts: &Transcripts,
    exchange: &Exchange,
    agent: Option<&str>,
    messages: &[Message],
    sent: &[Step],
) -> Result<Option<Recognised>> {
    let mut chats = transcripts.api_chats(exchange.projects.own.id).await?;
    chats.retain(|chat| chat.info.agent.as_deref() == agent);

    let history = &sent[..answered(sent)];
    let title = messages.iter().find_map(view::title_from).unwrap_or_default();
    let lengths = history.last().map_or(1, |last| last.places.end)..=messages.len();
    let titled = chats.iter().filter(|chat| chat.info.title.starts_with(&title));
    let (alike, others): (Vec<_>, Vec<_>) =
        titled.partition(|chat| lengths.contains(&(chat.info.count as usize)));
    // The caller's own chat might be among those that are not read, and another's among the rest.
    if alike.len() > MOST_ALIKE_READ && !is_long(history) {
        return Ok(None);
    }

    let mut search = Search { transcripts, exchange, sent, read: HashSet::new(), found: vec![] };
    search.read_all(&alike, MOST_ALIKE_READ).await?;
    if history.is_empty() || (is_long(history) && search.has_whole_history()) {
        return Ok(search.into_best());
    }

    search.read_all(&others, MOST_OTHERS_READ).await?;
    if !search.has_whole_history() {
        let latest = Vec::from_iter(chats.iter().take(MOST_OTHERS_READ));
        search.read_all(&latest, MOST_OTHERS_READ).await?;
    }
    if !search.has_whole_history() && is_long(history) && !chats.is_empty() {
        let hits = sessions_with_its_replies(transcripts, &exchange.projects, messages).await?;
        let hit = chats.iter().filter(|chat| hits.contains(&chat.info.session_id));
        search.read_all(&Vec::from_iter(hit), MOST_OTHERS_READ).await?;
    }
    Ok(search.into_best())
}

/// This finds an older chat that was renamed, or whose start the program has dropped.
async fn sessions_with_its_replies(
    transcripts: &Transcripts,
    projects: &Projects,
    messages: &[Message],
) -> Result<HashSet<SessionId>> {
    let mut replies =
        messages.iter().filter(|one| one.role == Role::Assistant && !one.content.is_empty());
    let mut sessions = HashSet::new();
    for reply in [replies.next_back(), replies.next()].into_iter().flatten() {
        let search = SearchMessages {
            project: Some(projects.own.id.to_string()),
            files_of: projects.guide.as_ref().map(|guide| guide.id),
            ..SearchMessages::new(text::head(&reply.content, QUERY_BYTES))
        };
        sessions.extend(transcripts.search(search).await?.iter().map(|hit| hit.session_id));
    }
    Ok(sessions)
}

impl Search<'_> {
    async fn read_all(&mut self, chats: &[&Arc<ApiChat>], most: usize) -> Result<()> {
        for chat in chats.iter().take(most) {
            if self.read.insert(chat.info.session_id) {
                let recognised = self.compare_with(chat).await?;
                self.found.extend(recognised);
            }
        }
        Ok(())
    }

    async fn compare_with(&self, chat: &ApiChat) -> Result<Option<Recognised>> {
        let id = chat.info.session_id;
        let entries = match self.transcripts.read_from(id, 0).await {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Damaged) => {
                self.transcripts.forget_api_chat(id).await;
                return Ok(None);
            }
            entries => entries?,
        };
        let mut shared = steps_of_stored(&entries);
        let Some(fit) = history::fit(&shared, self.sent) else { return Ok(None) };

        let has_same_system_prompt = has_same_system_prompt(&chat.fingerprint, self.exchange);
        let is_plain_continuation =
            fit.relation == Relation::Continues && fit.known >= answered(self.sent);
        let is_usable =
            is_long(&self.sent[..fit.known]) || (is_plain_continuation && has_same_system_prompt);
        if !is_usable && !has_same_system_prompt {
            return Ok(None);
        }

        if fit.relation == Relation::Tail {
            shared.drain(..shared.len() - fit.known);
        }
        shared.truncate(fit.known);
        let count = entries.len() as u64;
        Ok(Some(Recognised { id, fit, shared, count, has_same_system_prompt, is_usable }))
    }

    fn has_whole_history(&self) -> bool {
        let is_whole =
            |fit: Fit| fit.relation != Relation::Branches && fit.known >= answered(self.sent);
        self.found.iter().any(|found| found.is_usable && is_whole(found.fit))
    }

    fn into_best(mut self) -> Option<Recognised> {
        let rank = |found: &Recognised| (found.fit, found.has_same_system_prompt);
        self.found.sort_by_key(rank);
        let best = self.found.pop().filter(|best| best.is_usable)?;
        // The caller may have edited or repeated a message of that chat, and this one be another's.
        if self.found.iter().any(|rival| !rival.is_usable && rival.fit.known >= best.fit.known) {
            return None;
        }
        // A branch takes only what the program has sent, so it is the same from either of two.
        let is_tied = self.found.last().is_some_and(|next| rank(next) == rank(&best));
        (!is_tied || best.fit.relation == Relation::Branches).then_some(best)
    }
}
