//! What recall is asked.

use jiff::ZonedDateTime;
use session_core::{SessionId, limits::RECALL_BYTES};

/// What to recall for.
#[derive(Clone, Debug)]
pub struct RecallRequest {
    /// The user's message. If it is empty, only the memories are recalled.
    pub query: String,
    /// The most bytes that the result may take as prose.
    pub max_bytes: usize,
    /// The most further bytes for the files, or parts of files, that the message names.
    pub named_bytes: usize,
    /// The user's time, from which "yesterday" is counted, and in whose zone dates are given.
    pub now: ZonedDateTime,
    /// The session that asks. Its last turns explain a follow-up, and its forks are not quoted.
    pub session: Option<SessionId>,
    /// The model sees that session's messages from this index on, so those are not quoted.
    pub in_view_from: u64,
    /// The index of a message of that session which the model sees only cut short. Its passages
    /// come first.
    pub cut_message: Option<u64>,
    /// Recall from that session and the standing files alone, and no memory.
    pub only_session: bool,
    /// The standing files that the model sees whole.
    pub files_in_view: Vec<SessionId>,
    /// The most quotations, apart from those that frame or update them.
    pub max_quotations: usize,
}

impl RecallRequest {
    /// A request on all that a handle reaches.
    pub fn at(query: impl Into<String>, now: ZonedDateTime) -> Self {
        Self {
            query: query.into(),
            max_bytes: RECALL_BYTES,
            named_bytes: 0,
            now,
            session: None,
            in_view_from: 0,
            cut_message: None,
            only_session: false,
            files_in_view: Vec::new(),
            max_quotations: usize::MAX,
        }
    }
}
