//! What a sync keeps in memory of each archived message. There may be millions.

use serde::{Deserialize, Serialize};
use session_core::{Message, Role, SessionId};
use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    num::NonZeroU64,
};

pub(super) const LINE_ID_OPENING: &str = "line:";
const LOG_PLACE: &str = "logPlace";

/// Where a message stands in a Codex thread, which may go on in further files. A revert and a fork
/// name their place by it.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(from = "[u64; 2]", into = "[u64; 2]")]
pub(super) struct LogPlace {
    /// The ordinal with which its file begins.
    pub file_start: u64,
    pub ordinal: u64,
}

impl LogPlace {
    pub fn of(message: &Message) -> Option<Self> {
        Self::deserialize(message.extra.get(LOG_PLACE)?).ok()
    }

    pub fn note_in(self, message: &mut Message) {
        message.extra.insert(LOG_PLACE.to_owned(), serde_json::json!(self));
    }
}

impl From<[u64; 2]> for LogPlace {
    fn from([file_start, ordinal]: [u64; 2]) -> Self {
        Self { file_start, ordinal }
    }
}

impl From<LogPlace> for [u64; 2] {
    fn from(place: LogPlace) -> Self {
        [place.file_start, place.ordinal]
    }
}

/// Stands for an id or a text, in less memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Digest(NonZeroU64);

impl Digest {
    pub fn of(text: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        Self(NonZeroU64::MIN | hasher.finish())
    }
}

/// A message in the archive.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub id: Digest,
    pub role: Role,
    /// `None` if it was erased.
    pub text: Option<Digest>,
    pub is_retracted: bool,
    /// It was retracted by a sync, and not by the user here.
    pub is_rewound: bool,
    pub has_place: bool,
    /// Its log gave it no id. What was said here, in our own chat, has one.
    pub is_known_by_line: bool,
    /// How many of its session's messages there are up to and including it.
    pub count_up_to_it: u64,
}

impl Stored {
    pub fn of(message: &Message, count_up_to_it: u64) -> Self {
        let id = Digest::of(message.id.as_deref().unwrap_or_default());
        let is_known_by_line =
            message.id.as_deref().is_some_and(|id| id.starts_with(LINE_ID_OPENING));
        let text = (!message.forgotten).then(|| Digest::of(&message.content));
        Self {
            id,
            role: message.role,
            text,
            is_retracted: false,
            is_rewound: false,
            has_place: message.extra.contains_key(LOG_PLACE),
            is_known_by_line,
            count_up_to_it,
        }
    }

    pub fn may_say(&self, text: &str) -> bool {
        may_be(self.text, text)
    }
}

/// Where a message is archived.
#[derive(Clone, Copy)]
pub(super) struct Holder {
    pub session: SessionId,
    pub count_up_to_it: u64,
    text: Option<Digest>,
}

impl Holder {
    pub fn may_say(&self, text: &str) -> bool {
        may_be(self.text, text)
    }
}

/// What was erased may have been any text.
fn may_be(stored: Option<Digest>, text: &str) -> bool {
    stored.is_none_or(|own| own == Digest::of(text))
}

/// The holder of each message.
#[derive(Default)]
pub(super) struct Holders {
    by_id: HashMap<Digest, PackedHolder>,
    sessions: Vec<SessionId>,
}

/// A [`Holder`] in half of the memory.
struct PackedHolder {
    /// A place in `sessions`.
    session: u32,
    count_up_to_it: u32,
    text: Option<Digest>,
}

impl Holders {
    pub fn add(&mut self, session: SessionId, message: &Stored) {
        if self.sessions.last() != Some(&session) {
            self.sessions.push(session);
        }
        let holder = PackedHolder {
            session: self.sessions.len() as u32 - 1,
            count_up_to_it: message.count_up_to_it as u32,
            text: message.text,
        };
        self.by_id.insert(message.id, holder);
    }

    pub fn find(&self, message_id: &str) -> Option<Holder> {
        let packed = self.by_id.get(&Digest::of(message_id))?;
        Some(Holder {
            session: self.sessions[packed.session as usize],
            count_up_to_it: packed.count_up_to_it.into(),
            text: packed.text,
        })
    }
}
