//! What search may read of one user's sessions.

use crate::{
    error::{Result, unless_gone},
    index::Index,
    sessions::{Member, Sessions},
    store::{Changes, Head, ListedSession, Span, Store},
};
use session_core::{Entry, Message, SessionId, Source, UserId, wire::Page};
use std::sync::Arc;

/// The messages that a handle reaches, with their user's index. No transcript is changed through it.
#[derive(Clone)]
pub struct Corpus<'a> {
    store: &'a dyn Store,
    sessions: &'a Sessions,
    /// It may be behind the messages, or name some that are gone or out of reach.
    pub index: Arc<dyn Index>,
    pub user: &'a UserId,
}

impl Sessions {
    pub fn corpus(&self) -> Corpus<'_> {
        Corpus { store: self.store(), sessions: self, index: self.index(), user: self.user() }
    }
}

impl Corpus<'_> {
    /// The sessions of its project, or of all, that any chat may see. No transcript is read for this.
    pub fn list(&self) -> Result<Vec<(ListedSession, Member)>> {
        if !self.is_whole() {
            return self.sessions.for_any_chat().own_members();
        }
        let all = self.store.list(self.user)?.into_iter();
        Ok(all.map(|listed| (listed, Member { id: listed.id, branch_of: None })).collect())
    }

    /// Those of [`list`](Self::list) that have these ids.
    pub fn list_among(&self, ids: &[SessionId]) -> Result<Vec<Member>> {
        self.sessions.for_any_chat().own_members_among(ids)
    }

    /// Those of these sessions of its project that the chat which asks may see.
    pub fn seen_among(&self, ids: &[SessionId]) -> Result<Vec<SessionId>> {
        Ok(self.sessions.own_members_among(ids)?.iter().map(|member| member.id).collect())
    }

    /// It is the same for any two that have the same [`list`](Self::list).
    pub fn scope_name(&self) -> String {
        self.sessions.scope_name()
    }

    /// What has changed among all of the user's sessions since an earlier answer had that mark.
    pub fn changes(&self, since: Option<&str>) -> Result<Changes> {
        self.store.changes(self.user, since)
    }

    /// The chat that asks, if one does, and the one from which all of its branches come.
    pub fn asking_chat_and_family(&self) -> Result<Option<[SessionId; 2]>> {
        self.sessions.asking_chat_and_family()
    }

    /// A chat, with the sessions that it delegated and that of its facts.
    pub fn with_descendants(&self, chat: SessionId) -> Result<Vec<SessionId>> {
        Ok(self.sessions.with_delegates(chat)?.into_iter().collect())
    }

    /// Whether it keeps to one project, whose standing files are then those of [`files`](Self::files).
    pub fn has_project(&self) -> bool {
        self.sessions.has_project()
    }

    /// Where the message is now that a memory or a noticed fact came from.
    pub fn source_of(&self, message: &Message) -> Option<Source> {
        self.sessions.sources_of(message).pop()
    }

    /// The standing files that it reaches.
    pub fn files(&self) -> Result<Vec<ListedSession>> {
        self.sessions.files_in_scope()
    }

    /// Whether it has all that the user has.
    pub fn is_whole(&self) -> bool {
        self.sessions.reaches_all()
    }

    /// The name of the token that asks.
    pub fn asker(&self) -> Option<&str> {
        self.sessions.asker()
    }

    /// Whether a model at some provider may be sent a session's words unasked: it is not private, and
    /// its project names no model.
    pub fn may_send_out(&self, id: SessionId) -> Result<bool> {
        self.sessions.may_send_out(id)
    }

    /// The same for what is asked.
    pub fn may_send_query_out(&self) -> Result<bool> {
        self.sessions.may_send_query_out()
    }

    pub fn head(&self, id: SessionId) -> Result<Head> {
        self.store.head(self.user, id)
    }

    /// The sessions that this one delegated. Some may have been deleted since.
    pub fn children(&self, id: SessionId) -> Result<Vec<SessionId>> {
        self.store.children(self.user, id)
    }

    pub fn read(&self, id: SessionId, span: &Span) -> Result<Page> {
        self.store.read(self.user, id, span)
    }

    /// One message, unless it is erased. Text always comes from here, so what was erased a moment
    /// ago is never shown.
    pub fn entry(&self, id: SessionId, index: u64) -> Result<Option<Entry>> {
        let entry = unless_gone(self.store.entry(self.user, id, index))?.flatten();
        Ok(entry.filter(|entry| !entry.message.forgotten))
    }

    pub fn index_of_key(&self, id: SessionId, key: &str) -> Result<Option<u64>> {
        self.store.index_of_key(self.user, id, key)
    }

    /// The JSON of a session's last `bytes` or so, unparsed and by the quickest way.
    pub fn skim(&self, id: SessionId, bytes: usize) -> Result<Vec<u8>> {
        self.store.skim(self.user, id, bytes)
    }
}
