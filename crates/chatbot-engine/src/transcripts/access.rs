//! What our token may do.

use super::connection::{TOKEN_REFUSED, Transcripts};
use crate::error::{ErrorKind, Result};
use session_core::{
    SessionId,
    tools::{AppendMessages, DeleteSession, DescribeCaller, Identity},
};

/// What a connection may do with its user's sessions. More compares as greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// The server refuses the token.
    None,
    /// It may read and search.
    Read,
    /// It may also add.
    Write,
    /// It may also erase.
    Erase,
}

impl Transcripts {
    /// The name of our token, and the user whose sessions it reaches.
    pub async fn identity(&self) -> Result<Identity> {
        self.ask(DescribeCaller {}).await
    }

    /// Asks the server, so a token that was revoked gives [`Access::None`].
    pub async fn access(&self) -> Result<Access> {
        match self.version(SessionId::MEMORIES).await {
            Err(error) if error.to_string() == TOKEN_REFUSED => return Ok(Access::None),
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            _ => {}
        }
        if self.offers::<DeleteSession>().await {
            Ok(Access::Erase)
        } else if self.offers::<AppendMessages>().await {
            Ok(Access::Write)
        } else {
            Ok(Access::Read)
        }
    }
}
