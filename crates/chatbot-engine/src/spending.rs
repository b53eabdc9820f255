//! Tokens and money: what one reply took, and sums of that.

use crate::{
    context::tokens,
    error::Result,
    transcripts::{SessionKinds, Transcripts},
};
use chatbot_models::{Model, Price, Reply, ReplyEnding, web_search_price};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use session_core::{
    Message, SessionId, Usage, UsageDetails, noticing::ReadingCost, sum_of_costs,
    tools::ListReadingCosts,
};
use std::{
    collections::{BTreeMap, HashSet},
    fmt,
    ops::AddAssign,
};

/// What some calls to models took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spending {
    /// The tokens that were sent.
    pub prompt_tokens: u64,
    /// Those that the models wrote.
    pub completion_tokens: u64,
    /// How many of those sent were read from a provider's cache.
    #[serde(skip_serializing_if = "is_default")]
    pub cached_tokens: u64,
    /// How often providers searched the web.
    #[serde(skip_serializing_if = "is_default")]
    pub web_searches: u64,
    /// In US dollars, for the calls whose price is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// Some of the cost is from a list of prices, and not from a provider's bill.
    #[serde(skip_serializing_if = "is_default")]
    pub cost_is_estimate: bool,
    /// Some calls have a price, and others have none.
    #[serde(skip_serializing_if = "is_default")]
    pub cost_is_partial: bool,
    /// For some calls the provider counted no tokens, and we did.
    #[serde(skip_serializing_if = "is_default")]
    pub tokens_are_estimate: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Spending {
    pub(crate) fn of(usage: Option<Usage>, details: &UsageDetails) -> Self {
        let mut tokens = usage.unwrap_or_default();
        tokens += details.estimated_tokens.unwrap_or_default();
        let costs = [details.cost, details.estimated_cost];
        Self {
            prompt_tokens: tokens.prompt_tokens,
            completion_tokens: tokens.completion_tokens,
            cached_tokens: details.cached_tokens,
            web_searches: details.web_searches,
            cost: costs.into_iter().flatten().reduce(|sum, cost| sum + cost),
            cost_is_estimate: details.estimated_cost.is_some(),
            cost_is_partial: false,
            tokens_are_estimate: details.estimated_tokens.is_some(),
        }
    }

    /// What writing one stored message took.
    pub fn of_message(message: &Message) -> Self {
        Self::of(message.usage, &message.usage_details.as_deref().copied().unwrap_or_default())
    }

    fn of_reading(cost: &ReadingCost) -> Self {
        Self::of(cost.usage, &cost.details)
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// In words for the user.
impl fmt::Display for Spending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Spending { prompt_tokens, completion_tokens, cached_tokens, .. } = *self;
        let about = if self.tokens_are_estimate { "an estimated " } else { "" };
        let mut words = format!("{about}{prompt_tokens} tokens in, {completion_tokens} out");
        if cached_tokens > 0 {
            let percent = 100.0 * cached_tokens as f64 / prompt_tokens.max(cached_tokens) as f64;
            words += &format!(", {cached_tokens} cached ({percent:.0}%)");
        }

        match self.web_searches {
            0 => {}
            1 => words += ", 1 web search",
            count => words += &format!(", {count} web searches"),
        }

        if let Some(cost) = self.cost {
            let decimals = if cost < 0.0001 {
                6
            } else if cost < 1.0 {
                4
            } else {
                2
            };
            words += &format!(", ${cost:.decimals$}");
            if self.cost_is_estimate {
                words += " (an estimate)";
            }
            if self.cost_is_partial {
                words += " for the models whose price is known";
            }
        }
        formatter.write_str(&words)
    }
}

