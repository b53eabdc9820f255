//! Where a session stands among the others: its tags, and the session that it was forked from.

use crate::{id::SessionId, wire::SessionInfo};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A session's tags and origin.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Filing {
    /// In the form that [`tag_named`] gives.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub tags: BTreeSet<String>,
    /// The session that it was forked from, which may be gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_from: Option<SessionId>,
    /// How many of that one's messages it began with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_at: Option<u64>,
}

/// A session as `browse_sessions` lists it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FiledSession {
    /// Its title, dates and length.
    #[serde(flatten)]
    pub info: SessionInfo,
    /// Its tags and origin.
    #[serde(flatten)]
    pub filing: Filing,
    /// On a shared server, the token that wrote its last message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_author: Option<String>,
}

impl FiledSession {
    /// One with no last author.
    pub fn new(info: SessionInfo, filing: Filing) -> Self {
        Self { info, filing, last_author: None }
    }
}

/// A [`SessionList`](crate::wire::SessionList) with all that `browse_sessions` gives.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FiledList {
    /// Last used first.
    pub sessions: Vec<FiledSession>,
    /// The `cursor` of the next page, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// The tag that someone means by `name`: letter case and a leading `#` do not count.
pub fn tag_named(name: &str) -> String {
    crate::text::one_line(name.trim().trim_start_matches('#'), name.len()).to_lowercase()
}
