//! What every store does.

use super::{
    placement::{Among, PlacedSession, Placement},
    records::{
        Book, Changes, Finding, Head, Label, ListedSession, NewSession, Stray, WholeSession,
    },
    span::Span,
    stored_message::StoredMessage,
};
use crate::{
    error::Result,
    token::{Token, TokenHash},
};
use jiff::Timestamp;
use session_core::{
    Entry, Message, SessionId, UserId,
    wire::{AppendReceipt, Page},
};

/// The setting that names the embedding model.
pub(crate) const EMBEDDINGS: &str = "embeddings";
/// The one that says how close that model puts unrelated texts.
pub(crate) const CALIBRATION: &str = "calibration";
pub(crate) const SETTINGS: [&str; 2] = [EMBEDDINGS, CALIBRATION];

/// Every call on sessions names their user, and a change is durable when the call returns. Calls
/// block.
pub(crate) trait Store: Send + Sync {
    /// Makes an empty session, unless one with that id is there. Says whether it did.
    fn create(&self, user: &UserId, session: &NewSession) -> Result<bool>;

    /// Turns a draft into `session` in one step, unless one with that id is there. Says whether it
    /// did.
    fn publish(&self, user: &UserId, draft: SessionId, session: &NewSession) -> Result<bool>;

    /// Makes each session whole, unless one with its id is there, and says for each whether it did.
    /// They share their syncs.
    fn create_all(&self, user: &UserId, sessions: &[WholeSession]) -> Result<Vec<bool>>;

    /// All of a user's sessions but the drafts, in any order, without reading any transcript.
    fn list(&self, user: &UserId) -> Result<Vec<ListedSession>>;

    fn drafts(&self, user: &UserId) -> Result<Vec<ListedSession>>;

    /// `since` is the mark of an earlier answer.
    fn changes(&self, user: &UserId, since: Option<&str>) -> Result<Changes>;

    /// A number that changes with any label, if the store has one.
    fn labels_version(&self, _user: &UserId) -> Option<i64> {
        None
    }

    /// Those of [`list`](Self::list) that are `among` these and whose ids are wanted. For one project,
    /// the cost does not follow the size of the others.
    fn placed(
        &self,
        user: &UserId,
        among: Among,
        is_wanted: fn(SessionId) -> bool,
    ) -> Result<Vec<PlacedSession>>;

    /// Of those of these sessions that are there, in any order.
    fn placements(&self, user: &UserId, ids: &[SessionId]) -> Result<Vec<(SessionId, Placement)>>;

    /// About how many bytes a session's messages take.
    fn size(&self, user: &UserId, id: SessionId) -> Result<u64>;

    /// The same for all of a user's, drafts included.
    fn total_size(&self, user: &UserId) -> Result<u64>;

    fn head(&self, user: &UserId, id: SessionId) -> Result<Head>;

    /// The head of each session, in order.
    fn heads(&self, user: &UserId, ids: &[SessionId]) -> Vec<Result<Head>> {
        ids.iter().map(|id| self.head(user, *id)).collect()
    }

    /// Adds all of the messages whose ids are new, or none.
    fn append(
        &self,
        user: &UserId,
        id: SessionId,
        messages: &[Message],
        at: Timestamp,
    ) -> Result<AppendReceipt>;

    fn read_stored(&self, user: &UserId, id: SessionId, span: &Span)
    -> Result<Page<StoredMessage>>;

    /// The index of the message with that id.
    fn position(&self, user: &UserId, id: SessionId, message_id: &str) -> Result<Option<u64>>;

    fn label(&self, user: &UserId, id: SessionId, label: Label) -> Result<()>;

    /// Overwrites messages, and changes the revision.
    fn overwrite(&self, user: &UserId, id: SessionId, entries: &[Entry]) -> Result<()>;

    /// The sessions that this one delegated. Some may have been deleted since.
    fn children(&self, user: &UserId, id: SessionId) -> Result<Vec<SessionId>>;

