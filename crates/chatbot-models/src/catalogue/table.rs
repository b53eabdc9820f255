//! `models.json`: the sizes, prices and shutdown dates that we know without asking.

use crate::providers::ModelFacts;
use serde::Deserialize;
use std::{collections::BTreeMap, sync::LazyLock};

pub(super) static TABLE: LazyLock<Table> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../models.json")).expect("a test reads models.json")
});

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'static")]
pub(super) struct Table {
    dollars_for_web_search: f64,
    /// Each with the start of its names. The first match counts.
    families: Vec<(&'static str, ModelFacts)>,
    /// By the host of their maker's API, and then by their whole names.
    makers: BTreeMap<&'static str, BTreeMap<&'static str, ModelFacts>>,
}

impl Table {
    pub fn family_of(&self, name: &str) -> ModelFacts {
        let family = self.families.iter().find(|(start, _)| name.starts_with(start));
        family.map(|(_, facts)| facts.clone()).unwrap_or_default()
    }

    /// The model's maker and its facts. A snapshot, such as `gpt-4o-2024-08-06`, has those of its model.
    pub fn model(&self, name: &str) -> Option<(&'static str, &ModelFacts)> {
        let without_date = name.split("-20").next().unwrap_or(name);
        self.makers.iter().find_map(|(host, models)| {
            Some((*host, models.get(name).or(models.get(without_date))?))
        })
    }
}

/// What OpenAI and Anthropic charge for one search, in US dollars.
pub fn web_search_price() -> f64 {
    TABLE.dollars_for_web_search
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_family_hides_a_later_one_and_each_model_has_a_price_and_a_real_date() {
        for (start, facts) in &TABLE.families {
            assert_eq!(&TABLE.family_of(start), facts, "{start}");
        }
        for (name, facts) in TABLE.makers.values().flatten() {
            assert!(facts.price.is_some_and(|price| price.output > price.input), "{name}");
            let mut dates = facts.shutdown_date.iter();
            assert!(dates.all(|date| date.parse::<jiff::civil::Date>().is_ok()), "{name}");
        }
    }
}
