//! Making, listing and removing sessions.

use super::{
    connection::{Transcripts, unknown_form},
    tree::{Branch, as_tree},
};
use crate::error::Result;
use session_core::{
    SessionId,
    filing::{FiledSession, Filing, SessionFilter, tag_named},
    tools::{
        BrowseSessions, DeleteSession, EndSession, FileSession, ForkSession, RenameSession,
        SetSessionAgent, StartSession, Tool,
    },
    wire::SessionInfo,
};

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
        let mut sessions = Vec::new();
        let mut cursor = None;
        while sessions.len() < limit {
            let browse = BrowseSessions {
                limit: Some((limit - sessions.len()).min(SESSIONS_PER_PAGE) as u64),
                cursor,
                delegated: kinds == SessionKinds::All,
                ..BrowseSessions::within(filter.clone())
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

    /// All that a whole export holds: every session, and that of the memories.
    pub async fn everything(&self) -> Result<Vec<SessionInfo>> {
        let mut sessions = self.sessions(SessionKinds::All, usize::MAX).await?;
        sessions.extend(self.session_of_memories().await?);
        Ok(sessions)
    }

    /// The last used chat in which anything was said.
    pub async fn last_session(&self) -> Result<Option<SessionId>> {
        for limit in [FIRST_LOOK_SESSIONS, usize::MAX] {
            for session in self.sessions(SessionKinds::Chats, limit).await? {
                if session.count > 0 || session.damage.is_some() {
                    return Ok(Some(session.session_id));
                }
            }
        }
        Ok(None)
    }

    /// The last used chat that has all of `tags`, and that agent if one is named.
    pub async fn last_session_with(
        &self,
        tags: &[String],
        agent: Option<&str>,
    ) -> Result<Option<SessionId>> {
        let filter = SessionFilter::tagged(tags.first().map(String::as_str));
        let mut chats = self.filed(SessionKinds::Chats, &filter, usize::MAX).await?;
        chats.retain(|chat| {
            let has_tags = tags.iter().all(|tag| chat.filing.tags.contains(&tag_named(tag)));
            has_tags
                && chat.info.count > 0
                && (agent.is_none() || chat.info.agent.as_deref() == agent)
        });

        // On a team's user, our own last chat comes before a colleague's.
        let own = self.last_own_session().await?;
        let mut ids = chats.iter().map(|chat| chat.info.session_id);
        Ok(ids.clone().find(|id| Some(*id) == own).or(ids.next()))
    }

    /// The chat in which our token last wrote, or `None` if there is no such chat or no token.
    pub async fn last_own_session(&self) -> Result<Option<SessionId>> {
        if !self.has_token() {
            return Ok(None);
        }
        let page = self.ask(BrowseSessions { last_own: true, ..BrowseSessions::default() }).await?;
        Ok(page.sessions.first().map(|own| own.info.session_id))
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
        let tree =
            as_tree(self.filed(SessionKinds::Chats, &SessionFilter::default(), usize::MAX).await?);
        let is_this = |branch: &Branch| branch.session.info.session_id == id;
        let mut families = tree.chunk_by(|_, next| next.depth > 0);
        Ok(families.find(|family| family.iter().any(is_this)).unwrap_or_default().to_vec())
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
