//! Which endpoint a model's name means, and which key it may have.

use Error::Invalid;
use chatbot_env::Settings;
use http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use std::collections::BTreeMap;

const OPENAI_URL: &str = "https://api.openai.com/v1";

/// Name, base URL and key variable. To add a provider, add a row.
const BUILT_IN: &[(&str, &str, &str)] = &[
    ("azure", "${AZURE_OPENAI_ENDPOINT}/openai/v1", "AZURE_OPENAI_API_KEY"),
    ("anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    ("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    ("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    ("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    ("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    ("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    ("ollama", "http://localhost:11434/v1", "OLLAMA_API_KEY"),
    ("lmstudio", "http://localhost:1234/v1", "LM_API_TOKEN"),
    ("llamacpp", "http://localhost:8080/v1", "LLAMA_API_KEY"),
    ("vllm", "http://localhost:8000/v1", "VLLM_API_KEY"),
];

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is neither a key nor a URL. It holds the path of the `.env` to put one in.
    #[error(
        "no model is set up. Set OPENAI_API_KEY, or OPENAI_BASE_URL for another server, in the environment or in {0}; \
         name a provider, as in -m ollama:qwen3; or use the built-in model with --local"
    )]
    Unconfigured(String),
    #[error("{0}")]
    Invalid(String),
}

/// One entry under `providers` in `config.json`.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ProviderConfig {
    #[serde(alias = "base_url", alias = "baseURL")]
    base_url: Option<String>,
    #[serde(alias = "api_key_env")]
    api_key_env: Option<String>,
    #[serde(alias = "api_key")]
    api_key: Option<String>,
    headers: BTreeMap<String, String>,
    context_tokens: Option<usize>,
}

/// Those entries by name. A bad one is kept as its error, so that its name is never taken for a model's.
pub type Configured = BTreeMap<String, Result<ProviderConfig, String>>;

#[derive(Clone)]
pub struct Provider {
    /// Empty for the default endpoint.
    pub name: String,
    pub key_variable: String,
    pub context_tokens: Option<usize>,
    base: String,
    query: Vec<(String, String)>,
    key: SecretString,
    headers: HeaderMap,
}

/// What names are resolved against.
pub struct Providers {
    pub settings: Settings,
    pub base_url_flag: Option<String>,
}

impl Providers {
    pub fn names(config: &Configured) -> impl Iterator<Item = &str> {
        ["openai"]
            .into_iter()
            .chain(BUILT_IN.iter().map(|row| row.0))
            .chain(config.keys().map(String::as_str))
    }