impl AddAssign for Spending {
    fn add_assign(&mut self, other: Self) {
        let is_mixed =
            !self.is_empty() && !other.is_empty() && self.cost.is_some() != other.cost.is_some();
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(other.completion_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.web_searches = self.web_searches.saturating_add(other.web_searches);
        self.cost = sum_of_costs(self.cost, other.cost);
        self.cost_is_estimate |= other.cost_is_estimate;
        self.cost_is_partial |= other.cost_is_partial || is_mixed;
        self.tokens_are_estimate |= other.tokens_are_estimate;
    }
}

/// What a reply took, with estimates where its provider said nothing. The price is that of today, so
/// the cost is stored with the reply.
pub(crate) fn details_of(reply: &Reply, model: &Model, estimated_prompt: usize) -> UsageDetails {
    let mut details = reply.usage_details;
    let counted = reply.usage.unwrap_or_default();
    let arguments = reply.tool_calls.iter().map(|call| tokens::of_text(&call.arguments));
    let written = (tokens::of_text(&reply.text) + arguments.sum::<usize>()) as u64;
    // A reply that broke off may have had only its prompt counted.
    let is_counted = reply.usage.is_some() && matches!(reply.ending, ReplyEnding::Finished);
    if !is_counted && written > counted.completion_tokens {
        let prompt_tokens = match reply.usage {
            Some(_) => 0,
            None => (estimated_prompt as f64 * model.token_ratio()) as u64,
        };
        let completion_tokens = written - counted.completion_tokens;
        details.estimated_tokens = Some(Usage { prompt_tokens, completion_tokens });
    }

    if !is_counted {
        details.web_searches = details.web_searches.max(reply.searches.len() as u64);
    }

    let mut usage = counted;
    usage += details.estimated_tokens.unwrap_or_default();
    if details.cost.is_none()
        && !is_default(&usage)
        && let Some(price) = model.facts().price
    {
        details.estimated_cost = sum_of_costs(Some(cost_of(usage, &details, price)), None);
    }
    details
}

fn cost_of(usage: Usage, details: &UsageDetails, price: Price) -> f64 {
    let read = details.cached_tokens as f64;
    let written = details.cache_write_tokens as f64;
    let others = (usage.prompt_tokens as f64 - read - written).max(0.0);

    let mut cost = others * price.input + usage.completion_tokens as f64 * price.output;
    cost += read * price.cached_input.unwrap_or(price.input);
    cost += written * price.cache_write.unwrap_or(price.input);
    cost / 1e6 + details.web_searches as f64 * web_search_price()
}

/// Adds to what a message is stored with. A summary may take several calls.
pub(crate) fn charge(message: &mut Message, usage: Option<Usage>, details: &UsageDetails) {
    if let Some(usage) = usage {
        *message.usage.get_or_insert_default() += usage;
    }
    if !is_default(details) {
        **message.usage_details.get_or_insert_default() += *details;
    }
}

/// What stored replies and summaries took.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SpendingByModel {
    /// All together.
    #[serde(flatten)]
    pub total: Spending,
    /// By each model's label.
    pub models: BTreeMap<String, Spending>,
    /// The part of all that went to reading chats for facts.
    #[serde(skip_serializing_if = "is_default")]
    pub noticing: Spending,
}

impl Transcripts {
    /// What the user's chats have taken from `since` on, with their delegates, summaries and readings. What a
    /// fork has copied counts once, and a deleted chat no longer counts.
    pub async fn spending(&self, since: Option<Timestamp>) -> Result<SpendingByModel> {
        let mut report = SpendingByModel::default();
        let mut counted = HashSet::new();
        for session in self.sessions(SessionKinds::All, usize::MAX).await? {
            if session.damage.is_some() || since.is_some_and(|since| session.updated_at < since) {
                continue;
            }
            for entry in self.read_from(session.session_id, 0).await? {
                let message = entry.message;
                let spending = Spending::of_message(&message);
                let time = message.time().unwrap_or(session.created_at);
                if spending.is_empty() || since.is_some_and(|since| time < since) {
                    continue;
                }
                if message.id.is_none() || counted.insert((message.id, time)) {
                    report.total += spending;
                    *report.models.entry(message.model.unwrap_or_default()).or_default() +=
                        spending;
                }
            }
        }

        let costs = self.ask(ListReadingCosts { session_id: None }).await?.costs;
        for cost in costs.into_iter().filter(|cost| since.is_none_or(|since| cost.at >= since)) {
            let spending = Spending::of_reading(&cost);
            report.total += spending;
            report.noticing += spending;
            *report.models.entry(cost.model).or_default() += spending;
        }
        Ok(report)
    }

    /// What a session took with its delegates and readings, and what its latest reply did.
    pub async fn spending_of(&self, id: SessionId) -> Result<(Spending, Spending)> {
        let mut total = Spending::default();
        let mut latest = Spending::default();
        let mut unread = vec![id];
        let mut known = HashSet::from([id]);
        while let Some(session) = unread.pop() {
            let entries = match self.read_from(session, 0).await {
                Err(_) if session != id => continue,
                entries => entries?,
            };
            for entry in entries {
                let spending = Spending::of_message(&entry.message);
                total += spending;
                if session == id && !spending.is_empty() {
                    latest = spending;
                }
                unread.extend(entry.message.delegate_session.filter(|child| known.insert(*child)));
            }
        }
        for cost in self.ask(ListReadingCosts { session_id: Some(id) }).await?.costs {
            total += Spending::of_reading(&cost);
        }
        Ok((total, latest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_has_its_own_price() {
        let price = r#"{"input": 2, "cachedInput": 0.2, "cacheWrite": 2.5, "output": 10}"#;
        let details = UsageDetails {
            cached_tokens: 600_000,
            cache_write_tokens: 200_000,
            ..UsageDetails::default()
        };
        let usage = Usage { prompt_tokens: 1_000_000, completion_tokens: 100_000 };
        assert_eq!(cost_of(usage, &details, serde_json::from_str(price).unwrap()), 2.02);
    }

    #[test]
    fn a_sum_says_when_only_part_of_it_has_a_price() {
        let unpriced = Spending { prompt_tokens: 1, ..Spending::default() };
        let mut sum = Spending::default();
        sum += Spending { cost: Some(0.1), ..unpriced };
        sum += Spending { cost: Some(0.2), ..unpriced };
        assert_eq!((sum.cost, sum.cost_is_partial), (Some(0.3), false));
        sum += unpriced;
        assert_eq!((sum.cost, sum.cost_is_partial), (Some(0.3), true));
    }
}
