//! Keys, codes and cookies. They are compared and kept only as hashes.

use crate::error::Error;
use chatbot_env::files;
use session_core::text::hex;
use sha2::{Digest, Sha256};
use std::path::Path;
use uuid::Uuid;

const KEY_FILE_BYTES: usize = 1_024;

/// Comparing two of these tells nothing about the secret by the time that it takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SecretHash([u8; 32]);

impl SecretHash {
    pub fn of(secret: &str) -> Self {
        Self(Sha256::digest(secret.trim()).into())
    }

    /// Enough to tell its holder from others.
    pub fn label(&self) -> String {
        hex(&self.0[..6])
    }
}

pub(crate) fn random_secret() -> String {
    Uuid::new_v4().simple().to_string()
}

/// The key that is kept in `home`. The first call makes it.
pub fn saved_key(home: &Path) -> Result<String, Error> {
    let path = home.join("state").join("serve-key");
    let failed = |cause| Error::Key(path.clone(), cause);
    let saved = files::read_text(&path, KEY_FILE_BYTES).map_err(failed)?.unwrap_or_default();
    if !saved.trim().is_empty() {
        return Ok(saved.trim().to_owned());
    }
    let key = format!("chatbot-{}", random_secret());
    files::replace(&path, key.as_bytes()).map_err(failed)?;
    Ok(key)
}
