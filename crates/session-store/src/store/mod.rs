//! Where transcripts live. A store only keeps and finds; what the tools mean is in `sessions`.

mod json;
mod postgres;
mod sql;
mod sqlite;
mod stored;

pub(crate) use {
    json::{JsonStore, cache_folder as json_cache_folder},
    postgres::Postgres,
    sql::SqlStore,
    sqlite::Sqlite,
    stored::StoredMessage,
};

use crate::{
    error::Result,
    token::{Token, TokenHash},
};
use jiff::Timestamp;
use session_core::{
    Entry, Message, SessionId, UserId,
    wire::{Page, SessionInfo},
};
use std::ops::Range;

/// Every call on sessions names their user, and a change is durable when the call returns. Calls block.
pub(crate) trait Store: Send + Sync {
    /// Makes an empty session, unless one with that id is there. Says whether it did.
    fn create(&self, user: &UserId, session: &NewSession) -> Result<bool>;
    /// All of a user's sessions, in any order, without reading any transcript.
    fn list(&self, user: &UserId) -> Result<Vec<ListedSession>>;
    fn head(&self, user: &UserId, id: SessionId) -> Result<Head>;
    /// Adds all of the messages whose ids are new, or none. Returns the session's length.
    fn append(
        &self,
        user: &UserId,
        id: SessionId,
        messages: &[Message],
        at: Timestamp,
    ) -> Result<u64>;
    fn read_stored(&self, user: &UserId, id: SessionId, span: &Span)
    -> Result<Page<StoredMessage>>;
    fn read(&self, user: &UserId, id: SessionId, span: &Span) -> Result<Page> {
        let Page { messages, count, revision } = self.read_stored(user, id, span)?;
        let messages =
            messages.into_iter().map(|stored| stored.parse(id)).collect::<Result<_>>()?;
        Ok(Page { messages, count, revision })
    }
    /// The index of the message with that id.
    fn position(&self, user: &UserId, id: SessionId, message_id: &str) -> Result<Option<u64>>;
    /// The index of the message that an [`Entry::key`] names.
    fn index_of_key(&self, user: &UserId, id: SessionId, key: &str) -> Result<Option<u64>> {
        Ok(self.position(user, id, key)?.or_else(|| Entry::index_in(key)))
    }
    fn entry(&self, user: &UserId, id: SessionId, index: u64) -> Result<Option<Entry>> {
        Ok(self.read(user, id, &Span::starting(index, 1, 0))?.messages.pop())
    }
    fn label(&self, user: &UserId, id: SessionId, label: Label) -> Result<()>;
    /// Overwrites messages, leaving no trace of what they held, and changes the revision.
    fn overwrite(&self, user: &UserId, id: SessionId, entries: &[Entry]) -> Result<()>;
    fn children(&self, user: &UserId, id: SessionId) -> Result<Vec<SessionId>>;
    /// Removes a session, if it has no more than `at_most` messages. Says whether it did.
    fn delete(&self, user: &UserId, id: SessionId, at_most: u64) -> Result<bool>;
    /// Opens now what the first call would have to.
    fn warm_up(&self, _: &UserId) {}
    /// Reads everything of a user's, changing nothing, and describes what is wrong.
    fn check(&self, user: &UserId) -> Result<Vec<Finding>>;

    // The rest concerns the store as a whole, and reaches no transcript.

    fn check_whole(&self) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }
    /// Fails if the store cannot be reached.
    fn ping(&self) -> Result<()> {
        self.token(&TokenHash(String::new())).map(drop)
    }
    /// Those who have, or have had, a session.
    fn users(&self) -> Result<Vec<UserId>>;
    fn tokens(&self) -> Result<Vec<Token>>;
    fn token(&self, hash: &TokenHash) -> Result<Option<Token>> {
        Ok(self.tokens()?.into_iter().find(|token| token.hash == *hash))
    }
    /// Says whether the name was free.
    fn add_token(&self, token: &Token) -> Result<bool>;
    /// Says whether there was one.
    fn revoke_token(&self, name: &UserId) -> Result<bool>;
    /// One of [`SETTINGS`].
    fn setting(&self, name: &'static str) -> Result<Option<String>>;
    fn set_setting(&self, name: &'static str, value: &str) -> Result<()>;
}

/// The setting that names the embedding model.
pub(crate) const EMBEDDINGS: &str = "embeddings";
pub(crate) const SETTINGS: [&str; 1] = [EMBEDDINGS];

/// A session that is yet to be made. Start from [`new`](Self::new), and set the fields that you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewSession {
    /// Unique among its user's sessions.
    pub id: SessionId,
    /// Without one, the first user message gives it.
    pub title: Option<String>,
    /// The name of the agent that holds the conversation.
    pub agent: Option<String>,
    /// The session that delegated this one, and with which it is deleted.
    pub parent: Option<SessionId>,
    /// When it began, if that was elsewhere and not now.
    pub created_at: Option<Timestamp>,
    /// When it was last used, if that was not when it began.
    pub updated_at: Option<Timestamp>,
}

