//! Making, listing and removing sessions.

use super::{
    connection::{Transcripts, unknown_form},
    tree::{Branch, as_tree},
};
use crate::error::Result;
use session_core::{
    Entry, SessionId,
    filing::{FiledSession, Filing, SessionFilter, tag_named},
    project::ProjectId,
    tools::{
        BrowseSessions, DeleteSession, EndSession, FileSession, FindSessions, ForkSession,
        RenameSession, SetSessionAgent, StartSession, SuggestTitle, Tool,
    },
    wire::SessionInfo,
};
use session_transfer::Selection;

const SESSIONS_PER_PAGE: usize = 1_000;
/// One of the latest few nearly always has messages, which saves listing all.
const FIRST_LOOK_SESSIONS: usize = 4;

/// Which sessions a listing shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionKinds {
    /// The user's own chats.
    Chats,
    /// Also those in which delegated agents worked.
    All,
    /// Also those that hold memories, projects and their files.
    WithParts,
}

/// The chat to go on with.
#[derive(Clone, Copy, Debug)]
pub struct LastChat {
    /// Its session.
    pub id: SessionId,
    /// Our token has no such chat of its own, so this may be a colleague's.
    pub is_anothers: bool,
}

impl Transcripts {
    /// Up to `limit` sessions, last used first.
    pub async fn sessions(&self, kinds: SessionKinds, limit: usize) -> Result<Vec<SessionInfo>> {
        Ok(self
            .filed(kinds, &SessionFilter::default(), limit)
            .await?
            .into_iter()
            .map(|session| session.info)
            .collect())
    }

    /// The same with their tags, origins and last authors. Only those that `filter` admits.
    pub async fn filed(
        &self,
        kinds: SessionKinds,
        filter: &SessionFilter,
        limit: usize,
    ) -> Result<Vec<FiledSession>> {
        let browse = BrowseSessions {
            delegated: kinds == SessionKinds::All,
            parts: kinds == SessionKinds::WithParts,
            ..BrowseSessions::within(filter.clone())
        };
        self.browse(browse, limit).await
    }

    /// For a model: those that it may see from the chat `asking`.
    pub(crate) async fn sessions_seen_from(
        &self,
        asking: SessionId,
        kinds: SessionKinds,
        limit: usize,
    ) -> Result<Vec<SessionInfo>> {
        let delegated = kinds != SessionKinds::Chats;
        let browse =
            BrowseSessions { asking_session: Some(asking), delegated, ..BrowseSessions::default() };
        Ok(self.browse(browse, limit).await?.into_iter().map(|session| session.info).collect())
    }

    async fn browse(&self, listing: BrowseSessions, limit: usize) -> Result<Vec<FiledSession>> {
        let mut sessions = Vec::new();
        let mut cursor = None;
        while sessions.len() < limit {
            let browse = BrowseSessions {
                limit: Some((limit - sessions.len()).min(SESSIONS_PER_PAGE) as u64),
                cursor,
                ..listing.clone()
            };
            let page = self.ask(browse).await?;
            sessions.extend(page.sessions);
            cursor = page.next_cursor;
            if cursor.is_none() {
                break;
            }
        }
        Ok(sessions)
    }

    /// What an export of all sessions holds, or one of a project.
    pub async fn everything(&self, project: Option<ProjectId>) -> Result<Selection> {
        let filter = project.map(SessionFilter::of_project).unwrap_or_default();
        let all = self.filed(SessionKinds::WithParts, &filter, usize::MAX).await?;
        let sessions = all.into_iter().map(|session| session.info).collect();
        Ok(if project.is_some() {
            Selection::Only(sessions)
        } else {
            Selection::Everything(sessions)
        })
    }

    /// The last used chat in which anything was said.
    pub async fn last_session(&self) -> Result<Option<SessionId>> {
        Ok(self.last_chat(None, &[], None).await?.map(|last| last.id))
    }

