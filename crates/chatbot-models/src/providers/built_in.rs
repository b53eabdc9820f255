//! The providers that need no configuration.

/// A provider that can be named with no entry in `config.json`.
#[derive(Debug)]
pub struct KnownProvider {
    /// What precedes the colon in a model's name.
    pub name: &'static str,
    /// Where its key is set.
    pub key_variable: &'static str,
    /// A model to start with.
    pub first_model: Option<&'static str>,
    /// Its usual address.
    pub base_url: &'static str,
    /// How its keys start, if that tells them from others.
    key_starts: &'static [&'static str],
}

/// To add a provider, add a row.
const BUILT_IN: &[KnownProvider] = &[
    KnownProvider {
        name: "azure",
        base_url: "${AZURE_OPENAI_ENDPOINT}/openai/v1",
        key_variable: "AZURE_OPENAI_API_KEY",
        key_starts: &[],
        first_model: None,
    },
    KnownProvider {
        name: "anthropic",
        base_url: "https://api.anthropic.com/v1",
        key_variable: "ANTHROPIC_API_KEY",
        key_starts: &["sk-ant-"],
        first_model: Some("claude-sonnet-5-5"),
    },
    KnownProvider {
        name: "gemini",
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variable: "GEMINI_API_KEY",
        key_starts: &["AIza", "AQ."],
        first_model: Some("gemini-flash-latest"),
    },
    KnownProvider {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        key_variable: "OPENROUTER_API_KEY",
        key_starts: &["sk-or-"],
        first_model: Some("openai/gpt-6-luna"),
    },
    KnownProvider {
        name: "groq",
        base_url: "https://api.groq.com/openai/v1",
        key_variable: "GROQ_API_KEY",
        key_starts: &["gsk_"],
        first_model: Some("openai/gpt-oss-120b"),
    },
    KnownProvider {
        name: "mistral",
        base_url: "https://api.mistral.ai/v1",
        key_variable: "MISTRAL_API_KEY",
        key_starts: &[],
        first_model: Some("mistral-small-latest"),
    },
    KnownProvider {
        name: "deepseek",
        base_url: "https://api.deepseek.com",
        key_variable: "DEEPSEEK_API_KEY",
        key_starts: &[],
        first_model: Some("deepseek-flash"),
    },
    KnownProvider {
        name: "ollama",
        base_url: "http://localhost:11434/v1",
        key_variable: "OLLAMA_API_KEY",
        key_starts: &[],
        first_model: None,
    },
    KnownProvider {
        name: "lmstudio",
        base_url: "http://localhost:1234/v1",
        key_variable: "LM_API_TOKEN",
        key_starts: &[],
        first_model: None,
    },
    KnownProvider {
        name: "llamacpp",
        base_url: "http://localhost:8080/v1",
        key_variable: "LLAMA_API_KEY",
        key_starts: &[],
        first_model: None,
    },
    KnownProvider {
        name: "vllm",
        base_url: "http://localhost:8000/v1",
        key_variable: "VLLM_API_KEY",
        key_starts: &[],
        first_model: None,
    },
];

impl KnownProvider {
    /// All but OpenAI, which is the default endpoint.
    pub fn all() -> &'static [Self] {
        BUILT_IN
    }

    /// The name of the provider whose keys look like this one, if only one's do.
    pub fn issuer_of(key: &str) -> Option<&'static str> {
        let has_start = |known: &&Self| known.key_starts.iter().any(|start| key.starts_with(start));
        if let Some(known) = BUILT_IN.iter().find(has_start) {
            return Some(known.name);
        }
        // DeepSeek and several others follow OpenAI's start with hexadecimal digits alone.
        let rest = key.strip_prefix("sk-")?;
        (!rest.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some("openai")
    }

    /// The names of those that a key alone sets up.
    pub fn issuers() -> impl Iterator<Item = &'static str> {
        let hosted = BUILT_IN.iter().filter(|known| known.first_model.is_some());
        ["openai"].into_iter().chain(hosted.map(|known| known.name))
    }

    /// Finds one however its name is spelt: `llama.cpp`, `LM-Studio`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.to_lowercase().replace(['.', '-', '_'], "");
        BUILT_IN.iter().find(|provider| provider.name == name)
    }

    pub(crate) fn runs_on_this_machine(&self) -> bool {
        self.base_url.starts_with("http://")
    }
}
