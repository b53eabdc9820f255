//! From a model's name to its provider: which one the name means, then its URL, then its key.

use super::{
    built_in::KnownProvider,
    config::{Configured, ProviderConfig},
    error::Error,
    provider::Provider,
};
use chatbot_env::{OPENAI_URL, Settings, config_text, net};
use std::path::Path;

const AZURE_PATH: &str = "/openai/v1";
const LONGEST_VARIABLE_NAME: usize = 48;

/// What names are resolved against.
pub struct Providers {
    /// Where keys and the default endpoint come from.
    pub settings: Settings,
    /// A default endpoint that outranks the one in the settings.
    pub base_url_flag: Option<String>,
}

impl Providers {
    /// Every name that may precede a colon: the built-in ones, then those configured.
    pub fn names(config: &Configured) -> impl Iterator<Item = &str> {
        let built_in = KnownProvider::all().iter().map(|provider| provider.name);
        ["openai"].into_iter().chain(built_in).chain(config.keys().map(String::as_str))
    }

    /// Splits `provider:model`. What precedes a colon is a provider only if we know one by that
    /// name; otherwise all of it names a model at the default endpoint.
    pub fn resolve(&self, config: &Configured, spec: &str) -> Result<(Provider, String), Error> {
        let (default_url, default_key) =
            self.settings.openai_endpoint(self.base_url_flag.as_deref());
        let resolver = Resolver {
            default_url,
            default_key,
            is_default_foreign: self.base_url_flag.is_none()
                && self.settings.foreign_endpoint().is_some(),
            home: self.settings.home(),
            variable: &|name| self.settings.get(name),
            own_variable: &|name| self.settings.get_own(name),
        };
        resolver.resolve(config, spec)
    }

    /// The provider of that name, with a key that is not saved yet. `openai` is OpenAI itself, whatever
    /// the default endpoint is.
    pub fn with_key(&self, config: &Configured, name: &str, key: &str) -> Result<Provider, Error> {
        let issuer = KnownProvider::named(name);
        let variable = |name: &str| match issuer {
            Some(issuer) if issuer.key_variable == name => Some(key.to_owned()),
            _ => self.settings.get(name),
        };
        let resolver = Resolver {
            default_url: None,
            default_key: Some(key.to_owned()),
            is_default_foreign: false,
            home: self.settings.home(),
            variable: &variable,
            own_variable: &|name| self.settings.get_own(name),
        };
        Ok(resolver.resolve(config, &format!("{name}:"))?.0)
    }
}

/// The settings that resolving reads, apart from the process's environment so that tests can vary
/// them.
struct Resolver<'a> {
    default_url: Option<String>,
    default_key: Option<String>,
    is_default_foreign: bool,
    home: &'a Path,
    variable: &'a dyn Fn(&str) -> Option<String>,
    /// Leaves out the working folder's `.env`, which must not say where a key of the user's goes.
    own_variable: &'a dyn Fn(&str) -> Option<String>,
}

/// A provider other than the default one: built in, configured, or both.
struct NamedProvider<'a> {
    /// As the user wrote it.
    name: &'a str,
    built_in: Option<&'static KnownProvider>,
    config: &'a ProviderConfig,
}

