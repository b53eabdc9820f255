//! Searching all chats.

use super::{
    filter::Filter,
    frame::{Page, day_of, framed, render, title_or_default},
};
use crate::{failure::Result, visitor::Visitor};
use askama::Template;
use axum::extract::Query;
use serde::Deserialize;
use session_core::{tools::SearchMessages, wire::Hit};

const HITS: u64 = 50;

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage {
    query: String,
    filter: Filter,
    hits: Vec<Hit>,
}

#[derive(Deserialize)]
pub(super) struct Search {
    #[serde(default)]
    q: String,
}

pub(super) async fn search(
    visitor: Visitor,
    Query(search): Query<Search>,
    Query(filter): Query<Filter>,
) -> Result<Page> {
    let mut page = SearchPage { query: search.q.trim().to_owned(), filter, hits: Vec::new() };
    if !page.query.is_empty() {
        let search = SearchMessages {
            query: page.query.clone(),
            limit: Some(HITS),
            ..SearchMessages::within(page.filter.for_sessions())
        };
        page.hits = visitor.transcripts().search(search).await?;
    }
    framed(&visitor, "Search", None, render(&page)?).await
}

/// A snippet's pieces, each with whether it is a word that was found.
fn pieces(snippet: &str) -> Vec<(&str, bool)> {
    let mut pieces = Vec::new();
    let mut rest = snippet;
    while let Some((before, marked)) = rest.split_once('«')
        && let Some((word, after)) = marked.split_once('»')
    {
        pieces.extend([(before, false), (word, true)]);
        rest = after;
    }
    pieces.push((rest, false));
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_that_is_not_closed_stays_text() {
        assert_eq!(pieces("a «b» «c"), [("a ", false), ("b", true), (" «c", false)]);
    }
}
