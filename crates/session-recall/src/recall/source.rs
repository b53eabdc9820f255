//! Which of a user's sessions one turn recalls from.

use super::{request::RecallRequest, skim};
use crate::search::{Backlog, Covered, Eligible, Query, SemanticSearch, catch_up_with_files};
use session_core::SessionId;
use session_store::{Corpus, Result, unless_gone};

/// Indexing this many small sessions takes under a second.
const MOST_INDEXED_IN_A_TURN: usize = 3_000;

pub(super) struct Source<'a> {
    pub corpus: Corpus<'a>,
    pub covered: Covered,
    /// If it is not 0, the corpus is only a part of the user's.
    pub unindexed: u64,
}

impl<'a> Source<'a> {
    pub fn for_turn(
        whole: &Corpus<'a>,
        semantic: &SemanticSearch,
        query: &Query,
        request: &RecallRequest,
    ) -> Result<Self> {
        let covered = if request.only_session {
            catch_up_with_files(whole, request.session)?
        } else {
            let backlog = Backlog::find(whole)?;
            let unindexed = backlog.unknown_count();
            if unindexed > MOST_INDEXED_IN_A_TURN && semantic.may_put_off_indexing()? {
                let (corpus, covered) = skim::likely_part(whole, backlog.listed, query)?;
                return Ok(Self { corpus, covered, unindexed: unindexed as u64 });
            }
            backlog.index_all(whole, &|_| {})?
        };
        Ok(Self { corpus: whole.clone(), covered, unindexed: 0 })
    }
}

pub(super) fn chats_out_of_view<'a>(covered: &'a Covered, request: &RecallRequest) -> Eligible<'a> {
    let mut chats = Eligible::in_chats(covered);
    chats.leave_out(|session| request.files_in_view.contains(&session.id));
    if let Some(asking) = request.session.and_then(|id| covered.with_id(id)) {
        chats.leave_out_from(asking, request.in_view_from);
        chats.leave_out_branches_of(asking);
    }
    chats
}

/// A coding agent has had its subagents' reports.
pub(super) fn leave_out_subagents(
    corpus: &Corpus,
    asking: SessionId,
    chats: &mut Eligible,
) -> Result<()> {
    if unless_gone(corpus.head(asking))?.is_some_and(|head| head.filing.source.is_some()) {
        let subagents = corpus.children(asking)?;
        chats.leave_out(|session| subagents.contains(&session.id));
    }
    Ok(())
}
