//! Finds the session that a user means by an id, the start of one, or a title.

use super::{connection::Transcripts, sessions::SessionKinds};
use crate::error::{Error, ErrorKind, Result};
use session_core::{
    SessionId, text,
    wire::{self, SessionInfo},
};

const SESSIONS_SUGGESTED: usize = 10;

impl Transcripts {
    /// The one session that an id, the start of an id, or a part of a title names. If there is
    /// none or there are several, the error lists the candidates.
    pub async fn find(&self, name: &str) -> Result<SessionId> {
        let name = name.trim();
        if let Ok(id) = name.parse()
            && self.has_session(id).await?
        {
            return Ok(id);
        }
        choose(name, &self.sessions(SessionKinds::All, usize::MAX).await?)
    }

    /// As [`Self::find`], among the `sessions` that a model may see. The start of an id beats a title that
    /// holds the same text.
    pub(crate) fn find_for_model(name: &str, sessions: &[SessionInfo]) -> Result<SessionId> {
        let start = name.to_lowercase();
        let mut by_id = sessions.to_vec();
        by_id.retain(|session| session.session_id.to_string().starts_with(&start));
        choose(name, if by_id.is_empty() { sessions } else { &by_id })
    }

    async fn has_session(&self, id: SessionId) -> Result<bool> {
        let Err(error) = self.read_page(id, 0, Some(0)).await else {
            return Ok(true);
        };
        match error.kind() {
            ErrorKind::NotFound => Ok(false),
            ErrorKind::Unavailable => Err(error),
            // A damaged session is found; what is then done with it reports the damage.
            _ => Ok(true),
        }
    }
}

fn choose(name: &str, sessions: &[SessionInfo]) -> Result<SessionId> {
    let matches = matching(&name.to_lowercase(), sessions);
    if let [only] = matches.as_slice()
        && !name.is_empty()
    {
        return Ok(only.session_id);
    }
    if !matches.is_empty() {
        let count = matches.len();
        let list = as_list(matches.into_iter());
        let message = format!("\"{name}\" matches {count} sessions; choose one by its id:{list}");
        return Err(Error::new(ErrorKind::Invalid, message));
    }

    let not_found = wire::not_found(name);
    let message = if sessions.is_empty() {
        format!("{not_found} There are no sessions yet.")
    } else {
        let list = as_list(sessions.iter());
        format!("{not_found} No title matches either. The latest sessions are:{list}")
    };
    Err(Error::new(ErrorKind::NotFound, message))
}

/// The sessions with that start of an id or that very title, or else those whose title holds it.
fn matching<'a>(wanted: &str, sessions: &'a [SessionInfo]) -> Vec<&'a SessionInfo> {
    let mut exact = Vec::new();
    let mut partial = Vec::new();
    for session in sessions {
        // A delegate's title is its task, which may well repeat the user's own words.
        let is_chat = session.parent.is_none();
        let title = session.title.to_lowercase();
        if session.session_id.to_string().starts_with(wanted) || (is_chat && title == wanted) {
            exact.push(session);
        } else if is_chat && title.contains(wanted) {
            partial.push(session);
        }
    }
    if exact.is_empty() { partial } else { exact }
}

fn as_list<'a>(sessions: impl Iterator<Item = &'a SessionInfo>) -> String {
    let mut list = String::new();
    for session in sessions.take(SESSIONS_SUGGESTED) {
        list += &format!("\n  {}  {}", session.session_id, text::one_line(&session.title, 60));
    }
    list
}
