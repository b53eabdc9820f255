//! One endpoint, with the key and the headers that it gets.

use super::{
    built_in::KnownProvider,
    error::Error,
    facts::{Api, ModelFacts},
};
use http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use std::{collections::BTreeMap, net::Ipv4Addr};

/// Anything shorter would match ordinary words.
const SHORTEST_SECRET_BYTES: usize = 6;
const BAD_URL: &str =
    "the base URL must start with http:// or https://, as in http://localhost:11434/v1";

/// An endpoint, and what each request to it carries.
#[derive(Clone)]
pub struct Provider {
    /// Empty for the default endpoint.
    pub name: String,
    /// Where the key is set, for messages that say how to fix it.
    pub key_variable: String,
    /// The context window of its models, if the user has configured one.
    pub context_tokens: Option<usize>,
    /// The format of its models, if the user has configured one.
    pub api: Option<Api>,
    /// What the user has configured for some of its models, by name.
    pub models: BTreeMap<String, ModelFacts>,
    pub(crate) is_foreign: bool,
    base: String,
    query: Vec<(String, String)>,
    key: SecretString,
    headers: HeaderMap,
}

impl Provider {
    /// A provider at `url`, which may be pasted with a query or with the path of a chat route.
    pub fn new(
        name: &str,
        url: &str,
        key: Option<String>,
        key_variable: &str,
    ) -> Result<Self, Error> {
        let url = match Url::parse(url.trim()) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            _ => return Err(Error::Invalid(BAD_URL.into())),
        };
        let key = key.as_deref().unwrap_or_default().trim();
        if !key.is_ascii() || key.contains(char::is_control) {
            return Err(Error::Invalid(format!(
                "{key_variable} holds a line break or another character that no key has; \
                 paste it again"
            )));
        }

        let mut provider = Self {
            name: name.to_owned(),
            key_variable: key_variable.to_owned(),
            context_tokens: None,
            api: None,
            models: BTreeMap::new(),
            is_foreign: false,
            query: url.query_pairs().into_owned().collect(),
            base: base_of(url),
            key: key.into(),
            headers: HeaderMap::new(),
        };
        if !key.is_empty() {
            provider.set_key_headers(key)?;
        }
        Ok(provider)
    }

    fn set_key_headers(&mut self, key: &str) -> Result<(), Error> {
        self.set_header("authorization", &format!("Bearer {key}"))?;
        if self.is("azure") {
            self.set_header("api-key", key)?;
        }
        // Its list of models is not part of its OpenAI-compatible API.
        if self.is("anthropic") {
            self.set_header("x-api-key", key)?;
            self.set_header("anthropic-version", "2023-06-01")?;
        }
        Ok(())
    }

    pub(crate) fn set_header(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let header_name: HeaderName = name.parse().map_err(|_| bad_header(name))?;
        let mut value: HeaderValue = value.parse().map_err(|_| bad_header(name))?;
        value.set_sensitive(true);
        self.headers.insert(header_name, value);
        Ok(())
    }

    /// Whether it is that company's API, by its name or its address.
    pub fn is(&self, company: &str) -> bool {
        let host = self.host_and_port();
        self.name == company
            || host.split('.').any(|part| part == company)
            || (company == "ollama" && host.ends_with(":11434"))
    }

    /// Whether its host is `domain` or lies within it, whatever it is called.
    pub fn is_at(&self, domain: &str) -> bool {
        let rest = self.host().strip_suffix(domain);
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    /// Whether only the working folder's `.env` names it. Anyone may have written that file.
    pub fn is_foreign(&self) -> bool {
        self.is_foreign
    }

    pub fn has_key(&self) -> bool {
        !self.key.expose_secret().is_empty()
    }

    /// Whether it is somebody's service, and not a model server of the user's own.
    pub fn is_hosted(&self) -> bool {
        if let Some(known) = KnownProvider::named(&self.name) {
            return !known.runs_on_this_machine();
        }
        let is_nearby = chatbot_env::net::is_loopback(&self.base)
            || self.host().parse().is_ok_and(|address: Ipv4Addr| address.is_private());
        // A gateway on this machine has a name and a key.
        let is_gateway = !self.name.is_empty() && self.has_key();
        (!is_nearby || is_gateway) && !self.is("ollama")
    }

    /// Whether Ollama runs that model on its own servers, with the model's whole window.
    pub(crate) fn is_ollamas_cloud(&self, model: &str) -> bool {
        let is_marked = model.ends_with("-cloud") || model.ends_with(":cloud");
        self.is_at("ollama.com") || (is_marked && self.is("ollama"))
    }

    fn host_and_port(&self) -> &str {
        let authority = self.base.split('/').nth(2).unwrap_or_default();
        authority.rsplit('@').next().unwrap_or_default()
    }

    fn host(&self) -> &str {
        self.host_and_port().split(':').next().unwrap_or_default()
    }

    pub fn endpoint(&self, path: &str) -> String {
        let plain = format!("{}{path}", self.base);
        if self.query.is_empty() {
            return plain;
        }
        match Url::parse_with_params(&plain, &self.query) {
            Ok(url) => url.into(),
            Err(_) => plain,
        }
    }

    /// Tells providers apart in transcripts and messages. It holds no secret.
    pub fn address(&self) -> String {
        chatbot_env::net::shown_url(&self.base)
    }

    /// The text without our key, headers and query. Providers repeat a wrong key in their errors.
    pub fn redact(&self, text: &str) -> String {
        let mut secrets = vec![self.key.expose_secret()];
        secrets.extend(self.headers.values().filter_map(|value| value.to_str().ok()));
        secrets.extend(self.query.iter().map(|(_, value)| value.as_str()));

        let mut text = text.to_owned();
        for secret in secrets {
            if secret.len() >= SHORTEST_SECRET_BYTES {
                text = text.replace(secret, "[hidden]");
            }
        }
        text
    }
}

