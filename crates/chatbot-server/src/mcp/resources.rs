//! Transcripts as MCP resources.

use super::{arguments, tool};
use crate::error::Result;
use rmcp::model::{
    ListResourcesResult, ReadResourceResult, Resource, ResourceContents, ResourceTemplate,
};
use session_core::{filing::SessionFilter, wire::SessionInfo};
use session_store::{Listing, Sessions};

const URI_PREFIX: &str = "chatbot://sessions/";
const MEDIA_TYPE: &str = "application/json";
const PAGE_SESSIONS: usize = 100;

pub(super) fn template() -> ResourceTemplate {
    ResourceTemplate::new(format!("{URI_PREFIX}{{sessionId}}"), "transcript")
        .with_description("A session's conversation, as get_transcript gives it")
        .with_mime_type(MEDIA_TYPE)
}

pub(super) fn list(sessions: &Sessions, cursor: Option<&str>) -> Result<ListResourcesResult> {
    sessions.reconcile();
    let page =
        sessions.browse(PAGE_SESSIONS, cursor, Listing::TopLevel, &SessionFilter::default())?;
    let resources = page.sessions.into_iter().map(|session| describe(session.info)).collect();

    let mut result = ListResourcesResult::with_all_items(resources);
    result.next_cursor = page.next_cursor;
    Ok(result)
}

fn describe(session: SessionInfo) -> Resource {
    let id = session.session_id;
    let name = if session.title.is_empty() { id.to_string() } else { session.title };
    let description = format!("{} messages, last used {:.0}", session.count, session.updated_at);
    Resource::new(format!("{URI_PREFIX}{id}"), name)
        .with_description(description)
        .with_mime_type(MEDIA_TYPE)
}

pub(super) fn session_in(uri: &str) -> &str {
    uri.trim_start_matches(URI_PREFIX)
}

pub(super) fn read(sessions: &Sessions, uri: String) -> Result<ReadResourceResult> {
    sessions.reconcile();
    let id = arguments::session_id(session_in(&uri))?;
    sessions.admit(id)?;
    let text = tool::transcript_json(sessions, id)?;
    let contents = ResourceContents::text(text, uri).with_mime_type(MEDIA_TYPE);
    Ok(ReadResourceResult::new(vec![contents]))
}
