//! What a program asks for beside its prompt. What would change the meaning of the answer is a demand,
//! and it is an error if the model cannot meet it. The rest are wishes, which are left out and named.

use crate::{learned_limits::LearnedLimit, quirk::Quirk};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default)]
pub struct Demands {
    /// `tool_choice` and `response_format`, as Chat Completions has them. Each other format writes them in
    /// its own way.
    pub parameters: Map<String, Value>,
    /// Fields such as `top_p`, in the same form. `detail` is that of the images. `reasoning_effort` must be
    /// in the [`Sampling`](crate::Sampling) too. `stop` is a list, and is kept to whatever the model does.
    pub wishes: Map<String, Value>,
    /// The parts of the request that may not be given up.
    pub features: Vec<Feature>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Tools,
    Images,
    Pdfs,
    WebSearch,
}

impl Feature {
    fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Images => "image_url",
            Self::Pdfs => "file",
            Self::WebSearch => "web_search",
        }
    }

    pub(crate) fn lack(self) -> Quirk {
        match self {
            Self::Tools => Quirk::NoTools,
            Self::Images => Quirk::NoImages,
            Self::Pdfs => Quirk::NoPdfs,
            Self::WebSearch => Quirk::NoWebSearch,
        }
    }
}

impl Demands {
    pub const EFFORT: &'static str = "reasoning_effort";
    pub const STOP: &'static str = "stop";

    /// The name of the first that a model with these abilities cannot meet.
    pub(crate) fn first_unmet(
        &self,
        has_feature: impl Fn(Feature) -> bool,
        has_parameter: impl Fn(&str, &Value) -> bool,
    ) -> Option<String> {
        if let Some(feature) = self.features.iter().find(|feature| !has_feature(**feature)) {
            return Some(feature.name().to_owned());
        }
        let mut parameters = self.parameters.iter();
        let unmet =
            parameters.find(|(name, value)| !has_parameter(name, value) && !is_default(value));
        unmet.map(|(name, _)| name.clone())
    }

    pub(crate) fn are_broken_by(&self, limit: &LearnedLimit) -> bool {
        self.features.iter().any(|feature| match limit {
            LearnedLimit::Quirk(quirk) => *quirk == feature.lack(),
            LearnedLimit::Tool { .. } => *feature == Feature::Tools,
            LearnedLimit::Image { .. } => *feature == Feature::Images,
            _ => false,
        })
    }

    /// The texts at which the reply ends.
    pub(crate) fn stops(&self) -> Vec<&str> {
        let listed = self.wishes.get(Self::STOP).and_then(Value::as_array).into_iter().flatten();
        listed.filter_map(Value::as_str).filter(|stop| !stop.is_empty()).collect()
    }
}

/// Many programs spell out the defaults.
fn is_default(value: &Value) -> bool {
    value == "auto" || value["type"] == "text"
}
