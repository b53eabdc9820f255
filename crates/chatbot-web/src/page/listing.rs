//! All chats, with forks beneath their originals.

use super::frame::{Page, day, framed, render, title_or_default};
use crate::{failure::Result, visitor::Visitor};
use askama::Template;
use axum::extract::Query;
use chatbot_engine::{Branch, SessionKinds, as_tree};
use serde::Deserialize;

const FIRST_LIMIT: usize = 200;

#[derive(Template)]
#[template(path = "sessions.html")]
struct SessionsPage {
    tag: String,
    branches: Vec<Branch>,
    /// The limit that shows more, if there may be more.
    next_limit: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Filter {
    #[serde(default)]
    tag: String,
    limit: Option<usize>,
}

pub(super) async fn all(visitor: Visitor, Query(filter): Query<Filter>) -> Result<Page> {
    let limit = filter.limit.unwrap_or(FIRST_LIMIT);
    let tag = Some(filter.tag.as_str()).filter(|tag| !tag.is_empty());
    let sessions = visitor.transcripts().filed(SessionKinds::Chats, tag, limit).await?;
    let next_limit = (sessions.len() == limit).then(|| limit.saturating_mul(4));
    let page = SessionsPage { tag: filter.tag, branches: as_tree(sessions), next_limit };
    framed(&visitor, "All chats", None, render(&page)?).await
}
