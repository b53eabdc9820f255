//! A provider's list of models, in any of the shapes that providers give it.

use crate::{backend::ListedModel, catalogue::facts_in, lenient::text, providers::ModelFacts};
use serde_json::Value;
use std::collections::BTreeMap;

/// Each entry by its model's name.
#[derive(Default)]
pub(super) struct ModelList(BTreeMap<String, Value>);

impl ModelList {
    /// Says whether the page had any new model.
    pub fn add_page(&mut self, page: &Value) -> bool {
        let known = self.0.len();
        let entries = [&page["data"], &page["models"], page].into_iter().find_map(Value::as_array);
        for entry in entries.into_iter().flatten() {
            if let Some(name) = name_of(entry) {
                self.0.insert(name.to_owned(), entry.clone());
            }
        }
        self.0.len() > known
    }

    pub fn models(&self) -> Vec<ListedModel> {
        let listed = |(name, entry): (&String, _)| ListedModel {
            name: name.clone(),
            facts: facts_in(entry),
        };
        self.0.iter().map(listed).collect()
    }

    /// Who the first model is said to belong to, which tells some servers apart.
    pub fn owner(&self) -> &str {
        self.0.values().next().map_or("", |entry| text(&entry["owned_by"]))
    }

    /// A server with one model serves it under any name.
    pub fn facts_of(&self, model: &str) -> ModelFacts {
        match self.0.values().next() {
            Some(only) if self.0.len() == 1 => facts_in(only),
            _ => self.facts_of_named(model),
        }
    }

    pub fn facts_of_named(&self, model: &str) -> ModelFacts {
        let entry = self.0.get(model).or_else(|| self.0.get(&format!("{model}:latest")));
        entry.map(facts_in).unwrap_or_default()
    }
}

fn name_of(entry: &Value) -> Option<&str> {
    let names = [&entry["id"], &entry["key"], &entry["name"], entry];
    Some(names.into_iter().find_map(Value::as_str)?.trim_start_matches("models/"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_lone_model_has_any_name_unless_it_must_be_named() {
        let mut list = ModelList::default();
        list.add_page(&json!({"models": [{"name": "qwen3:latest", "context_length": 4096}]}));
        assert_eq!(list.facts_of("other").context_tokens, Some(4_096));
        assert_eq!(list.facts_of_named("qwen3").context_tokens, Some(4_096));
        assert_eq!(list.facts_of_named("other").context_tokens, None);
    }
}
