//! Names of sessions and users. Both are checked when made, so a store may build paths from them.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use std::{borrow::Cow, fmt, str::FromStr};
use uuid::Uuid;

/// In a schema, the `format` of the id of a session that should exist.
pub const SESSION_FORMAT: &str = "session";
/// The `format` of the id of one that need not.
pub const ANY_SESSION_FORMAT: &str = "uuid";

const USER_NAME_BYTES: usize = 64;
/// The first half of every draft's id.
const DRAFT_HALF: u64 = 0x6472_6166_7400_4000;
/// The last four bytes of the ids of a project's parts, which are UUIDs of version 8.
const PART_ENDINGS: [(SessionKind, &[u8; 4]); 5] = [
    (SessionKind::Project, b"proj"),
    (SessionKind::Memories, b"memo"),
    (SessionKind::File, b"file"),
    (SessionKind::Picture, b"pict"),
    (SessionKind::Facts, b"fact"),
];

/// The bit before those, which marks an end user's project.
const FLAG: u128 = 1 << 32;

/// What a session holds. Its id tells, so a store, a copy and an erasure treat all kinds alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionKind {
    Chat,
    /// The memories of one project, or those in none.
    Memories,
    /// A project's name and settings.
    Project,
    /// One of a project's standing files that has text.
    File,
    /// One that is an image.
    Picture,
    /// What was noticed in one chat, which is its parent.
    Facts,
}

/// Text that cannot name a session or a user.
#[derive(Debug, thiserror::Error)]
pub enum InvalidId {
    #[error("a session id is a UUID, such as 1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed")]
    Session,
    /// It is empty, too long, or has a control character.
    #[error("a user name has 1 to 64 bytes and no control characters")]
    User,
}

/// A session's id: a hyphenated UUID, read in either letter case and shown in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SessionId(Uuid);

impl SessionId {
    /// The session that holds the memories that are in no project. It is in no listing.
    pub const MEMORIES: Self = Self(Uuid::from_u128(0x6d656d6f_7269_4573_8000_000000000000));

    /// Its first eight digits, by which people and models name it.
    pub fn short(self) -> String {
        format!("{:08x}", self.0.as_fields().0)
    }

    pub fn random() -> Self {
        Self(Uuid::new_v4())
    }

    /// A new id for a draft: a session that is being filled, and is in no listing until it is whole.
    pub fn random_draft() -> Self {
        let (_, random_half) = Uuid::new_v4().as_u64_pair();
        Self(Uuid::from_u64_pair(DRAFT_HALF, random_half))
    }

    pub fn is_draft(self) -> bool {
        self.0.as_u64_pair().0 == DRAFT_HALF
    }

    pub fn kind(self) -> SessionKind {
        if self == Self::MEMORIES {
            return SessionKind::Memories;
        }
        let ends_so =
            |ending: &[u8; 4]| self.0.get_version_num() == 8 && self.0.as_bytes().ends_with(ending);
        let part = PART_ENDINGS.iter().find(|(_, ending)| ends_so(ending));
        part.map_or(SessionKind::Chat, |(kind, _)| *kind)
    }

    pub fn is_chat(self) -> bool {
        self.kind() == SessionKind::Chat
    }

    pub fn is_memories(self) -> bool {
        self.kind() == SessionKind::Memories
    }

    pub fn is_facts(self) -> bool {
        self.kind() == SessionKind::Facts
    }

    /// The session for the facts that are noticed in this chat.
    #[must_use]
    pub fn facts(self) -> Self {
        Self::derived_from(&format!("facts of {self}")).as_part(SessionKind::Facts)
    }

    pub fn is_file(self) -> bool {
        matches!(self.kind(), SessionKind::File | SessionKind::Picture)
    }

