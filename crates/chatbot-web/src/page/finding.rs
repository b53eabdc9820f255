//! All chats, and searching their titles, tags and messages: as a screen, and in a dialog while one types.

use super::{
    details::MOST_PROJECTS,
    form::given,
    frame::{Frame, Page, render},
    words,
};
use crate::{failure::Result, visitor::Visitor};
use askama::Template;
use axum::extract::Query;
use chatbot_engine::{Branch, as_tree};
use serde::Deserialize;
use session_core::{
    Role, Source,
    filing::{FiledSession, SessionFilter},
    project::ListedProject,
    tools::{FindSessions, SearchMessages},
    wire::Hit,
};

const FIRST_CHATS: usize = 100;
const FIRST_HITS: usize = 50;
/// The server ranks no more of any one word.
const MOST_HITS: usize = 1_000;
const QUICK_CHATS: usize = 5;
const QUICK_HITS: usize = 8;

/// An empty field narrows nothing.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Search {
    q: String,
    tag: String,
    source: String,
    project: String,
    /// The last word may be unfinished.
    typing: bool,
    /// How many of each to show.
    chats: Option<usize>,
    hits: Option<usize>,
}

#[derive(Template)]
#[template(path = "finding.html")]
struct FindingPage {
    search: Search,
    projects: Vec<ListedProject>,
    found: Found,
    branches: Vec<Branch>,
    can_write: bool,
}

#[derive(Template)]
#[template(path = "quick_results.html")]
struct QuickResults {
    search: Search,
    found: Found,
}

struct Found {
    chats: Vec<FiledSession>,
    has_more_chats: bool,
    hits: Vec<Hit>,
    /// How many more there are.
    more_hits: usize,
}

pub(super) async fn screen(visitor: Visitor, Query(search): Query<Search>) -> Result<Page> {
    let frame = Frame::read(&visitor, None).await?;
    let usual_chats = if search.has_words() { QUICK_CHATS } else { FIRST_CHATS };
    let (chats, hits) = (search.chats.unwrap_or(usual_chats), search.hits.unwrap_or(FIRST_HITS));
    let mut found = search.run(&visitor, chats, hits.min(MOST_HITS)).await?;
    if found.hits.len() >= MOST_HITS {
        found.more_hits = 0;
    }

    let page = FindingPage {
        branches: as_tree(found.chats.clone()),
        projects: visitor.transcripts().latest_projects(MOST_PROJECTS).await?,
        search,
        found,
        can_write: visitor.can_write(),
    };
    frame.around(if page.search.has_words() { "Search" } else { "All chats" }, &page)
}

pub(super) async fn quick(visitor: Visitor, Query(search): Query<Search>) -> Result<Page> {
    let search = Search { typing: true, ..search };
    let chats = if search.has_words() { QUICK_CHATS } else { QUICK_HITS };
    render(&QuickResults { found: search.run(&visitor, chats, QUICK_HITS).await?, search })
}

impl Search {
    fn has_words(&self) -> bool {
        !self.q.trim().is_empty()
    }

    fn filter(&self) -> SessionFilter {
        SessionFilter {
            tag: given(&self.tag),
            source: given(&self.source),
            project: given(&self.project),
        }
    }

    fn is_narrowed(&self) -> bool {
        self.has_words() || self.filter() != SessionFilter::default()
    }

    /// A line for each, as the script marks them.
    fn words(&self) -> String {
        Vec::from_iter(self.q.split_whitespace()).join("\n")
    }

    async fn run(&self, visitor: &Visitor, most_chats: usize, most_hits: usize) -> Result<Found> {
        let by_title =
            FindSessions { words: Some(self.q.clone()), ..FindSessions::within(self.filter()) };
        let finding = async {
            Ok(visitor.transcripts().find_chats(by_title, most_chats.saturating_add(1)).await?)
        };
        let (mut chats, mut found) =
            tokio::try_join!(finding, self.hits(visitor, most_hits, self.typing))?;
        // Enter may come in the middle of a word, which must not lose what was being shown.
        if !self.typing && !found.0.iter().any(|hit| hit.snippet.contains('«')) {
            let completed = self.hits(visitor, most_hits, true).await?;
            found = if completed.0.is_empty() { found } else { completed };
        }
        let (hits, more_hits) = found;

        let has_more_chats = chats.len() > most_chats;
        chats.truncate(most_chats);
        Ok(Found { chats, has_more_chats, hits, more_hits })
    }

    /// Also says how many more there are.
    async fn hits(
        &self,
        visitor: &Visitor,
        most: usize,
        partial: bool,
    ) -> Result<(Vec<Hit>, usize)> {
        let (mut hits, mut more) = (Vec::new(), 0);
        let mut next = self.has_words().then_some(0);
        while let Some(offset) = next.filter(|_| hits.len() < most) {
            let search = SearchMessages {
                query: self.q.trim_start().to_owned(),
                limit: Some((most - hits.len()) as u64),
                offset: Some(offset),
                partial,
                ..SearchMessages::within(self.filter())
            };
            let page = visitor.transcripts().search_page(search).await?;
            hits.extend(page.hits);
            next = page.next_offset;
            more = next.map_or(0, |next| page.total.saturating_sub(next) as usize);
        }
        Ok((hits, more))
    }
}

impl FindingPage {
    fn further_chats(&self) -> usize {
        FIRST_CHATS.max(2 * self.found.chats.len())
    }

    fn further_hits(&self) -> usize {
        FIRST_HITS.max(2 * self.found.hits.len())
    }

    fn names_listed_project(&self) -> bool {
        self.projects.iter().any(|project| project.id.to_string() == self.search.project)
    }
}

fn address_of(hit: &Hit) -> String {
    words::address_of_words(&Source::new(hit.session_id, hit.index), &hit.sentence)
}

fn speaker_of(hit: &Hit) -> &str {
    match hit.role {
        _ if hit.sentence.end > hit.content.len() => "In a file",
        Role::User => hit.name.as_deref().unwrap_or("You"),
        Role::Assistant => "Reply",
        Role::System => "Note",
        Role::Tool => "A tool",
    }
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
