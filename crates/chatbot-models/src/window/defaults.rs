//! The window that is assumed until the user or the provider gives one.

use super::size::{Window, WindowSource};
use chatbot_providers::Provider;

/// For a model that nothing tells us about.
const CAUTIOUS: usize = 8_192;
/// Ollama's own default, beyond which it cuts a prompt without a word.
const OLLAMA: usize = 4_096;
/// Each token costs the built-in model 0.4 MB, and reading them is its slow part.
pub(crate) const BUILT_IN: usize = 4_096;

/// By the start of the name; the first match counts.
const KNOWN: &[(&str, usize)] = &[
    ("gpt-5", 272_000),
    ("gpt-4.1", 1_047_576),
    ("gpt-4o", 128_000),
    ("chatgpt-4o", 128_000),
    ("gpt-4-turbo", 128_000),
    ("gpt-4", 8_192),
    ("gpt-3.5", 16_385),
    ("gpt-oss", 131_072),
    ("o1-mini", 128_000),
    ("o1", 200_000),
    ("o3", 200_000),
    ("o4", 200_000),
    ("claude", 200_000),
    ("gemini", 1_048_576),
    ("deepseek", 128_000),
    ("mistral-large", 128_000),
    ("mistral-medium", 128_000),
    ("mistral-small", 32_000),
    ("codestral", 32_000),
    ("llama-3.1", 131_072),
    ("llama-3.3", 131_072),
    ("grok", 131_072),
];

pub(crate) fn assumed_at(provider: &Provider, model: &str) -> Window {
    if provider.is("ollama") {
        return Window { tokens: OLLAMA, source: WindowSource::OllamaDefault };
    }
    assumed_by_name(model)
}

pub(crate) fn assumed_by_name(model: &str) -> Window {
    let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    match KNOWN.iter().find(|(start, _)| name.starts_with(start)) {
        Some(&(_, tokens)) => Window { tokens, source: WindowSource::KnownModel },
        None => Window { tokens: CAUTIOUS, source: WindowSource::CautiousDefault },
    }
}
