//! How a reply is drawn from a model.

use serde::Deserialize;

/// Sent only when set, because many models refuse them.
#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(rename_all = "camelCase", default)]
pub struct Sampling {
    /// How random replies are, usually from 0 to 2
    #[arg(long, value_name = "N", value_parser = temperature)]
    pub temperature: Option<f64>,
    /// The longest reply, in tokens
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<std::num::NonZeroU32>,
    /// For reasoning models, such as low, medium or high
    #[arg(long, value_name = "LEVEL")]
    pub reasoning_effort: Option<String>,
}

pub fn temperature(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0)
        .ok_or("a temperature is a number, 0 or more")
}

impl Sampling {
    pub fn or(&self, fallback: &Self) -> Self {
        Self {
            temperature: self.temperature.or(fallback.temperature),
            max_tokens: self.max_tokens.or(fallback.max_tokens),
            reasoning_effort: self
                .reasoning_effort
                .clone()
                .or_else(|| fallback.reasoning_effort.clone()),
        }
    }
}