impl Resolver<'_> {
    fn resolve(&self, config: &Configured, spec: &str) -> Result<(Provider, String), Error> {
        let (name, model) = spec.split_once(':').unwrap_or_default();
        let entry = configured_entry(config, name)?;
        let built_in = KnownProvider::named(name);

        let is_named = match (entry, built_in) {
            // An entry for `openai` with no URL is about the default endpoint.
            (Some(entry), _) => name != "openai" || entry.base_url.is_some(),
            (None, Some(built_in)) => !self.is_model_at_default_endpoint(built_in, model),
            (None, None) => false,
        };
        if !is_named {
            let model = spec.strip_prefix("openai:").unwrap_or(spec);
            let mut provider = self.default_provider(entry)?;
            if let Some(Ok(entry)) = config.get("openai")
                && entry.base_url.is_none()
            {
                provider.api = entry.api;
                provider.models.clone_from(&entry.models);
            }
            return Ok((provider, model.to_owned()));
        }

        let no_entry = ProviderConfig::default();
        let named = NamedProvider { name, built_in, config: entry.unwrap_or(&no_entry) };
        Ok((self.named_provider(&named)?, model.to_owned()))
    }

    /// `mistral:7b` on someone's own server is a model there, unless they have a key for Mistral.
    fn is_model_at_default_endpoint(&self, built_in: &KnownProvider, after_colon: &str) -> bool {
        self.default_url.is_some()
            && !built_in.runs_on_this_machine()
            && (self.variable)(built_in.key_variable).is_none()
            && looks_like_model_tag(after_colon)
    }

    fn default_provider(&self, entry: Option<&ProviderConfig>) -> Result<Provider, Error> {
        let entry = entry.filter(|_| !self.is_default_foreign);
        let key_variable = entry.and_then(|entry| entry.api_key_env.as_deref());
        let key = key_variable.and_then(self.variable).or_else(|| self.default_key.clone());
        if self.default_url.is_none() && key.is_none() {
            return Err(Error::Unconfigured(self.home.join(".env").display().to_string()));
        }

        let url = self.default_url.as_deref().unwrap_or(OPENAI_URL);
        let mut provider = Provider::new("", url, key, "OPENAI_API_KEY")?;
        provider.is_foreign = self.is_default_foreign;
        Ok(provider)
    }

    fn named_provider(&self, named: &NamedProvider) -> Result<Provider, Error> {
        let url = self.url_of(named)?;
        let key = self.key_of(named, &url)?;
        let name = named.built_in.map_or(named.name, |built_in| built_in.name);
        let key_variable = named.key_variable().unwrap_or("the provider's \"apiKeyEnv\"");

        let mut provider = Provider::new(name, &url, key, key_variable)?;
        provider.context_tokens = named.config.context_tokens;
        provider.api = named.config.api;
        provider.models.clone_from(&named.config.models);
        for (header, value) in &named.config.headers {
            provider.set_header(header, &expand(named, value, self.variable)?)?;
        }
        Ok(provider)
    }

    fn url_of(&self, named: &NamedProvider) -> Result<String, Error> {
        let usual_url = named.built_in.map(|built_in| built_in.base_url);
        let Some(url) = named.config.base_url.as_deref().or(usual_url) else {
            let name = named.name;
            let cause = format!("provider \"{name}\" in config.json needs a \"baseUrl\"");
            return Err(Error::Invalid(cause));
        };
        let url = expand(named, url, self.own_variable)?;
        if named.built_in.is_some_and(|known| known.name == "azure") {
            return Ok(with_azure_path_once(&url));
        }
        Ok(url.replace("//openai/v1", AZURE_PATH))
    }

    fn key_of(&self, named: &NamedProvider, url: &str) -> Result<Option<String>, Error> {
        if let Some(key) = &named.config.api_key {
            return expand(named, key, self.variable).map(Some);
        }
        let Some(variable) = named.key_variable() else { return Ok(None) };
        if let Some(key) = (self.variable)(variable) {
            return Ok(Some(key));
        }

        // A server on this machine needs no key, unless the user has said that it does.
        if named.config.api_key_env.is_none() && net::is_loopback(url) {
            return Ok(None);
        }
        Err(missing_key(named.name, variable))
    }
}

fn expand(
    named: &NamedProvider,
    text: &str,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<String, Error> {
    config_text::expand(text, variable).map_err(|unset| {
        Error::Invalid(format!("provider \"{}\" needs {unset}; set it", named.name))
    })
}

impl NamedProvider<'_> {
    fn key_variable(&self) -> Option<&str> {
        if let Some(variable) = &self.config.api_key_env {
            return Some(variable);
        }

        // The usual key goes only to the usual address.
        let built_in = self.built_in?;
        if let Some(url) = &self.config.base_url
            && url.trim_end_matches('/') != built_in.base_url
        {
            return None;
        }
        Some(built_in.key_variable)
    }
}

