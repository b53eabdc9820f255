//! All chats, with forks beneath their originals.

use super::{
    filter::Filter,
    frame::{Page, day, framed, render, title_or_default},
};
use crate::{failure::Result, visitor::Visitor};
use askama::Template;
use axum::extract::Query;
use chatbot_engine::{Branch, SessionKinds, as_tree};
use serde::Deserialize;

const FIRST_LIMIT: usize = 200;

#[derive(Template)]
#[template(path = "sessions.html")]
struct SessionsPage {
    filter: Filter,
    branches: Vec<Branch>,
    /// The limit that shows more, if there may be more.
    next_limit: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Length {
    limit: Option<usize>,
}

pub(super) async fn all(
    visitor: Visitor,
    Query(filter): Query<Filter>,
    Query(length): Query<Length>,
) -> Result<Page> {
    let limit = length.limit.unwrap_or(FIRST_LIMIT);
    let sessions =
        visitor.transcripts().filed(SessionKinds::Chats, &filter.for_sessions(), limit).await?;
    let next_limit = (sessions.len() == limit).then(|| limit.saturating_mul(4));
    let page = SessionsPage { filter, branches: as_tree(sessions), next_limit };
    framed(&visitor, "All chats", None, render(&page)?).await
}
