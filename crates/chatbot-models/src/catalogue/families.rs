//! What is assumed of a model from its name and its place.
//!
//! The figures are those of December 2026, from the providers' SDKs and the table in `litellm`.

use super::window::{Window, WindowSource};
use crate::{
    label::CUSTOM_URL_MODEL,
    providers::{Api, ModelFacts, Price, Provider},
};

/// An overflow lowers it.
const HOSTED_WINDOW: usize = 1_000_000;
/// Some servers that people run themselves cut a longer prompt without a word.
const CAUTIOUS_WINDOW: usize = 8_192;
/// Ollama's smallest default.
const OLLAMA_WINDOW: usize = 4_096;

/// The start of a name, the window and the longest reply. The first match counts.
const SIZES: &[(&str, usize, usize)] = &[
    ("gpt-6", 922_000, 128_000),
    ("gpt-5.6", 922_000, 128_000),
    ("gpt-5.5", 922_000, 128_000),
    ("gpt-5", 272_000, 128_000),
    ("gpt-4.1", 1_047_576, 32_768),
    ("gpt-4o", 128_000, 16_384),
    ("chatgpt-4o", 128_000, 16_384),
    ("gpt-4-turbo", 128_000, 4_096),
    ("gpt-4", 8_192, 4_096),
    ("gpt-3.5", 16_385, 4_096),
    ("gpt-oss", 131_072, 65_536),
    ("o1", 200_000, 100_000),
    ("o3", 200_000, 100_000),
    ("o4", 200_000, 100_000),
    ("claude-3", 200_000, 4_096),
    ("claude-haiku-4", 200_000, 64_000),
    ("claude-sonnet-4-5", 200_000, 64_000),
    ("claude-opus-4-5", 200_000, 64_000),
    ("claude", 1_000_000, 128_000),
    ("gemini", 1_048_576, 65_536),
    ("deepseek-flash", 1_000_000, 393_216),
    ("deepseek-v4", 1_000_000, 393_216),
    ("deepseek", 128_000, 8_192),
    ("mistral-large", 262_144, 262_144),
    ("mistral-medium", 262_144, 262_144),
    ("mistral-small", 262_144, 262_144),
    ("codestral", 128_000, 128_000),
    ("llama-3.1", 131_072, 32_768),
    ("llama-3.3", 131_072, 32_768),
];

/// A whole name, and dollars for a million tokens: in, in from the cache, in to the cache, and out.
const PRICES: &[(&str, [f64; 4])] = &[
    ("gpt-6-luna", [0.1, 0.01, 0.125, 0.5]),
    ("gpt-6-sol", [2.0, 0.2, 2.5, 10.0]),
    ("gpt-6-astra", [10.0, 1.0, 12.5, 50.0]),
    ("gpt-6.1-terra", [1.0, 0.05, 1.25, 5.0]),
    ("gpt-6.1-sol", [2.0, 0.1, 2.5, 10.0]),
    ("gpt-6.2-sol", [2.0, 0.1, 2.5, 10.0]),
    ("gpt-6.2-astra", [8.0, 0.4, 10.0, 40.0]),
    ("gpt-6.3-astra", [8.0, 0.4, 10.0, 40.0]),
    ("gpt-5.6-luna", [0.2, 0.02, 0.25, 1.2]),
    ("gpt-5.6-terra", [2.0, 0.2, 2.5, 12.0]),
    ("gpt-5.6-sol", [5.0, 0.5, 6.25, 30.0]),
    ("gpt-4o-mini", [0.15, 0.075, 0.15, 0.6]),
    ("claude-haiku-5-5", [0.1, 0.01, 0.125, 0.5]),
    ("claude-haiku-4-5", [1.0, 0.1, 1.25, 5.0]),
    ("claude-sonnet-5-5", [2.0, 0.1, 2.5, 10.0]),
    ("claude-sonnet-5", [2.0, 0.2, 2.5, 10.0]),
    ("claude-sonnet-4-6", [3.0, 0.3, 3.75, 15.0]),
    ("claude-opus-5-5", [4.0, 0.2, 5.0, 20.0]),
    ("claude-opus-5", [5.0, 0.5, 6.25, 25.0]),
    ("gemini-flash-latest", [0.75, 0.075, 0.75, 3.75]),
    ("gemini-pro-latest", [2.0, 0.2, 2.0, 12.0]),
    ("deepseek-flash", [0.3, 0.006, 0.3, 1.2]),
    ("mistral-small-latest", [0.15, 0.015, 0.15, 0.6]),
];

/// On Chat Completions these take tools only with no reasoning.
const NEED_RESPONSES: [&str; 2] = ["gpt-6", "gpt-5.6"];
const THINK_ON_A_BUDGET: [&str; 4] =
    ["claude-3", "claude-haiku-4", "claude-sonnet-4-5", "claude-opus-4-5"];
/// At OpenAI.
const SHUT_DOWN_IN_JANUARY: [&str; 4] = ["gpt-4o", "gpt-4o-mini", "gpt-4.1", "gpt-4.1-mini"];

/// What holds of a model until something better is known.
#[derive(Clone)]
pub(crate) struct Assumed {
    pub window: Window,
    pub facts: ModelFacts,
}

