//! A reply, gathered from its events.

use crate::{
    error::Error,
    event::{ModelEvent, StopReason},
    formats::joined_fields,
};
use session_core::{Citation, ProviderFields, ToolCall, Usage, UsageDetails, WebSearch};

/// The reason of a reply that the provider has [paused](StopReason::Paused).
pub(crate) const PAUSED: &str = "pause_turn";
/// So many of the pages that were found stand in for the citations of a reply that has none.
const MOST_UNCITED_SOURCES: usize = 10;

#[derive(Debug, Default)]
pub struct Reply {
    /// The text, or as much of it as came.
    pub text: String,
    /// The calls that the model made. A reply that did not finish has none.
    pub tool_calls: Vec<ToolCall>,
    /// What the provider wants back with this reply.
    pub provider_fields: Option<ProviderFields>,
    pub usage: Option<Usage>,
    /// The cached share of those, and their cost if the provider gave it.
    pub usage_details: UsageDetails,
    pub citations: Vec<Citation>,
    pub searches: Vec<WebSearch>,
    /// The provider's reason, if it cut the reply short.
    pub cut_reason: Option<String>,
    pub ending: ReplyEnding,
}

#[derive(Debug, Default)]
pub enum ReplyEnding {
    /// The provider sent all that it meant to.
    #[default]
    Finished,
    Cancelled,
    /// It failed, and any retries did too.
    Failed(Error),
}

impl Reply {
    pub(crate) fn record(&mut self, event: &ModelEvent) {
        match event {
            ModelEvent::Text(piece) => self.text.push_str(piece),
            ModelEvent::ToolCall(call) => self.tool_calls.push(call.clone()),
            ModelEvent::ProviderFields(fields) => self.provider_fields = Some(fields.clone()),
            ModelEvent::Usage(usage) => self.usage = Some(*usage),
            ModelEvent::UsageDetails(details) => self.usage_details = *details,
            ModelEvent::Citation(citation) => self.citations.push(citation.clone()),
            ModelEvent::Stopped(StopReason::Complete) => self.cut_reason = None,
            ModelEvent::Stopped(StopReason::Cut(reason)) => self.cut_reason = Some(reason.clone()),
            ModelEvent::Stopped(StopReason::Paused) => self.cut_reason = Some(PAUSED.to_owned()),
            ModelEvent::Searched(search) => self.searches.push(search.clone()),
            ModelEvent::Reasoning(_)
            | ModelEvent::LeftOut(_)
            | ModelEvent::Progress { .. }
            | ModelEvent::Warning(_) => {}
        }
    }

    /// Adds what came after a pause.
    pub(crate) fn append(&mut self, rest: Self) {
        self.provider_fields = joined_fields(self.provider_fields.as_ref(), &rest);
        self.text += &rest.text;
        self.tool_calls = rest.tool_calls;
        self.cut_reason = rest.cut_reason;
        self.searches.extend(rest.searches);
        self.cite(rest.citations, usize::MAX);
        if let Some(usage) = rest.usage {
            *self.usage.get_or_insert_default() += usage;
        }
        self.usage_details += rest.usage_details;
    }

    pub(crate) fn cite_sources_if_uncited(&mut self) {
        if self.citations.is_empty() {
            let found = self.searches.iter().flat_map(|search| search.sources.clone()).collect();
            self.cite(found, MOST_UNCITED_SOURCES);
        }
    }

    fn cite(&mut self, pages: Vec<Citation>, most: usize) {
        for page in pages {
            if self.citations.len() < most
                && self.citations.iter().all(|known| known.url != page.url)
            {
                self.citations.push(page);
            }
        }
    }

    /// Keeps the text and drops the calls, since the model may not have meant to stop at those.
    pub(crate) fn unfinished(self, ending: ReplyEnding) -> Self {
        Self { tool_calls: Vec::new(), provider_fields: None, ending, ..self }
    }
}
