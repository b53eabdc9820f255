//! The providers that need no configuration.

pub(crate) struct BuiltIn {
    pub name: &'static str,
    pub base_url: &'static str,
    pub key_variable: &'static str,
}

/// To add a provider, add a row.
pub(crate) const BUILT_IN: &[BuiltIn] = &[
    BuiltIn {
        name: "azure",
        base_url: "${AZURE_OPENAI_ENDPOINT}/openai/v1",
        key_variable: "AZURE_OPENAI_API_KEY",
    },
    BuiltIn {
        name: "anthropic",
        base_url: "https://api.anthropic.com/v1",
        key_variable: "ANTHROPIC_API_KEY",
    },
    BuiltIn {
        name: "gemini",
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variable: "GEMINI_API_KEY",
    },
    BuiltIn {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        key_variable: "OPENROUTER_API_KEY",
    },
    BuiltIn {
        name: "groq",
        base_url: "https://api.groq.com/openai/v1",
        key_variable: "GROQ_API_KEY",
    },
    BuiltIn {
        name: "mistral",
        base_url: "https://api.mistral.ai/v1",
        key_variable: "MISTRAL_API_KEY",
    },
    BuiltIn {
        name: "deepseek",
        base_url: "https://api.deepseek.com",
        key_variable: "DEEPSEEK_API_KEY",
    },
    BuiltIn {
        name: "ollama",
        base_url: "http://localhost:11434/v1",
        key_variable: "OLLAMA_API_KEY",
    },
    BuiltIn {
        name: "lmstudio",
        base_url: "http://localhost:1234/v1",
        key_variable: "LM_API_TOKEN",
    },
    BuiltIn {
        name: "llamacpp",
        base_url: "http://localhost:8080/v1",
        key_variable: "LLAMA_API_KEY",
    },
    BuiltIn { name: "vllm", base_url: "http://localhost:8000/v1", key_variable: "VLLM_API_KEY" },
];

impl BuiltIn {
    /// Finds one however its name is spelt: `llama.cpp`, `LM-Studio`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.to_lowercase().replace(['.', '-', '_'], "");
        BUILT_IN.iter().find(|provider| provider.name == name)
    }

    pub fn runs_on_this_machine(&self) -> bool {
        self.base_url.starts_with("http://")
    }
}
