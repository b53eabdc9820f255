//! What is kept of a reply beside its text: what it cost, what it searched for, and what it cites.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The tokens that one or more model calls took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Usage {
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(other.completion_tokens);
    }
}

/// What a [`Usage`] has no field for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct UsageDetails {
    /// How many of the prompt's tokens were read from the provider's cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cached_tokens: u64,
    /// How many of them were written to it.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub web_searches: u64,
    /// In US dollars, as the provider billed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// In US dollars, from a list of prices, where the provider gave no cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_cost: Option<f64>,
    /// Our own count, where the provider gave none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_tokens: Option<Usage>,
}

impl std::ops::AddAssign for UsageDetails {
    fn add_assign(&mut self, other: Self) {
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.web_searches = self.web_searches.saturating_add(other.web_searches);
        self.cost = sum_of_costs(self.cost, other.cost);
        self.estimated_cost = sum_of_costs(self.estimated_cost, other.estimated_cost);
        if let Some(tokens) = other.estimated_tokens {
            *self.estimated_tokens.get_or_insert_default() += tokens;
        }
    }
}

/// Rounded, so that no sum shows the noise of binary fractions.
pub fn sum_of_costs(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    let sum = [one, other].into_iter().flatten().reduce(|sum, cost| sum + cost)?;
    Some((sum * 1e10).round() / 1e10)
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// A page that a reply draws on, as its provider names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Citation {
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

impl Citation {
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), title: None }
    }

    /// Whether it is safe as a link. An imported reply may cite anything.
    pub fn is_web_page(&self) -> bool {
        self.url.starts_with("https://") || self.url.starts_with("http://")
    }
}

/// One use of a provider's own web search.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebSearch {
    /// The words that were looked for, or the address that was opened. Not every provider tells.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub query: String,
    /// The pages that it found.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Citation>,
}

/// In words for the user.
impl std::fmt::Display for WebSearch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.query.as_str() {
            "" => write!(formatter, "Searched the web"),
            query => write!(formatter, "Searched the web for “{query}”"),
        }
    }
}
