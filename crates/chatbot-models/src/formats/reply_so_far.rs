//! What the reader of any format keeps track of: how far a reply has come, and its limits.

use crate::{
    event::{EventSink, ModelEvent, StopReason},
    failure::Failure,
    http::Phase,
    lenient::text,
};
use serde_json::Value;
use session_core::{
    Citation, ToolCall, Usage, UsageDetails, WebSearch, limits::MIB, text::one_line,
};
use std::collections::HashSet;

/// A reply must fit in one stored message.
const REPLY_BYTES: usize = 2 * MIB;
const REPLY_CALLS: usize = 256;
/// For a reply's blocks or items of all kinds.
const REPLY_PARTS: usize = 4_096;
const MOST_CITATIONS: usize = 200;
/// Of one search.
const MOST_SOURCES: usize = 50;
const QUERY_CHARS: usize = 500;
const LONGEST_URL: usize = 2_048;
const TITLE_CHARS: usize = 200;

#[derive(Default)]
pub(super) struct ReplySoFar {
    pub text_bytes: usize,
    /// Of reasoning, calls and what goes back with them.
    pub other_bytes: usize,
    pub calls: usize,
    stop_reason: Option<StopReason>,
    cited: HashSet<String>,
    call_ids: HashSet<String>,
}

impl ReplySoFar {
    pub fn has_begun(&self) -> bool {
        self.text_bytes > 0 || self.calls > 0
    }

    pub fn bytes(&self) -> usize {
        self.text_bytes + self.other_bytes
    }

    pub fn phase(&self) -> Phase {
        if self.stop_reason.is_some() {
            Phase::Stopped
        } else if self.has_begun() {
            Phase::Writing
        } else {
            Phase::BeforeFirstWord
        }
    }

    pub fn add_text(&mut self, piece: &str, emit: &mut EventSink<'_>) {
        if !piece.is_empty() {
            self.text_bytes += piece.len();
            emit(ModelEvent::Text(piece.to_owned()));
        }
    }

    pub fn add_reasoning(&mut self, piece: &str, emit: &mut EventSink<'_>) {
        if !piece.is_empty() {
            self.other_bytes += piece.len();
            emit(ModelEvent::Reasoning(piece.to_owned()));
        }
    }

    pub fn cite(&mut self, source: &Value, emit: &mut EventSink<'_>) {
        if let Some(page) = page_in(source)
            && self.cited.len() < MOST_CITATIONS
            && self.cited.insert(page.url.clone())
        {
            emit(ModelEvent::Citation(page));
        }
    }

    /// Within a reply's text, a front end has no place for this.
    pub fn begin_search(&self, emit: &mut EventSink<'_>) {
        if self.text_bytes == 0 {
            emit(ModelEvent::Progress { doing: "Searching the web".to_owned(), percent: None });
        }
    }

    pub fn add_search(&mut self, query: &str, sources: &[Value], emit: &mut EventSink<'_>) {
        let sources = Vec::from_iter(sources.iter().filter_map(page_in).take(MOST_SOURCES));
        self.other_bytes += sources.iter().map(|page| page.url.len()).sum::<usize>();
        emit(ModelEvent::Searched(WebSearch { query: one_line(query, QUERY_CHARS), sources }));
    }

    /// Whether the reply ended as the provider meant it to, or is to go on.
    pub fn is_whole(&self) -> bool {
        matches!(self.stop_reason, Some(StopReason::Complete | StopReason::Paused))
    }

    pub fn stop(&mut self, reason: StopReason, emit: &mut EventSink<'_>) {
        self.stop_reason = Some(reason.clone());
        emit(ModelEvent::Stopped(reason));
    }

    /// Emits a call with an id of its own, and returns that id.
    pub fn finish_call(&mut self, mut call: ToolCall, emit: &mut EventSink<'_>) -> String {
        if call.id.is_empty() || !self.call_ids.insert(call.id.clone()) {
            let random = uuid::Uuid::new_v4().simple().to_string();
            call.id = format!("call_{}", &random[..12]);
        }
        // A tool with no parameters is often called with no arguments at all. But in a reply that was
        // cut, a call may just not have got to them.
        let is_cut = matches!(self.stop_reason, Some(StopReason::Cut(_)));
        if !is_cut && matches!(call.arguments.trim(), "" | "null") {
            call.arguments = "{}".to_owned();
        }

        let id = call.id.clone();
        emit(ModelEvent::ToolCall(call));
        id
    }

    pub fn check_limits(&self, parts: usize) -> Result<(), Failure> {
        let limit = if self.bytes() > REPLY_BYTES {
            "2 MiB".to_owned()
        } else if self.calls > REPLY_CALLS {
            format!("{REPLY_CALLS} tool calls")
        } else if parts > REPLY_PARTS {
            format!("{REPLY_PARTS} parts")
        } else {
            return Ok(());
        };
        Err(Failure::new(format!("the reply passed the limit of {limit}")))
    }
}

/// `source` is a URL, or has one and perhaps a title, or holds that as `url_citation`.
fn page_in(source: &Value) -> Option<Citation> {
    let source = source.get("url_citation").unwrap_or(source);
    let url = text(source.get("url").unwrap_or(source)).to_owned();
    let title = source["title"].as_str().map(|title| one_line(title, TITLE_CHARS));
    Some(Citation { url, title }).filter(|page| page.is_web_page() && page.url.len() <= LONGEST_URL)
}

pub(super) fn emit_usage(usage: Usage, details: UsageDetails, emit: &mut EventSink<'_>) {
    if usage != Usage::default() {
        emit(ModelEvent::Usage(usage));
        emit(ModelEvent::UsageDetails(details));
    }
}