    /// Removes a session, if it has no more than `at_most` messages. Says whether it did.
    fn delete(&self, user: &UserId, id: SessionId, at_most: u64) -> Result<bool>;

    /// As [`delete`](Self::delete) for each id and bound, passing over those that are gone. Returns
    /// the sessions that were too long. They may share a sync, and leave more to [`scrub`](Self::scrub).
    fn delete_all(&self, user: &UserId, sessions: &[(SessionId, u64)]) -> Result<Vec<SessionId>>;

    /// The JSON of a session's last `bytes` or so, unparsed and by the quickest way. It may begin or
    /// end in the middle of a message.
    fn skim(&self, user: &UserId, id: SessionId, bytes: usize) -> Result<Vec<u8>> {
        let span = Span { newest_first: true, max_bytes: bytes, ..Span::ALL };
        let messages = self.read_stored(user, id, &span)?.messages;
        Ok(messages.into_iter().flat_map(|message| message.json).collect())
    }

    /// Removes from disk what is left of all that was overwritten or deleted, or says what still
    /// holds it. It waits for nobody.
    fn scrub(&self, user: &UserId) -> Result<Option<String>>;

    /// The files among a user's that may hold messages, but are not read as a session.
    fn strays(&self, _user: &UserId) -> Result<Vec<Stray>> {
        Ok(Vec::new())
    }

    /// What keeps erased text whatever we do.
    fn out_of_reach(&self) -> Option<&'static str> {
        None
    }

    /// Reads everything of a user's, changing nothing, and describes what is wrong.
    fn check(&self, user: &UserId) -> Result<Vec<Finding>>;

    /// Opens now what the first call would have to.
    fn warm_up(&self, _user: &UserId) {}

    // These concern the store as a whole, and reach no transcript.

    /// Describes what is wrong below the level of sessions.
    fn check_whole(&self) -> Result<Vec<Finding>> {
        Ok(Vec::new())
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

    /// The name and value of each record in a book, in any order.
    fn records(&self, book: Book) -> Result<Vec<(String, String)>>;

    fn record_names(&self, book: Book) -> Result<Vec<String>>;

    /// Those of [`records`](Self::records) that have these names.
    fn records_named(&self, book: Book, names: &[String]) -> Result<Vec<(String, String)>>;

    /// Adds or replaces a record, whose name must be fit for a file.
    fn put_record(&self, book: Book, name: &str, value: &str) -> Result<()>;

    /// As [`put_record`](Self::put_record), if the record still is `old`. Says whether it was.
    fn swap_record(&self, book: Book, name: &str, old: Option<&str>, new: &str) -> Result<bool>;

    fn remove_record(&self, book: Book, name: &str) -> Result<()>;

    // These follow from the rest, and no store need write its own.

    fn read(&self, user: &UserId, id: SessionId, span: &Span) -> Result<Page> {
        let Page { messages, count, revision } = self.read_stored(user, id, span)?;
        let messages =
            messages.into_iter().map(|stored| stored.parse(id)).collect::<Result<_>>()?;
        Ok(Page { messages, count, revision })
    }

    fn record(&self, book: Book, name: &str) -> Result<Option<String>> {
        Ok(self.records_named(book, &[name.to_owned()])?.pop().map(|(_, value)| value))
    }

    fn entry(&self, user: &UserId, id: SessionId, index: u64) -> Result<Option<Entry>> {
        let mut page = self.read(user, id, &Span::only(index))?;
        Ok(page.messages.pop())
    }

    /// The index of the message that an [`Entry::key`] names.
    fn index_of_key(&self, user: &UserId, id: SessionId, key: &str) -> Result<Option<u64>> {
        let by_id = self.position(user, id, key)?;
        Ok(by_id.or_else(|| Entry::index_in(key)))
    }

    /// Fails, or does not return, if an append would.
    fn ping(&self) -> Result<()> {
        self.token(&TokenHash(String::new()))?;
        Ok(())
    }
}
