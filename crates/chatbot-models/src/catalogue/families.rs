//! What is assumed of a model from its name and its place.

use super::{
    table::TABLE,
    window::{Window, WindowSource},
};
use crate::{
    label::CUSTOM_URL_MODEL,
    providers::{Api, ModelFacts, Provider},
};

/// An overflow lowers it.
const HOSTED_WINDOW: usize = 1_000_000;
/// Some servers that people run themselves cut a longer prompt without a word.
const CAUTIOUS_WINDOW: usize = 8_192;
/// Ollama's smallest default.
const OLLAMA_WINDOW: usize = 4_096;

/// What holds of a model until something better is known.
#[derive(Clone)]
pub(crate) struct Assumed {
    pub window: Window,
    pub facts: ModelFacts,
}

/// `provider` is `None` for a backend of the caller's own.
pub(crate) fn assumed_of(provider: Option<&Provider>, model: &str) -> Assumed {
    let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    let mut facts = TABLE.family_of(&name);
    let needed_api = facts.api.take();

    if let Some(provider) = provider {
        facts.api = Some(api_at(provider, &name, needed_api));
        // Any server may be asked for this name, and serve what it has.
        let is_any_model = name == CUSTOM_URL_MODEL && !is_openai(provider);
        if let Some((maker, known)) = TABLE.model(&name).filter(|_| !is_any_model) {
            facts.price = known.price;
            facts.shutdown_date = known.shutdown_date.clone().filter(|_| provider.is_at(maker));
        }
    }
    Assumed { window: window_at(provider, &name, &facts), facts }
}

fn window_at(provider: Option<&Provider>, name: &str, facts: &ModelFacts) -> Window {
    let is_in_cloud = provider.is_some_and(|provider| provider.is_ollamas_cloud(name));
    if provider.is_some_and(|provider| provider.is("ollama")) && !is_in_cloud {
        return Window { tokens: OLLAMA_WINDOW, source: WindowSource::OllamaDefault };
    }
    if let Some(tokens) = facts.context_tokens {
        return Window { tokens, source: WindowSource::KnownModel };
    }
    if is_in_cloud || provider.is_some_and(Provider::is_hosted) {
        return Window { tokens: HOSTED_WINDOW, source: WindowSource::HostedDefault };
    }
    Window { tokens: CAUTIOUS_WINDOW, source: WindowSource::CautiousDefault }
}

/// A custom URL keeps Chat Completions, whatever its provider is called.
fn api_at(provider: &Provider, name: &str, needed: Option<Api>) -> Api {
    let is_only_on_responses =
        name.starts_with("gpt-") && (name.contains("-pro") || name.contains("codex"));
    let needs_responses = is_only_on_responses || needed == Some(Api::Responses);

    if is_openai(provider) || (provider.is("azure") && needs_responses) {
        Api::Responses
    } else if provider.is_at("api.anthropic.com") {
        Api::Anthropic
    } else {
        Api::Chat
    }
}

fn is_openai(provider: &Provider) -> bool {
    provider.is_at("api.openai.com")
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
            ("ollama", "http://gpu.test/v1", "gpt-oss:120b-cloud", 131_072),
            ("ollama", "http://gpu.test/v1", "new:cloud", HOSTED_WINDOW),
            ("", "https://ollama.com/v1", "gpt-oss:120b", 131_072),
        ] {
            assert_eq!(assumed(name, url, model).window.tokens, tokens, "{url} {model}");
        }
    }

    #[test]
    fn a_snapshot_is_shut_down_with_its_model_and_only_at_its_maker() {
        let date = |url, model| assumed("", url, model).facts.shutdown_date;
        let openai = "https://api.openai.com/v1";
        assert_eq!(date(openai, "gpt-4o-2024-08-06").unwrap(), "2027-01-14");
        assert_eq!(date(openai, "gpt-4.1-mini-2025-04-14").unwrap(), "2027-01-14");
        assert_eq!(date(openai, "gpt-4o-2024-05-13").unwrap(), "2026-10-23");
        assert_eq!(date("https://proxy.test/v1", "gpt-4o-2024-08-06"), None);
    }

    #[test]
    fn a_price_is_that_of_the_very_model() {
        let input = |url, model| assumed("", url, model).facts.price.map(|price| price.input);
        assert_eq!(input("https://api.anthropic.com/v1", "claude-haiku-4-5-20251001"), Some(1.0));
        assert_eq!(input("https://api.anthropic.com/v1", "claude-sonnet-5-9"), None);
        assert_eq!(input("https://api.anthropic.com/v1", "claude-opus-5-6"), Some(4.0));
        assert_eq!(input("https://api.openai.com/v1", "gpt-4o-mini"), Some(0.15));
        assert_eq!(input("http://127.0.0.1:1/v1", "gpt-4o-mini"), None);
    }
}
