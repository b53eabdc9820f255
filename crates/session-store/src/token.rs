//! Bearer tokens, of which a store keeps only the hash.

use jiff::Timestamp;
use session_core::{UserId, text};
use sha2::{Digest, Sha256};
use uuid::Uuid;

/// What a store knows of a bearer token.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Token {
    /// Unique in the store.
    pub name: UserId,
    /// Whose sessions it reaches.
    pub user: UserId,
    /// When it was made.
    pub created_at: Timestamp,
    pub(crate) hash: TokenHash,
}

/// Stands for a token's secret, which need then not be kept, not even in a cache.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TokenHash(pub(crate) String);

impl TokenHash {
    /// The hash of a secret that someone has presented.
    pub fn of(secret: &str) -> Self {
        // A secret is long and random, so a fast hash is enough.
        Self(text::hex(&Sha256::digest(secret)))
    }
}

pub(crate) fn new_secret() -> String {
    format!("cbt_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}
