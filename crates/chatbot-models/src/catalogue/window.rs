//! The size of a window, and where that figure comes from.

use serde::{Deserialize, Serialize};
use session_core::Advice;
use std::fmt;

/// How much a model can take in one request, with its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// In the model's own tokens.
    pub tokens: usize,
    pub source: WindowSource,
}

/// Where the size of a window comes from. It displays as a phrase for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum WindowSource {
    /// A flag or the configuration set it.
    Chosen,
    /// The provider's list of models gave it.
    Reported,
    /// Ollama serves this much unless it is told otherwise.
    OllamaDefault,
    /// The built-in model is given this much unless more is chosen.
    BuiltInDefault,
    /// The model's name is of a family that we know.
    KnownModel,
    /// Nothing tells us, and the model is hosted.
    HostedDefault,
    /// Nothing tells us, and the server may cut a longer prompt without a word.
    CautiousDefault,
    /// The provider refused a larger request.
    Overflow,
    /// The user's plan allows no larger request.
    RateLimit,
}

impl WindowSource {
    /// What the user can do, if the window is only a guess.
    pub fn advice(self) -> Option<Advice> {
        (self == Self::CautiousDefault).then_some(Advice::SetWindow)
    }
}

impl fmt::Display for WindowSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Chosen => "as set",
            Self::Reported => "reported by the provider",
            Self::OllamaDefault => "Ollama's default",
            Self::BuiltInDefault => "the built-in model's default",
            Self::KnownModel => "known for this model",
            Self::CautiousDefault => "a cautious default",
            Self::HostedDefault => "assumed of a hosted model",
            Self::RateLimit => "the plan's tokens a minute",
            Self::Overflow => "learned from an overflow",
        })
    }
}
