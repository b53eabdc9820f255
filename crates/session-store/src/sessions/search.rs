//! Searching a user's sessions, and keeping their index.

use super::handle::Sessions;
use crate::{
    error::Result,
    progress::Progress,
    search::{self, Corpus, IndexReport, SearchFilter},
};
use session_core::wire::Hit;

impl Sessions {
    /// Up to `limit` messages that match some words or a question, best first. There is no search
    /// syntax. Whatever was added since the last search is indexed first.
    pub fn search(&self, text: &str, filter: &SearchFilter, limit: usize) -> Result<Vec<Hit>> {
        search::search(&self.corpus(), &self.shared.semantic, text, filter, limit)
    }

    /// Indexes the words of what is new, so that the next search need not. It is worth calling
    /// after a large import. Returns what the index then covers.
    pub fn update_index(&self, report: &dyn Fn(Progress)) -> Result<IndexReport> {
        search::update_index(&self.corpus(), report)
    }

    pub(crate) fn rebuild_index(&self, report: &dyn Fn(Progress)) -> Result<IndexReport> {
        let corpus = self.corpus();
        corpus.index.clear()?;
        let indexed = search::update_index(&corpus, report)?;

        let mut done = 0;
        self.shared.semantic.embed_new(&corpus, None, &mut |count| {
            done += count;
            report(Progress::new("Embedding", done, indexed.messages));
        })?;
        Ok(indexed)
    }

    fn corpus(&self) -> Corpus<'_> {
        Corpus::new(&self.shared.backend, &self.user)
    }
}