fn configured_entry<'a>(
    config: &'a Configured,
    name: &str,
) -> Result<Option<&'a ProviderConfig>, Error> {
    match config.get(name) {
        None => Ok(None),
        Some(Ok(entry)) => Ok(Some(entry)),
        Some(Err(cause)) => {
            Err(Error::Invalid(format!("provider \"{name}\" in config.json: {cause}")))
        }
    }
}

/// Azure's endpoint is pasted with a slash at its end, or with some of the path that we add.
fn with_azure_path_once(url: &str) -> String {
    let Some(endpoint) = url.strip_suffix(AZURE_PATH) else {
        return url.to_owned();
    };
    let host = endpoint.trim_end_matches('/').trim_end_matches("/v1").trim_end_matches("/openai");
    format!("{host}{AZURE_PATH}")
}

/// Such as `7b`, `latest` or `instruct-q4`.
fn looks_like_model_tag(text: &str) -> bool {
    let first_word = text.split('-').next().unwrap_or_default();
    text.starts_with(|first: char| first.is_ascii_digit())
        || matches!(first_word, "latest" | "instruct")
}

/// People put the key itself in `apiKeyEnv`, and it must not be repeated.
fn missing_key(provider: &str, variable: &str) -> Error {
    let is_variable_name = variable.len() <= LONGEST_VARIABLE_NAME
        && variable.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_variable_name {
        return Error::NoKey { provider: provider.to_owned(), variable: variable.to_owned() };
    }
    Error::Invalid(format!(
        "provider \"{provider}\" needs a key; its \"apiKeyEnv\" must be the name of a variable, not the key"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use async_openai::config::Config;
    use secrecy::ExposeSecret;

    type Variables<'a> = &'a [(&'a str, &'a str)];

    const OWN_SERVER: (&str, &str) = ("OPENAI_BASE_URL", "http://own.test/v1");

    fn lookup(variables: Variables, name: &str) -> Option<String> {
        let (_, value) = variables.iter().find(|(given, _)| *given == name)?;
        Some(value.to_string())
    }

    fn resolve(
        variables: Variables,
        entries: &str,
        spec: &str,
    ) -> Result<(Provider, String), Error> {
        let root = config_text::parse(&format!("{{\"providers\": {{{entries}}}}}")).unwrap();
        let resolver = Resolver {
            default_url: lookup(variables, "OPENAI_BASE_URL"),
            default_key: lookup(variables, "OPENAI_API_KEY"),
            home: Path::new("home"),
            is_default_foreign: false,
            variable: &|name| lookup(variables, name),
            own_variable: &|name| lookup(variables, name),
        };
        resolver.resolve(&config_text::entries(&root, "providers").unwrap(), spec)
    }

    /// The model, address and key, or else the error.
    fn outcome(variables: Variables, entries: &str, spec: &str) -> String {
        match resolve(variables, entries, spec) {
            Ok((provider, model)) => {
                let key = provider.api_key().expose_secret();
                format!("{model} at {} with [{key}]", provider.address())
            }
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_name_with_no_known_provider_is_a_model_at_the_default_endpoint() {
        let key = [("OPENAI_API_KEY", "k")];
        assert_eq!(outcome(&key, "", "m"), "m at https://api.openai.com/v1 with [k]");
        assert_eq!(outcome(&key, "", "openai:m"), "m at https://api.openai.com/v1 with [k]");
        assert_eq!(outcome(&[OWN_SERVER], "", "qwen:8b"), "qwen:8b at http://own.test/v1 with []");
        assert!(matches!(resolve(&[], "", "m"), Err(Error::Unconfigured(_))));
    }

    #[test]
    fn an_openai_entry_with_no_url_only_names_the_key() {
        let variables = [OWN_SERVER, ("OPENAI_API_KEY", "usual"), ("MINE", "mine")];
        let entry = r#""openai": {"apiKeyEnv": "MINE"}"#;
        assert_eq!(outcome(&variables, entry, "openai:m"), "m at http://own.test/v1 with [mine]");
    }

    #[test]
    fn a_tag_on_ones_own_server_is_a_model_unless_the_provider_has_a_key() {
        let at_own_server = outcome(&[OWN_SERVER], "", "mistral:7b");
        assert_eq!(at_own_server, "mistral:7b at http://own.test/v1 with []");

        let with_key = outcome(&[OWN_SERVER, ("MISTRAL_API_KEY", "k")], "", "mistral:7b");
        assert_eq!(with_key, "7b at https://api.mistral.ai/v1 with [k]");

        let no_tag = outcome(&[OWN_SERVER], "", "mistral:small");
        assert_eq!(no_tag, "provider \"mistral\" needs a key; set MISTRAL_API_KEY");

        let local = outcome(&[OWN_SERVER], "", "Llama.cpp:7b");
        assert_eq!(local, "7b at http://localhost:8080/v1 with []");
    }

    #[test]
    fn a_hosted_model_with_no_key_is_not_sent_to_ones_own_server() {
        let refusal = outcome(&[OWN_SERVER], "", "groq:llama-3.3");
        assert_eq!(refusal, "provider \"groq\" needs a key; set GROQ_API_KEY");
    }

    #[test]
    fn an_azure_endpoint_has_its_path_once_however_it_is_pasted() {
        for ending in ["", "/", "/openai", "/openai/v1", "/openai/v1/"] {
            let endpoint = format!("https://a.test{ending}");
            let variables = [("AZURE_OPENAI_ENDPOINT", &*endpoint), ("AZURE_OPENAI_API_KEY", "k")];
            assert_eq!(
                outcome(&variables, "", "azure:m"),
                "m at https://a.test/openai/v1 with [k]"
            );
        }
    }

    #[test]
    fn the_usual_key_goes_only_to_the_usual_address() {
        let key = [("GROQ_API_KEY", "k"), ("OPENAI_API_KEY", "other")];
        let usual = r#""groq": {"baseUrl": "https://api.groq.com/openai/v1/"}"#;
        assert_eq!(outcome(&key, usual, "groq:m"), "m at https://api.groq.com/openai/v1 with [k]");

        let elsewhere = r#""groq": {"baseUrl": "https://proxy.test/v1"}"#;
        assert_eq!(outcome(&key, elsewhere, "groq:m"), "m at https://proxy.test/v1 with []");
    }

    #[test]
    fn variables_are_filled_into_the_url_the_key_and_the_headers() {
        let variables = [("AZURE_OPENAI_ENDPOINT", "https://a.test/"), ("K", "k"), ("T", "team")];
        let entry = r#""azure": {"apiKey": "${K}", "headers": {"X": "${T}"}, "contextTokens": 9}"#;
        assert_eq!(outcome(&variables, entry, "azure:m"), "m at https://a.test/openai/v1 with [k]");

        let (provider, _) = resolve(&variables, entry, "azure:m").unwrap();
        assert_eq!(provider.headers()["x"], "team");
        assert_eq!(provider.headers()["api-key"], "k");
        assert_eq!(provider.context_tokens, Some(9));
    }

    #[test]
    fn what_an_entry_lacks_is_named_and_a_pasted_key_is_not() {
        let cases = [
            ("7", "in config.json: it must be an object"),
            ("{}", "in config.json needs a \"baseUrl\""),
            (r#"{"baseUrl": "${URL}"}"#, "needs URL; set it"),
            (r#"{"baseUrl": "http://localhost", "apiKeyEnv": "K"}"#, "needs a key; set K"),
            (
                r#"{"baseUrl": "http://localhost", "apiKeyEnv": "sk-secret"}"#,
                "needs a key; its \"apiKeyEnv\" must be the name of a variable, not the key",
            ),
        ];
        for (entry, expected) in cases {
            let error = outcome(&[OWN_SERVER], &format!("\"p\": {entry}"), "p:m");
            assert_eq!(error, format!("provider \"p\" {expected}"));
        }
    }
}
