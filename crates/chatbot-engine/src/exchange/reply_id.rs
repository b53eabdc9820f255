//! The name of one reply to a program. It says where that reply is stored, so no table is needed.

use session_core::SessionId;
use std::{fmt, str::FromStr};

/// All that the model wrote for one [`Exchange`](super::Exchange).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplyId {
    /// Its chat.
    pub session: SessionId,
    /// The `count` of its turn's [`Event::Began`](crate::Event::Began).
    pub start: u64,
}

impl fmt::Display for ReplyId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}_{}", self.session, self.start)
    }
}

impl FromStr for ReplyId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (session, start) = text.split_once('_').ok_or(())?;
        let session = session.parse().ok().filter(|id| SessionId::is_chat(*id)).ok_or(())?;
        Ok(Self { session, start: start.parse().map_err(drop)? })
    }
}