    /// The last used chat in which anything was said, that has all of `tags`, and that project and agent
    /// if they are named. On a team's user, our token's own last chat comes before a colleague's.
    pub async fn last_chat(
        &self,
        project: Option<ProjectId>,
        tags: &[String],
        agent: Option<&str>,
    ) -> Result<Option<LastChat>> {
        let fits = |chat: &FiledSession| {
            (chat.info.count > 0 || chat.info.damage.is_some())
                && tags.iter().all(|tag| chat.filing.tags.contains(&tag_named(tag)))
                && (agent.is_none() || chat.info.agent.as_deref() == agent)
        };
        let filter = SessionFilter {
            tag: tags.first().cloned(),
            ..project.map(SessionFilter::of_project).unwrap_or_default()
        };
        if self.has_token() {
            let own = BrowseSessions { last_own: true, ..BrowseSessions::within(filter.clone()) };
            if let Some(own) = self.ask(own).await?.sessions.into_iter().find(fits) {
                return Ok(Some(LastChat { id: own.info.session_id, is_anothers: false }));
            }
        }
        for limit in [FIRST_LOOK_SESSIONS, usize::MAX] {
            if let Some(last) =
                self.filed(SessionKinds::Chats, &filter, limit).await?.into_iter().find(fits)
            {
                return Ok(Some(LastChat {
                    id: last.info.session_id,
                    is_anothers: self.has_token(),
                }));
            }
        }
        Ok(None)
    }

    /// Adds a tag, removes one, or does neither. Returns the session's tags and origin.
    pub async fn file(
        &self,
        id: SessionId,
        tag: Option<&str>,
        untag: Option<&str>,
    ) -> Result<Filing> {
        let change = FileSession {
            tag: tag.map(str::to_owned),
            untag: untag.map(str::to_owned),
            ..FileSession::new(id)
        };
        self.ask(change).await
    }

    /// A session's tree: its original, with all forks of that.
    pub async fn branches(&self, id: SessionId) -> Result<Vec<Branch>> {
        let query = FindSessions { branches_of: Some(id), ..FindSessions::default() };
        let mut family = self.find_chats(query, usize::MAX).await?;
        family.sort_by_key(|session| session.info.created_at);
        Ok(as_tree(family))
    }

    /// Up to `limit` of the chats that `query` finds, last used first. After the first call, its time
    /// does not grow with their number.
    pub async fn find_chats(&self, query: FindSessions, limit: usize) -> Result<Vec<FiledSession>> {
        let mut chats = Vec::new();
        while chats.len() < limit {
            let wanted = (limit - chats.len()).min(SESSIONS_PER_PAGE);
            let (limit, offset) = (Some(wanted as u64), Some(chats.len() as u64));
            let page = self.ask(FindSessions { limit, offset, ..query.clone() }).await?.sessions;
            let is_last = page.len() < wanted;
            chats.extend(page);
            if is_last {
                break;
            }
        }
        Ok(chats)
    }

    /// The notes in force in a session, oldest first.
    pub async fn notes(&self, id: SessionId) -> Result<Vec<Entry>> {
        Ok(self.read_context(id, 1, Some(0)).await?.notes)
    }

    pub(crate) async fn suggest_title(&self, suggestion: SuggestTitle) -> Result<()> {
        self.ask(suggestion).await.map(drop)
    }

    /// One session's title, dates and length.
    pub async fn session(&self, id: SessionId) -> Result<SessionInfo> {
        let without_messages = self.read_context(id, 1, Some(0)).await?;
        Ok(without_messages.session)
    }

    /// Gives a session a title.
    pub async fn rename(&self, id: SessionId, title: &str) -> Result<()> {
        self.call(RenameSession { session_id: id, title: title.to_owned() }).await?;
        Ok(())
    }

    /// Fails if the session has a message.
    pub(crate) async fn delete_if_empty(&self, id: SessionId) -> Result<()> {
        self.call(DeleteSession { session_id: id, only_if_empty: true, shown: None }).await?;
        Ok(())
    }

    pub(crate) async fn start_session(&self, start: StartSession) -> Result<SessionId> {
        let id = self.call(start).await?.text();
        id.parse().map_err(|cause| unknown_form(StartSession::NAME, cause))
    }

    /// Returns the server's own words for it.
    pub(crate) async fn end_session(&self, id: SessionId) -> Result<String> {
        Ok(self.call(EndSession { session_id: id }).await?.text())
    }

    pub(crate) async fn set_agent(&self, id: SessionId, agent: Option<String>) -> Result<()> {
        self.call(SetSessionAgent { session_id: id, agent }).await?;
        Ok(())
    }

    pub(crate) async fn fork(&self, id: SessionId, count: Option<u64>) -> Result<SessionId> {
        Ok(self.ask(ForkSession { session_id: id, count }).await?.session_id)
    }
}