    /// The id of a project's part of that kind, which begins as this one does.
    #[must_use]
    pub fn as_part(self, kind: SessionKind) -> Self {
        let Some((_, ending)) = PART_ENDINGS.iter().find(|(own, _)| *own == kind) else {
            return self;
        };
        let mut bytes = self.0.into_bytes();
        bytes[12..].copy_from_slice(*ending);
        Self(uuid::Builder::from_custom_bytes(bytes).into_uuid())
    }

    /// The first half of this id, and the second of `other`.
    pub(crate) fn joined_with(self, other: Self) -> Self {
        Self(Uuid::from_u64_pair(self.stem(), other.0.as_u64_pair().1))
    }

    /// Its first half.
    pub fn stem(self) -> u64 {
        self.0.as_u64_pair().0
    }

    pub(crate) fn with_flag(self, is_set: bool) -> Self {
        Self(Uuid::from_u128(self.0.as_u128() & !FLAG | if is_set { FLAG } else { 0 }))
    }

    pub(crate) fn has_flag(self) -> bool {
        self.0.as_u128() & FLAG != 0
    }

    /// The same id for the same `origin`, so that a repeated import finds its earlier copy.
    pub fn derived_from(origin: &str) -> Self {
        let hash = Uuid::new_v5(&Uuid::NAMESPACE_URL, origin.as_bytes());
        // Marked as version 4, which is what programs written for the classic tools check for.
        Self(uuid::Builder::from_random_bytes(hash.into_bytes()).into_uuid())
    }
}

impl FromStr for SessionId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let id: uuid::fmt::Hyphenated = text.parse().map_err(|_| InvalidId::Session)?;
        Ok(Self(id.into_uuid()))
    }
}

impl TryFrom<String> for SessionId {
    type Error = InvalidId;

    fn try_from(text: String) -> Result<Self, InvalidId> {
        text.parse()
    }
}

impl From<SessionId> for String {
    fn from(id: SessionId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.hyphenated().fmt(f)
    }
}

impl JsonSchema for SessionId {
    fn schema_name() -> Cow<'static, str> {
        "SessionId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": SESSION_FORMAT})
    }
}

/// The schema of an argument that may name a session which does not exist.
#[derive(JsonSchema)]
#[schemars(with = "String", extend("format" = ANY_SESSION_FORMAT))]
pub(crate) struct AnySessionId;

/// Whose sessions. Where nobody is named, the user is `default`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct UserId(String);

impl UserId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for UserId {
    fn default() -> Self {
        Self("default".into())
    }
}

impl TryFrom<String> for UserId {
    type Error = InvalidId;

    fn try_from(name: String) -> Result<Self, InvalidId> {
        if name.is_empty() || name.len() > USER_NAME_BYTES || name.contains(char::is_control) {
            return Err(InvalidId::User);
        }
        Ok(Self(name))
    }
}

impl FromStr for UserId {
    type Err = InvalidId;

    fn from_str(name: &str) -> Result<Self, InvalidId> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for UserId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_hyphenated_uuid_names_a_session() {
        let upper = "1B9D6BCD-BBFD-4B2D-9B5D-AB8DFBBD4BED";
        assert_eq!(upper.parse::<SessionId>().unwrap().to_string(), upper.to_lowercase());
        for bad in ["", "../etc/passwd", "notes", "1b9d6bcdbbfd4b2d9b5dab8dfbbd4bed"] {
            assert!(bad.parse::<SessionId>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_user_name_is_short_and_printable() {
        let longest = "x".repeat(USER_NAME_BYTES);
        assert_eq!(longest.parse::<UserId>().unwrap().as_str(), longest);
        for bad in ["", "a\nb", &format!("{longest}x")] {
            assert!(bad.parse::<UserId>().is_err(), "{bad}");
        }
    }

    #[test]
    fn derived_ids_repeat_and_look_like_version_4() {
        let id = SessionId::derived_from("chatgpt:1");
        assert_eq!(id, SessionId::derived_from("chatgpt:1"));
        assert_ne!(id, SessionId::derived_from("chatgpt:2"));
        assert_eq!(id.0.get_version_num(), 4);
    }
}
