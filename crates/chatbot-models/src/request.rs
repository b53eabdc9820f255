//! One request for a reply.

use crate::{call_budget::CallBudget, demands::Demands, prompt::Prompt};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::num::NonZeroU32;

/// A prompt, and how to answer it.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub prompt: &'a Prompt,
    pub sampling: &'a Sampling,
    /// The caller's estimate of the prompt's size, before any correction by
    /// [`Model::token_ratio`](crate::Model::token_ratio). An overflow teaches more with it.
    pub estimated_tokens: usize,
    pub retries: Retries,
    /// A JSON schema for the reply. Not every provider keeps to it, so check the reply.
    pub schema: Option<&'a Value>,
    /// The model may search the web, if [it can](crate::Model::can_search_web).
    pub web_search: bool,
    /// What each attempt is taken from.
    pub call_budget: Option<&'a CallBudget>,
    /// What a program asks for. Check it first with [`Model::unmet`](crate::Model::unmet).
    pub demands: Option<&'a Demands>,
}

impl<'a> Request<'a> {
    /// A request with no estimate, which waits for a busy provider.
    pub fn new(prompt: &'a Prompt, sampling: &'a Sampling) -> Self {
        Self {
            prompt,
            sampling,
            estimated_tokens: 0,
            retries: Retries::WhileBusy,
            schema: None,
            web_search: false,
            call_budget: None,
            demands: None,
        }
    }
}

/// What to do when a provider is busy or its connection drops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retries {
    /// Wait and try again, a few times.
    WhileBusy,
    /// The same, but within a few seconds, for a program that can do its own waiting.
    Briefly,
    /// Fail at once.
    Never,
}

/// How a reply is drawn. Each setting is sent only when it is set, because many models refuse them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Sampling {
    pub temperature: Option<f64>,
    pub max_tokens: Option<NonZeroU32>,
    /// For reasoning models, such as `low`, `medium` or `high`.
    pub reasoning_effort: Option<String>,
    /// Whether to ask for the model's reasoning. By default that is done when an effort is set.
    pub show_reasoning: Option<bool>,
}

impl Sampling {
    /// These settings, with those of `fallback` where they have none.
    #[must_use]
    pub fn or(&self, fallback: &Self) -> Self {
        let reasoning_effort = self.reasoning_effort.as_ref();
        Self {
            temperature: self.temperature.or(fallback.temperature),
            max_tokens: self.max_tokens.or(fallback.max_tokens),
            reasoning_effort: reasoning_effort.or(fallback.reasoning_effort.as_ref()).cloned(),
            show_reasoning: self.show_reasoning.or(fallback.show_reasoning),
        }
    }

    pub(crate) fn wants_reasoning_shown(&self) -> bool {
        let effort = self.reasoning_effort.as_deref();
        effort != Some("none") && self.show_reasoning.unwrap_or(effort.is_some())
    }
}
