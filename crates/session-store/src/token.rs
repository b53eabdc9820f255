//! Bearer tokens, of which a store keeps only the hash.

use jiff::Timestamp;
use session_core::{UserId, project::ProjectId, text};
use sha2::{Digest, Sha256};
use uuid::Uuid;

/// What a store knows of a bearer token.
#[derive(Clone, Debug)]
pub struct Token {
    /// Unique in the store.
    pub name: UserId,
    pub user: UserId,
    pub created_at: Timestamp,
    pub role: TokenRole,
    /// The only project that it reaches, if it does not reach all.
    pub project: Option<ProjectId>,
    pub(crate) hash: TokenHash,
}

/// What the holder of a token may do. Each role may do all that those before it may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TokenRole {
    /// Read and search.
    Reader,
    /// Also add.
    Writer,
    /// Also erase.
    #[default]
    Owner,
}

impl TokenRole {
    const ALL: [Self; 3] = [Self::Owner, Self::Writer, Self::Reader];

    /// `owner`, `writer` or `reader`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reader => "reader",
            Self::Writer => "writer",
            Self::Owner => "owner",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(name))
    }
}

impl Token {
    /// `None` for a role that this release does not know.
    pub(crate) fn from_stored(
        name: UserId,
        user: UserId,
        stored_hash: &str,
        created_at: Timestamp,
    ) -> Option<Self> {
        let (rights, hash) = stored_hash.split_once(':').unwrap_or(("owner", stored_hash));
        let (role, project) = match rights.split_once(' ') {
            Some((role, project)) => (role, Some(project.parse().ok()?)),
            None => (rights, None),
        };
        let role = TokenRole::named(role)?;
        Some(Self { name, user, created_at, role, project, hash: TokenHash(hash.to_owned()) })
    }

    /// A lesser role and a project are stored as part of the hash. So a release that knows neither
    /// does not find such a token, where it would otherwise let it do more.
    pub(crate) fn stored_hash(&self) -> String {
        let TokenHash(hash) = &self.hash;
        match (self.role, self.project) {
            (TokenRole::Owner, None) => hash.clone(),
            (role, None) => format!("{}:{hash}", role.name()),
            (role, Some(project)) => format!("{} {project}:{hash}", role.name()),
        }
    }

    pub fn hash(&self) -> &TokenHash {
        &self.hash
    }
}

/// Stands for a token's secret, which need then not be kept, not even in a cache.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TokenHash(pub(crate) String);

impl TokenHash {
    pub fn of(secret: &str) -> Self {
        // A secret is long and random, so a fast hash is enough.
        Self(text::hex(&Sha256::digest(secret)))
    }
}

pub(crate) fn new_secret() -> String {
    format!("cbt_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}