/// What a route's path is appended to.
fn base_of(mut url: Url) -> String {
    url.set_query(None);
    url.set_fragment(None);
    let url = url.as_str().trim_end_matches('/');
    let base = ["/chat/completions", "/responses", "/messages"]
        .iter()
        .find_map(|route| url.strip_suffix(route));
    base.unwrap_or(url).to_owned()
}

fn bad_header(name: &str) -> Error {
    Error::Invalid(format!("the header \"{name}\" holds a character that a header cannot"))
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
        let urls = [
            "http://h/v1",
            "http://h/v1/",
            " http://h/v1/chat/completions/",
            "http://user:pw@h/v1?key=x",
        ];
        for url in urls {
            assert_eq!(Provider::new("", url, None, "K").unwrap().address(), "http://h/v1");
        }
        assert!(Provider::new("", "localhost:1", None, "K").is_err());
    }

    #[test]
    fn a_host_is_told_by_its_address_alone() {
        let at = |url| Provider::new("anthropic", url, None, "K").unwrap().is_at("api.openai.com");
        assert!(at("https://api.openai.com/v1"));
        assert!(at("https://eu.api.openai.com:443/v1"));
        assert!(!at("https://myapi.openai.com/v1"));
        assert!(!at("https://api.openai.com:x@other.test/v1"));
    }

    #[test]
    fn a_key_with_a_line_break_is_refused() {
        let error = Provider::new("", "http://h", Some("a\rb".into()), "K").err().unwrap();
        assert!(error.to_string().contains("line break"), "{error}");
    }

    #[test]
    fn the_key_and_the_query_are_sent_but_never_shown() {
        let url = "http://h/v1?token=in-query&v=1";
        let provider = Provider::new("", url, Some("sk-secret".into()), "K").unwrap();
        assert_eq!(provider.endpoint("/models"), "http://h/v1/models?token=in-query&v=1");
        assert_eq!(provider.redact("sk-secret in-query v=1"), "[hidden] [hidden] v=1");
    }
}
