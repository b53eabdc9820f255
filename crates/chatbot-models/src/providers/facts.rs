//! What can be said of a model, whether by the user, by its provider or by our own table.

use serde::{Deserialize, Serialize};
use std::fmt;

/// The format in which a model is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
}

impl fmt::Display for Api {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Anthropic => "anthropic",
        })
    }
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Price {
    /// Of a prompt.
    pub input: f64,
    /// Of a reply, with its reasoning.
    pub output: f64,
    /// Of a prompt that is read from the cache, if that is not `input`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_input: Option<f64>,
    /// Of a prompt that is written to the cache, if that is not `input`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
}

/// What is known of a model. It is also an entry under a provider's `models` in `config.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ModelFacts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<usize>,
    /// Its longest reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<Api>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<bool>,
    /// Whether it reads a PDF as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pdfs: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<bool>,
    /// In Anthropic's format: whether it decides how long to think, or must be given a budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adaptive_thinking: Option<bool>,
    /// In Anthropic's format: whether a system message may follow a user's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub later_system: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// The day on which its provider withdraws it, as `YYYY-MM-DD`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shutdown_date: Option<String>,
}

impl ModelFacts {
    /// Most servers of Chat Completions take none, and a model sees a PDF's pages as images.
    pub fn takes_pdfs(&self) -> bool {
        let is_in_format = matches!(self.api, Some(Api::Responses | Api::Anthropic));
        self.pdfs.unwrap_or(is_in_format && self.images != Some(false))
    }

    /// These facts, with those of `fallback` where they have none.
    #[must_use]
    pub fn or(self, fallback: &Self) -> Self {
        Self {
            context_tokens: self.context_tokens.or(fallback.context_tokens),
            output_tokens: self.output_tokens.or(fallback.output_tokens),
            api: self.api.or(fallback.api),
            images: self.images.or(fallback.images),
            pdfs: self.pdfs.or(fallback.pdfs),
            tools: self.tools.or(fallback.tools),
            adaptive_thinking: self.adaptive_thinking.or(fallback.adaptive_thinking),
            later_system: self.later_system.or(fallback.later_system),
            price: self.price.or(fallback.price),
            shutdown_date: self.shutdown_date.or_else(|| fallback.shutdown_date.clone()),
        }
    }
}