/// `provider` is `None` for a backend of the caller's own.
pub(crate) fn assumed_of(provider: Option<&Provider>, model: &str) -> Assumed {
    let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    let mut facts = ModelFacts::default();
    if let Some(&(_, window, output)) = SIZES.iter().find(|(start, ..)| name.starts_with(start)) {
        facts.context_tokens = Some(window);
        facts.output_tokens = Some(output);
    }
    if starts_with_any(&name, &THINK_ON_A_BUDGET) {
        facts.adaptive_thinking = Some(false);
    }

    if let Some(provider) = provider {
        facts.api = Some(api_at(provider, &name));
        facts.price = price_at(provider, &name);
        if is_openai(provider) && SHUT_DOWN_IN_JANUARY.contains(&name.as_str()) {
            facts.shutdown_date = Some("2027-01-14".to_owned());
        }
    }
    Assumed { window: window_at(provider, &facts), facts }
}

fn window_at(provider: Option<&Provider>, facts: &ModelFacts) -> Window {
    if provider.is_some_and(|provider| provider.is("ollama")) {
        return Window { tokens: OLLAMA_WINDOW, source: WindowSource::OllamaDefault };
    }
    if let Some(tokens) = facts.context_tokens {
        return Window { tokens, source: WindowSource::KnownModel };
    }
    if provider.is_some_and(Provider::is_hosted) {
        return Window { tokens: HOSTED_WINDOW, source: WindowSource::HostedDefault };
    }
    Window { tokens: CAUTIOUS_WINDOW, source: WindowSource::CautiousDefault }
}

/// A custom URL keeps Chat Completions, whatever its provider is called.
fn api_at(provider: &Provider, name: &str) -> Api {
    let is_only_on_responses =
        name.starts_with("gpt-") && (name.contains("-pro") || name.contains("codex"));
    let needs_responses = is_only_on_responses || starts_with_any(name, &NEED_RESPONSES);

    if is_openai(provider) || (provider.is("azure") && needs_responses) {
        Api::Responses
    } else if provider.is_at("api.anthropic.com") {
        Api::Anthropic
    } else {
        Api::Chat
    }
}

fn price_at(provider: &Provider, name: &str) -> Option<Price> {
    // Any server may be asked for this name, and serve what it has.
    if name == CUSTOM_URL_MODEL && !is_openai(provider) {
        return None;
    }
    let (_, dollars) = PRICES.iter().find(|(known, _)| *known == without_date(name))?;
    let [input, cached_input, cache_write, output] = *dollars;

    let price =
        Price { input, cached_input: Some(cached_input), cache_write: Some(cache_write), output };
    Some(price)
}

/// A snapshot's name ends in its date, as in `claude-haiku-4-5-20251001`.
fn without_date(name: &str) -> &str {
    name.split("-20").next().unwrap_or(name)
}

fn is_openai(provider: &Provider) -> bool {
    provider.is_at("api.openai.com")
}

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assumed(name: &str, url: &str, model: &str) -> Assumed {
        assumed_of(Some(&Provider::new(name, url, None, "K").unwrap()), model)
    }

    #[test]
    fn only_a_makers_own_endpoint_gets_its_native_format() {
        for (name, url, model, api) in [
            ("", "https://api.openai.com/v1", "any", Api::Responses),
            ("anthropic", "https://api.anthropic.com/v1", "any", Api::Anthropic),
            ("azure", "https://a.test/openai/v1", "gpt-6-luna", Api::Responses),
            ("azure", "https://a.test/openai/v1", "gpt-5.2-pro", Api::Responses),
            ("azure", "https://a.test/openai/v1", "desk", Api::Chat),
            ("anthropic", "https://proxy.test/v1", "claude-sonnet-5", Api::Chat),
            ("", "https://proxy.test/v1", "gpt-6-luna", Api::Chat),
        ] {
            assert_eq!(assumed(name, url, model).facts.api, Some(api), "{url} {model}");
        }
    }

    #[test]
    fn an_unknown_model_is_large_unless_it_runs_nearby() {
        for (name, url, model, tokens) in [
            ("", "https://api.openai.com/v1", "gpt-6-luna", 922_000),
            ("", "https://api.openai.com/v1", "gpt-9", HOSTED_WINDOW),
            ("azure", "http://127.0.0.1:1/openai/v1", "desk", HOSTED_WINDOW),
            ("", "http://127.0.0.1:1/v1", "mine", CAUTIOUS_WINDOW),
            ("", "http://192.168.0.9/v1", "mine", CAUTIOUS_WINDOW),
            ("ollama", "http://gpu.test/v1", "gpt-oss", OLLAMA_WINDOW),
        ] {
            assert_eq!(assumed(name, url, model).window.tokens, tokens, "{url} {model}");
        }
    }

    #[test]
    fn a_price_is_that_of_the_very_model() {
        let input = |url, model| assumed("", url, model).facts.price.map(|price| price.input);
        assert_eq!(input("https://api.anthropic.com/v1", "claude-haiku-4-5-20251001"), Some(1.0));
        assert_eq!(input("https://api.anthropic.com/v1", "claude-sonnet-5-9"), None);
        assert_eq!(input("https://api.openai.com/v1", "gpt-4o-mini"), Some(0.15));
        assert_eq!(input("http://127.0.0.1:1/v1", "gpt-4o-mini"), None);
    }
}
