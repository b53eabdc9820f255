//! Where one server's tokens are kept.

use crate::options::Options;
use chatbot_env::files;
use rmcp::transport::auth::{AuthError, CredentialStore, StoredCredentials};
use serde_json::json;
use session_core::SessionId;
use std::{fs, io, path::PathBuf};

const MAX_FILE_BYTES: usize = 1 << 20;

/// Named after the URL, so that a token never goes to a server that merely took over the name.
#[derive(Clone)]
pub(super) struct TokenFile {
    path: PathBuf,
}

impl TokenFile {
    /// `None` if there is no folder for tokens.
    pub fn for_url(options: &Options, url: &str) -> Option<Self> {
        let folder = options.token_folder.as_ref()?;
        let name = format!("{}.json", SessionId::derived_from(url));
        Some(Self { path: folder.join(name) })
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// The server's challenge at the login, which may be all that says where its metadata is.
    pub fn read_challenge(&self) -> io::Result<Option<String>> {
        files::read_text(&self.challenge_path(), MAX_FILE_BYTES)
    }

    pub fn save_challenge(&self, challenge: &str) -> io::Result<()> {
        files::replace(&self.challenge_path(), challenge.as_bytes())
    }

    fn challenge_path(&self) -> PathBuf {
        self.path.with_extension("challenge")
    }

    fn error(&self, cause: io::Error) -> AuthError {
        AuthError::InternalError(format!("{}: {cause}", self.path.display()))
    }
}

#[async_trait::async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        match files::read_text(&self.path, MAX_FILE_BYTES) {
            // A damaged file only means logging in again.
            Ok(Some(text)) => Ok(serde_json::from_str(&text).ok()),
            Ok(None) => Ok(None),
            Err(cause) => Err(self.error(cause)),
        }
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let text = json!(credentials).to_string();
        files::replace(&self.path, text.as_bytes()).map_err(|cause| self.error(cause))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        files::if_found(fs::remove_file(&self.path)).map_err(|cause| self.error(cause))?;
        Ok(())
    }
}