    /// Splits `provider:model`. What precedes a colon is a provider only if we know one by that name.
    pub fn resolve(&self, config: &Configured, spec: &str) -> Result<(Provider, String), Error> {
        let (url, key) = self.settings.openai_endpoint(self.base_url_flag.as_deref());
        let (prefix, rest) = spec.split_once(':').unwrap_or_default();
        let built_in =
            BUILT_IN.iter().find(|row| row.0 == prefix.to_lowercase().replace(['.', '-', '_'], ""));
        let configured = config.get(prefix).cloned().transpose();
        let configured = configured
            .map_err(|cause| Invalid(format!("provider \"{prefix}\" in config.json: {cause}")))?;
        // `mistral:7b` on someone's own server is a model there, unless they have a key for Mistral.
        let built_in = built_in.filter(|row| {
            configured.is_some()
                || url.is_none()
                || row.1.starts_with("http://")
                || self.settings.get(row.2).is_some()
                || !rest.starts_with(|c: char| c.is_ascii_digit() || c == 'l' || c == 'i')
        });
        if built_in.is_none()
            && configured.as_ref().is_none_or(|own| own.base_url.is_none() && prefix == "openai")
        {
            let key = configured.and_then(|own| self.settings.get(&own.api_key_env?)).or(key);
            if url.is_none() && key.is_none() {
                return Err(Error::Unconfigured(
                    self.settings.home().join(".env").display().to_string(),
                ));
            }
            let provider =
                Provider::new("", url.as_deref().unwrap_or(OPENAI_URL), key, "OPENAI_API_KEY")?;
            return Ok((provider, spec.strip_prefix("openai:").unwrap_or(spec).to_owned()));
        }

        let own = configured.unwrap_or_default();
        let expand = |text: &str| {
            chatbot_env::config_text::expand(text, &|name| self.settings.get(name))
                .map_err(|unset| Invalid(format!("provider \"{prefix}\" needs {unset}; set it")))
        };
        let url = own.base_url.as_deref().or(built_in.map(|row| row.1));
        let url = expand(url.ok_or_else(|| {
            Invalid(format!("provider \"{prefix}\" in config.json needs a \"baseUrl\""))
        })?)?
        .replace("//openai/v1", "/openai/v1");
        // The usual key goes only to the usual address.
        let usual = built_in.filter(|row| {
            own.base_url.as_deref().is_none_or(|url| url.trim_end_matches('/') == row.1)
        });
        let variable = own.api_key_env.as_deref().or(usual.map(|row| row.2));
        let key = own
            .api_key
            .as_deref()
            .map(expand)
            .transpose()?
            .or_else(|| self.settings.get(variable?));
        if let Some(variable) = variable.filter(|_| {
            key.is_none() && (own.api_key_env.is_some() || !chatbot_env::net::is_loopback(&url))
        }) {
            let looks_like_key = variable
                .contains(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                || variable.len() > 48;
            let advice = if looks_like_key {
                "its \"apiKeyEnv\" must be the name of a variable, not the key".into()
            } else {
                format!("set {variable}")
            };
            return Err(Invalid(format!("provider \"{prefix}\" needs a key; {advice}")));
        }
        let mut provider = Provider::new(
            built_in.map_or(prefix, |row| row.0),
            &url,
            key,
            variable.unwrap_or("the provider's \"apiKeyEnv\""),
        )?;
        provider.context_tokens = own.context_tokens;
        for (name, value) in &own.headers {
            provider.set_header(name, &expand(value)?)?;
        }
        Ok((provider, rest.to_owned()))
    }
}

impl Provider {
    pub fn new(
        name: &str,
        url: &str,
        key: Option<String>,
        key_variable: &str,
    ) -> Result<Self, Error> {
        let url =
            Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| {
            Invalid(
                "the base URL must start with http:// or https://, as in http://localhost:11434/v1"
                    .into(),
            )
        })?;
        let query = url.query_pairs().into_owned().collect();
        url.set_query(None);
        url.set_fragment(None);
        let base =
            url.as_str().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        let key = key.unwrap_or_default().trim().to_owned();
        if key.contains(|c: char| !c.is_ascii() || c.is_ascii_control()) {
            return Err(Invalid(format!(
                "{key_variable} holds a line break or another character that no key has; paste it again"
            )));
        }
        let (name, key_variable) = (name.to_owned(), key_variable.to_owned());
        let mut provider = Self {
            name,
            key_variable,
            context_tokens: None,
            base,
            query,
            key: key.as_str().into(),
            headers: HeaderMap::new(),
        };
        if !key.is_empty() {
            provider.set_header("authorization", &format!("Bearer {key}"))?;
            if provider.is("azure") {
                provider.set_header("api-key", &key)?;
            }
            // Its list of models is not part of its OpenAI-compatible API.
            if provider.is("anthropic") {
                provider.set_header("x-api-key", &key)?;
                provider.set_header("anthropic-version", "2023-06-01")?;
            }
        }
        Ok(provider)
    }

    fn set_header(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let pair = name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok());
        let (name, mut value) = pair.ok_or_else(|| {
            Invalid(format!("the header \"{name}\" holds a character that a header cannot"))
        })?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(())
    }

    /// Whether it is that company's API, by its name or its address.
    pub fn is(&self, company: &str) -> bool {
        let host = self.base.split('/').nth(2).unwrap_or_default();
        self.name == company
            || host.split('.').any(|part| part == company)
            || company == "ollama" && host.ends_with(":11434")
    }

    /// The URL of one of its routes, such as `/embeddings`.
    pub fn endpoint(&self, path: &str) -> String {
        let plain = format!("{}{path}", self.base);
        Url::parse_with_params(&plain, &self.query)
            .ok()
            .filter(|_| !self.query.is_empty())
            .map_or(plain, String::from)
    }

    /// Tells providers apart in transcripts and messages. It holds no secret.
    pub fn address(&self) -> String {
        chatbot_env::net::shown_url(&self.base)
    }

    /// Providers repeat a wrong key in their errors.
    pub fn redact(&self, text: &str) -> String {
        let headers = self.headers.values().filter_map(|value| value.to_str().ok());
        let secrets = [self.key.expose_secret()]
            .into_iter()
            .chain(headers)
            .chain(self.query.iter().map(|(_, value)| value.as_str()));
        secrets
            .filter(|secret| secret.len() >= 6)
            .fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }
}

impl async_openai::config::Config for Provider {
    fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    fn query(&self) -> Vec<(&str, &str)> {
        self.query.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
    }

    fn api_base(&self) -> &str {
        &self.base
    }

    fn api_key(&self) -> &SecretString {
        &self.key
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base_urls_are_read_as_people_paste_them() {
        for url in [
            "http://h/v1",
            "http://h/v1/",
            " http://h/v1/chat/completions/",
            "http://user:pw@h/v1?key=x",
        ] {
            assert_eq!(Provider::new("", url, None, "K").unwrap().address(), "http://h/v1");
        }
        assert!(Provider::new("", "localhost:1", None, "K").is_err());
        assert!(
            Provider::new("", "http://h", Some("a\rb".into()), "K")
                .err()
                .unwrap()
                .to_string()
                .contains("line break")
        );
    }
}
