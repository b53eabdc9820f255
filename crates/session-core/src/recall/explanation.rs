//! How a quotation came by its place.

use serde::{Deserialize, Serialize};
use std::fmt;

/// The parts of a passage's score. Ranks count from 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Explanation {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank_by_words: Option<usize>,
    /// The message's words that it holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub words: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank_by_meaning: Option<usize>,
    /// From 0 for a text that is unrelated to the message, to 1 for one that means the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closeness: Option<f64>,
    /// What else changed its score, each with its factor.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub factors: Vec<(String, f64)>,
}

/// In words for the user.
impl fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();

        if let Some(rank) = self.rank_by_words {
            let words = if self.words.is_empty() {
                "those around it".to_owned()
            } else {
                self.words.join(", ")
            };
            parts.push(format!("rank {rank} by words ({words})"));
        }
        if let Some(rank) = self.rank_by_meaning {
            let closeness = self
                .closeness
                .map_or("that of those around it".to_owned(), |own| format!("{own:.2}"));
            parts.push(format!("rank {rank} by meaning (closeness: {closeness})"));
        }
        parts.extend(
            self.factors.iter().map(|(cause, factor)| format!("× {factor:.2} for {cause}")),
        );
        formatter.write_str(&parts.join("; "))
    }
}
