//! A reply, gathered from its events.

use crate::{
    error::Error,
    event::{ModelEvent, StopReason},
};
use session_core::{Citation, ProviderFields, ToolCall, Usage, UsageDetails};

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
            ModelEvent::Reasoning(_) | ModelEvent::Progress { .. } | ModelEvent::Warning(_) => {}
        }
    }

    /// Keeps the text and drops the calls, since the model may not have meant to stop at those.
    pub(crate) fn unfinished(self, ending: ReplyEnding) -> Self {
        Self { tool_calls: Vec::new(), provider_fields: None, ending, ..self }
    }
}
