//! What a model's cosines mean. One model gives unrelated texts 0.05 and another 0.75, so each is
//! measured on the same few.

use crate::Embedder;
use serde::{Deserialize, Serialize};
use session_store::{
    Result,
    index::{Key, Similar},
};

const UNRELATED: [&str; 20] = [
    "How do I reset the router?",
    "My sister is getting married in June.",
    "Explain how glaciers form.",
    "The invoice was paid twice by mistake.",
    "Write a limerick about a giraffe.",
    "I sprained my ankle playing squash.",
    "What is the past tense of this Latin verb?",
    "We should repaint the hallway before winter.",
    "Why does this query use no index?",
    "Recommend a detective novel.",
    "The soup needs more salt and a little lemon.",
    "When does the last train to the airport leave?",
    "Who won the election of 1912?",
    "Our choir rehearses on Thursdays.",
    "Convert 40 miles into kilometres.",
    "The tomatoes have yellow leaves again.",
    "Draft a letter of resignation.",
    "Is it safe to look at an eclipse?",
    "I lost my passport last week.",
    "Which lens suits portraits?",
];
/// From this mean on, a model tells none of them apart, and so has not been measured.
const ALL_ALIKE: f64 = 0.98;
/// What is then assumed: the figure of the default model.
const USUAL_DEVIATION: f64 = 0.07;
/// A text is related if it is this many standard deviations closer than unrelated ones are.
const FLOOR_DEVIATIONS: f64 = 1.5;
/// However badly a model does on those, a text this close is related.
const HIGHEST_FLOOR: f64 = 0.5;

/// The cosines of unrelated texts.
#[derive(Serialize, Deserialize)]
pub(super) struct Calibration {
    /// The model's label.
    pub model: String,
    mean: f64,
    deviation: f64,
}

/// A passage that is related in meaning to a query.
#[derive(Clone, Copy)]
pub(crate) struct Close {
    pub key: Key,
    /// From 0 for a text that is just related, to 1 for one that means the same.
    pub closeness: f64,
}

impl Calibration {
    pub fn measure(model: &str, embedder: &dyn Embedder) -> Result<Self> {
        let vectors = embedder.embed(&UNRELATED)?;
        let mut cosines = Vec::new();
        for (place, one) in vectors.iter().enumerate() {
            let cosine_with = |other: &Vec<f32>| {
                one.iter().zip(other).map(|(a, b)| f64::from(a * b)).sum::<f64>()
            };
            cosines.extend(vectors[..place].iter().map(cosine_with));
        }

        let count = cosines.len().max(1) as f64;
        let mean = cosines.iter().sum::<f64>() / count;
        let deviation =
            (cosines.iter().map(|cosine| (cosine - mean).powi(2)).sum::<f64>() / count).sqrt();
        let (mean, deviation) =
            if mean < ALL_ALIKE { (mean, deviation) } else { (0.0, USUAL_DEVIATION) };
        Ok(Self { model: model.to_owned(), mean, deviation })
    }

    /// Those of `similar` that stand out from unrelated texts.
    pub fn related(&self, similar: Vec<Similar>) -> Vec<Close> {
        let floor =
            self.mean + (FLOOR_DEVIATIONS * self.deviation).min(HIGHEST_FLOOR * (1.0 - self.mean));
        let above = similar.into_iter().filter(|found| found.cosine > floor);

        above
            .map(|found| Close {
                key: found.key,
                closeness: (found.cosine - floor) / (1.0 - floor),
            })
            .collect()
    }
}
