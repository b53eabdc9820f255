//! What a provider says of a model, in any of the shapes that providers give it.

use crate::{
    lenient::items,
    providers::{ModelFacts, Price},
};
use serde_json::Value;

const SMALLEST_SIZE: usize = 128;
/// Where providers put a model's window. The first that is there counts.
const WINDOW_POINTERS: [&str; 8] = [
    "/meta/n_ctx",
    "/loaded_instances/0/config/context_length",
    "/loaded_context_length",
    "/context_length",
    "/context_window",
    "/max_model_len",
    "/max_context_length",
    "/max_input_tokens",
];
const OUTPUT_POINTERS: [&str; 3] =
    ["/max_tokens", "/max_completion_tokens", "/top_provider/max_completion_tokens"];
const IMAGE_POINTERS: [&str; 2] = ["/capabilities/image_input/supported", "/capabilities/vision"];
const DATE_CHARS: usize = "2027-01-14".len();

#[derive(Clone, Debug, Default)]
pub(crate) struct Report {
    pub facts: ModelFacts,
    /// The server loads models when they are used, and only then knows their window.
    pub loads_on_demand: bool,
}

impl Report {
    /// Whether asking again could tell no more.
    pub fn is_final(&self) -> bool {
        !self.loads_on_demand || self.facts.context_tokens.is_some()
    }
}

/// From Ollama's `/api/show`, which names the window after the model's architecture.
pub(crate) fn shown_window(shown: &Value) -> Option<usize> {
    let mut details = shown["model_info"].as_object()?.iter();
    let (_, tokens) = details.find(|(name, _)| name.ends_with(".context_length"))?;
    size_at(tokens, &[""])
}

/// `entry` is one of a list of models.
pub(crate) fn facts_in(entry: &Value) -> ModelFacts {
    let mut facts = ModelFacts::default();
    // Until then LM Studio names only the most that the model could be given.
    let is_unloaded = entry["state"] == "not-loaded"
        || entry["loaded_instances"].as_array().is_some_and(Vec::is_empty);
    if !is_unloaded {
        facts.context_tokens = size_at(entry, &WINDOW_POINTERS);
    }
    facts.output_tokens = size_at(entry, &OUTPUT_POINTERS);

    facts.images = IMAGE_POINTERS.iter().find_map(|pointer| entry.pointer(pointer)?.as_bool());
    facts.images = facts.images.or(lists(&entry["architecture"]["input_modalities"], "image"));
    facts.pdfs = entry.pointer("/capabilities/pdf_input/supported").and_then(Value::as_bool);
    facts.pdfs = facts.pdfs.or(lists(&entry["architecture"]["input_modalities"], "file"));
    facts.tools = entry["capabilities"]["function_calling"].as_bool();
    facts.tools = facts.tools.or(lists(&entry["supported_parameters"], "tools"));
    let adaptive = entry.pointer("/capabilities/thinking/types/adaptive/supported");
    facts.adaptive_thinking = adaptive.and_then(Value::as_bool);

    facts.price = price_in(&entry["pricing"]);
    let shutdown = entry["shutdown_date"].as_str().or(entry["retires_at"].as_str());
    facts.shutdown_date = shutdown.map(|time| time.chars().take(DATE_CHARS).collect());
    facts
}

fn size_at(entry: &Value, pointers: &[&str]) -> Option<usize> {
    let size = pointers.iter().find_map(|pointer| entry.pointer(pointer)?.as_u64())?;
    let size = usize::try_from(size).ok()?;
    (size >= SMALLEST_SIZE).then_some(size)
}

/// `None` if there is no list.
fn lists(list: &Value, word: &str) -> Option<bool> {
    let words = items(list);
    (!words.is_empty()).then(|| words.iter().any(|listed| listed == word))
}

/// OpenRouter gives dollars for one token, as text.
fn price_in(pricing: &Value) -> Option<Price> {
    let for_a_million = |name: &str| {
        let dollars: f64 = pricing[name].as_str()?.parse().ok()?;
        (0.0..1.0).contains(&dollars).then_some((dollars * 1e12).round() / 1e6)
    };
    let price = Price {
        input: for_a_million("prompt")?,
        output: for_a_million("completion")?,
        cached_input: for_a_million("input_cache_read"),
        cache_write: for_a_million("input_cache_write"),
    };
    Some(price)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn openrouters_and_anthropics_entries_are_read() {
        let openrouter = json!({
            "context_length": 9000,
            "top_provider": {"max_completion_tokens": 800},
            "architecture": {"input_modalities": ["text"]},
            "supported_parameters": ["tools"],
            "pricing": {"prompt": "0.0000001", "completion": "0.000002"},
        });
        let expected = json!({"contextTokens": 9000, "outputTokens": 800, "images": false,
            "pdfs": false,
            "tools": true, "price": {"input": 0.1, "output": 2.0}});
        assert_eq!(json!(facts_in(&openrouter)), expected);

        let thinking = json!({"types": {"adaptive": {"supported": false}}});
        let anthropic = json!({
            "max_input_tokens": 9000,
            "max_tokens": 800,
            "retires_at": "2027-01-22T00:00:00Z",
            "capabilities": {"image_input": {"supported": true}, "thinking": thinking},
        });
        let expected = json!({"contextTokens": 9000, "outputTokens": 800, "images": true,
            "adaptiveThinking": false, "shutdownDate": "2027-01-22"});
        assert_eq!(json!(facts_in(&anthropic)), expected);
    }

    #[test]
    fn a_model_that_is_not_loaded_has_no_window_yet() {
        let mut entry = json!({"max_context_length": 9000, "loaded_instances": []});
        assert_eq!(facts_in(&entry).context_tokens, None);
        entry["loaded_instances"] = json!([{"config": {"context_length": 4096}}]);
        assert_eq!(facts_in(&entry).context_tokens, Some(4096));
    }
}
