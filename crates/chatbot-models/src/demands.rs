//! What a program asks for outright. Where a model cannot give it, that is an error, and it is never
//! left out as it is for a person who reads the warning.

use crate::{learned_limits::LearnedLimit, quirk::Quirk};
use serde_json::{Map, Value};

/// What must reach the model as it was given.
#[derive(Clone, Debug, Default)]
pub struct Demands {
    /// Further fields of the request as Chat Completions has them, such as `top_p` or `tool_choice`.
    /// Each other format writes those that it has in its own way.
    pub parameters: Map<String, Value>,
    /// The parts of the request that may not be given up.
    pub features: Vec<Feature>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Temperature,
    ReasoningEffort,
    Tools,
    Images,
}

impl Feature {
    fn name(self) -> &'static str {
        match self {
            Self::Temperature => "temperature",
            Self::ReasoningEffort => "reasoning_effort",
            Self::Tools => "tools",
            Self::Images => "image_url",
        }
    }

    pub(crate) fn lack(self) -> Quirk {
        match self {
            Self::Temperature => Quirk::NoTemperature,
            Self::ReasoningEffort => Quirk::NoReasoningEffort,
            Self::Tools => Quirk::NoTools,
            Self::Images => Quirk::NoImages,
        }
    }
}

impl Demands {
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
        let unmet = parameters
            .find(|(name, value)| !has_parameter(name, value) && !changes_nothing(name, value));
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
}

/// Many programs spell out the defaults, or label their requests.
fn changes_nothing(name: &str, value: &Value) -> bool {
    match name {
        "user" | "safety_identifier" | "prompt_cache_key" => true,
        "top_p" => value.as_f64() == Some(1.0),
        "presence_penalty" | "frequency_penalty" => value.as_f64() == Some(0.0),
        "stop" => value.as_array().is_some_and(Vec::is_empty),
        "logit_bias" => value.as_object().is_some_and(Map::is_empty),
        "service_tier" | "tool_choice" => value == "auto",
        "parallel_tool_calls" => value == true,
        "response_format" => value["type"] == "text",
        _ => false,
    }
}
