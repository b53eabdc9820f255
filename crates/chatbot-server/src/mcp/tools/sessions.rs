//! The tools that list, label and copy sessions.

use crate::{
    error::Result,
    mcp::{arguments::size, tool::Caller},
};
use session_core::{
    filing::{Filing, SessionFilter, SessionList},
    tools::{
        BrowseSessions, DescribeCaller, FileSession, FindSessions, ForkSession, Identity,
        RenameSession, SetSessionAgent, SuggestTitle,
    },
    wire::SessionRef,
};
use session_store::{ChatQuery, Listing};

const DEFAULT_PAGE_SESSIONS: usize = 50;
const MOST_PAGE_SESSIONS: usize = 1_000;

pub(super) fn browse_sessions(caller: &Caller, call: BrowseSessions) -> Result<SessionList> {
    let sessions = caller.sessions.narrowed(None, call.asking_session)?;
    let filter = SessionFilter { tag: call.tag, source: call.source, project: call.project };
    let mut page = if call.last_own {
        SessionList {
            sessions: Vec::from_iter(sessions.last_own_chat(&filter)?),
            next_cursor: None,
        }
    } else {
        let limit = size(call.limit, DEFAULT_PAGE_SESSIONS, MOST_PAGE_SESSIONS);
        let listing = match (call.parts, call.delegated) {
            (true, _) => Listing::WithParts,
            (false, true) => Listing::WithDelegated,
            (false, false) => Listing::TopLevel,
        };

        sessions.browse(limit, call.cursor.as_deref(), listing, &filter)?
    };
    sessions.add_last_authors(&mut page.sessions)?;
    sessions.add_project_names(&mut page.sessions);
    Ok(page)
}

pub(super) fn find_sessions(caller: &Caller, call: FindSessions) -> Result<SessionList> {
    let query = ChatQuery {
        words: call.words.unwrap_or_default(),
        filter: SessionFilter { tag: call.tag, source: call.source, project: call.project },
        branches_of: call.branches_of,
    };
    let limit = size(call.limit, DEFAULT_PAGE_SESSIONS, MOST_PAGE_SESSIONS);
    let mut sessions =
        caller.sessions.find_chats(&query, size(call.offset, 0, usize::MAX), limit)?;
    caller.sessions.add_project_names(&mut sessions);
    Ok(SessionList { sessions, next_cursor: None })
}

pub(super) fn suggest_title(caller: &Caller, call: SuggestTitle) -> Result<SessionRef> {
    caller.sessions.suggest_title(&call)?;
    Ok(SessionRef { session_id: call.session_id })
}

pub(super) fn describe_caller(caller: &Caller, _: DescribeCaller) -> Result<Identity> {
    let name = caller.sessions.author().map(str::to_owned);
    Ok(Identity { name, user: caller.sessions.user().to_string() })
}

pub(super) fn file_session(caller: &Caller, call: FileSession) -> Result<Filing> {
    caller.sessions.file(&call)
}

pub(super) fn rename_session(caller: &Caller, call: RenameSession) -> Result<SessionRef> {
    caller.sessions.rename(call.session_id, call.title)?;
    Ok(SessionRef { session_id: call.session_id })
}

pub(super) fn set_session_agent(caller: &Caller, call: SetSessionAgent) -> Result<SessionRef> {
    caller.sessions.set_agent(call.session_id, call.agent)?;
    Ok(SessionRef { session_id: call.session_id })
}

pub(super) fn fork_session(caller: &Caller, call: ForkSession) -> Result<SessionRef> {
    Ok(SessionRef { session_id: caller.sessions.fork(call.session_id, call.count)? })
}