impl NewSession {
    /// An untitled session with a random id.
    pub fn new() -> Self {
        Self {
            id: SessionId::random(),
            title: None,
            agent: None,
            parent: None,
            created_at: None,
            updated_at: None,
        }
    }
}

impl Default for NewSession {
    fn default() -> Self {
        Self::new()
    }
}

pub(crate) struct ListedSession {
    pub id: SessionId,
    pub updated_at: Timestamp,
    /// Changes whenever the transcript does.
    pub version: i64,
}

pub(crate) struct Head {
    pub info: SessionInfo,
    /// Whether someone gave the title, which otherwise follows the first message.
    pub titled: bool,
    pub version: i64,
    /// Changes whenever the transcript does other than by growing.
    pub revision: String,
}

impl Head {
    pub fn given_title(&self) -> Option<&str> {
        self.titled.then_some(&self.info.title)
    }
}

pub(crate) enum Label {
    Title(Option<String>),
    Agent(Option<String>),
}

/// The kinds of message that can be found without reading the rest. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Turn = 0,
    Note = 1,
    Summary = 2,
    Retraction = 3,
}

impl Kind {
    pub fn of(message: &Message) -> Self {
        match message {
            _ if !message.retracts.is_empty() => Self::Retraction,
            _ if message.summary.is_some() => Self::Summary,
            _ if message.is_note() => Self::Note,
            _ => Self::Turn,
        }
    }
}

/// Which messages to read. They come back oldest first, whichever end was filled first.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub range: Range<u64>,
    pub kind: Option<Kind>,
    /// Reading stops before it would pass this, but one message is always read.
    pub max_bytes: usize,
    pub newest_first: bool,
    /// Someone asked for this very session, so a store may repair what a crash left in it.
    pub may_mend: bool,
}

impl Span {
    pub const ALL: Self = Self {
        range: 0..i64::MAX as u64,
        kind: None,
        max_bytes: usize::MAX,
        newest_first: false,
        may_mend: false,
    };

    pub fn starting(from: u64, limit: u64, max_bytes: usize) -> Self {
        let bound = |index: u64| index.min(Self::ALL.range.end);
        Self { range: bound(from)..bound(from.saturating_add(limit)), max_bytes, ..Self::ALL }
    }

    pub fn of_kind(kind: Kind, end: u64) -> Self {
        Self { range: 0..end, kind: Some(kind), ..Self::ALL }
    }

    /// The end of a query on a table with `idx` and `kind` columns. It holds only numbers, and
    /// takes the range as `$2` and `$3`.
    pub fn sql(&self) -> String {
        // `kind > 0` lets the planner use the partial index that leaves out ordinary turns.
        let kind = self.kind.map(|kind| format!("AND kind > 0 AND kind = {}", kind as u8));
        let order = if self.newest_first { "DESC" } else { "ASC" };
        format!("idx >= $2 AND idx < $3 {} ORDER BY idx {order}", kind.unwrap_or_default())
    }

    /// Takes rows, given with their sizes in the order of [`Self::sql`], while they fit.
    pub fn fill<T, E>(
        &self,
        rows: impl Iterator<Item = Result<(usize, T), E>>,
    ) -> Result<Vec<T>, E> {
        let (mut taken, mut bytes) = (Vec::new(), 0);
        for row in rows {
            let (size, row) = row?;
            bytes += size;
            if bytes > self.max_bytes && !taken.is_empty() {
                break;
            }
            taken.push(row);
        }
        if self.newest_first {
            taken.reverse();
        }
        Ok(taken)
    }
}

/// Something that a check found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finding {
    /// Whether something is wrong. If not, this is only a note.
    pub is_damage: bool,
    /// What it is, and what to do about it.
    pub text: String,
}

/// The messages of a batch that neither the session nor an earlier part of the batch holds.
fn unseen(
    messages: &[Message],
    mut stored: impl FnMut(&str) -> Result<bool>,
) -> Result<Vec<&Message>> {
    let mut seen = std::collections::HashSet::new();
    let mut fresh = Vec::new();
    for message in messages {
        match message.id.as_deref() {
            Some(id) if !seen.insert(id) || stored(id)? => {}
            _ => fresh.push(message),
        }
    }
    Ok(fresh)
}
