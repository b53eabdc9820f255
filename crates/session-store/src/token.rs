//! Bearer tokens, of which a store keeps only the hash.

use jiff::Timestamp;
use session_core::{UserId, text};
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
    pub(crate) const ALL: [Self; 3] = [Self::Owner, Self::Writer, Self::Reader];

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
        let (role, hash) = match stored_hash.split_once(':') {
            Some((role, hash)) => (TokenRole::named(role)?, hash),
            None => (TokenRole::Owner, stored_hash),
        };
        Some(Self { name, user, created_at, role, hash: TokenHash(hash.to_owned()) })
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

    /// A lesser role is stored as part of the hash. So a release that knows no roles does not find
    /// such a token, where it would otherwise take it for an owner's.
    pub(crate) fn stored_with(&self, role: TokenRole) -> String {
        match role {
            TokenRole::Owner => self.0.clone(),
            lesser => format!("{}:{}", lesser.name(), self.0),
        }
    }
}

pub(crate) fn new_secret() -> String {
    format!("cbt_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}
