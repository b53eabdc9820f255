//! Finds models for a user who has set none up, and tries a key before it is saved.

use super::providers::chat_models_at;
use crate::{
    engine::Engine,
    error::{Error, ErrorKind, Result},
};
use chatbot_models::{Model, Provider, default_model, providers::KnownProvider};
use futures::future::join_all;
use std::{path::PathBuf, time::Duration};

const LOCAL_SERVERS: [&str; 2] = ["ollama", "lmstudio"];
/// A server on this machine answers at once, or is not there.
const LOOKING_TIME: Duration = Duration::from_secs(2);
pub(super) const DEFAULT_ENDPOINT: &str = "openai";
const URL_VARIABLE: &str = "OPENAI_BASE_URL";
const KEY_VARIABLE: &str = "OPENAI_API_KEY";
pub(super) const MODEL_VARIABLE: &str = "OPENAI_MODEL";
const UNKNOWN_KEY: &str = "this key does not show whose it is, so it was sent nowhere; \
    choose its provider, or give it with your own server's address";
const FIXED_ENDPOINT: &str = "--base-url or OPENAI_BASE_URL in the environment names another server, \
    which would get this key; start again without that";

/// A model that could be used now.
#[derive(Clone, Debug, PartialEq)]
pub struct FoundModel {
    /// Such as `ollama:qwen3`.
    pub label: String,
    /// How it was found, in words for the user.
    pub reason: String,
}

/// What a user gives to set a model up.
#[derive(Clone)]
pub enum ModelChoice {
    /// A hosted provider's key.
    Key {
        /// The key.
        key: String,
        /// One of [`Engine::key_issuers`]. Without it, the key's shape must tell.
        issuer: Option<String>,
    },
    /// An OpenAI-compatible server, which becomes the default endpoint.
    Server {
        /// Its address.
        url: String,
        /// Its key. Without one, the saved key is kept only if the address is the same.
        key: Option<String>,
    },
    /// A model's label.
    Model(String),
}

/// Where a [`ModelChoice`] went.
#[derive(Clone, Debug)]
pub struct SavedChoice {
    /// The variable's name.
    pub name: &'static str,
    /// The home's `.env`.
    pub path: PathBuf,
    /// Why its key could not be tried, if it could not.
    pub warning: Option<String>,
    /// The model that was saved with a URL, because that server lacks the default one.
    pub model: Option<String>,
}

impl Engine {
    /// Tries the choice, and saves it unless it is refused. Chats that start from now on use it.
    pub async fn set_up(&self, choice: &ModelChoice) -> Result<SavedChoice> {
        if let ModelChoice::Key { key, .. } | ModelChoice::Server { key: Some(key), .. } = choice
            && key.contains(char::is_whitespace)
        {
            return Err(Error::new(
                ErrorKind::Configuration,
                "a key has no spaces; paste it alone",
            ));
        }
        match choice {
            ModelChoice::Key { key, issuer } => self.set_up_key(key, issuer.as_deref()).await,
            ModelChoice::Server { url, key } => self.set_up_server(url, key.as_deref()).await,
            ModelChoice::Model(label) => {
                let warning = warning_of(self.try_key_of(label).await)?;
                let path = self.save_setting(MODEL_VARIABLE, label)?;
                Ok(SavedChoice { name: MODEL_VARIABLE, path, warning, model: None })
            }
        }
    }

    /// The names of the providers that a key alone sets up.
    pub fn key_issuers() -> Vec<&'static str> {
        KnownProvider::issuers().collect()
    }

    /// The key's issuer, by name and as a provider with that key.
    pub(super) fn provider_of_key(
        &self,
        key: &str,
        issuer: Option<&str>,
    ) -> Result<(&'static str, Provider)> {
        let issuer = issuer.or(KnownProvider::issuer_of(key));
        let Some(issuer) = KnownProvider::issuers().find(|name| Some(*name) == issuer) else {
            return Err(Error::new(ErrorKind::UnknownKey, UNKNOWN_KEY));
        };
        let known = KnownProvider::named(issuer);
        let has_fixed_endpoint = {
            let providers = self.providers();
            providers.base_url_flag.is_some() || providers.settings.has_fixed_endpoint()
        };
        if known.is_none() && has_fixed_endpoint {
            return Err(Error::new(ErrorKind::Configuration, FIXED_ENDPOINT));
        }

        let provider = self.providers().with_key(&self.config().providers, issuer, key);
        Ok((issuer, provider.map_err(chatbot_models::Error::from)?))
    }

    async fn set_up_key(&self, key: &str, issuer: Option<&str>) -> Result<SavedChoice> {
        let (issuer, provider) = self.provider_of_key(key, issuer)?;
        let known = KnownProvider::named(issuer);
        let warning = warning_of(self.try_key_at(provider).await)?;
        let path = self.change_settings(|settings| {
            let Some(known) = known else {
                // That was a model of the server which OpenAI now replaces.
                if settings.saved_endpoint().0.is_some() {
                    settings.save_all(&[(MODEL_VARIABLE, None)])?;
                }
                return settings.save_endpoint(None, Some(key));
            };
            let label = known.first_model.map(|model| format!("{issuer}:{model}"));
            settings
                .save_all(&[(MODEL_VARIABLE, label.as_deref()), (known.key_variable, Some(key))])
        })?;
        let name = known.map_or(KEY_VARIABLE, |known| known.key_variable);
        Ok(SavedChoice { name, path, warning, model: None })
    }

    async fn set_up_server(&self, url: &str, key: Option<&str>) -> Result<SavedChoice> {
        let (in_force, saved_key) = {
            let providers = self.providers();
            let fixed = providers
                .settings
                .get(URL_VARIABLE)
                .filter(|_| providers.settings.has_fixed_endpoint());
            let (saved_url, saved_key) = providers.settings.saved_endpoint();
            let saved_key = saved_key.filter(|_| saved_url == Some(url)).map(str::to_owned);
            (providers.base_url_flag.clone().or(fixed), saved_key)
        };
        // The key would go to that one.
        if key.is_some() && in_force.is_some_and(|in_force| in_force != url) {
            return Err(Error::new(ErrorKind::Configuration, FIXED_ENDPOINT));
        }

        let key = key.map(str::to_owned).or(saved_key);
        let provider = Provider::new("", url, key.clone(), KEY_VARIABLE)
            .map_err(chatbot_models::Error::from)?;
        let mut warning = None;
        if key.is_some() {
            warning = warning_of(self.try_key_at(provider.clone()).await)?;
        }
        let path =
            self.change_settings(|settings| settings.save_endpoint(Some(url), key.as_deref()))?;

        let model = self.stand_in_at(provider).await;
        if let Some(label) = &model {
            self.save_setting(MODEL_VARIABLE, label)?;
        }
        Ok(SavedChoice { name: URL_VARIABLE, path, warning, model })
    }

    /// The label of one of that server's models, if the user has named none and it lacks the usual
    /// one.
    pub(crate) async fn stand_in_at(&self, provider: Provider) -> Option<String> {
        if self.setting(MODEL_VARIABLE).is_some()
            || self.config().defaults.model.is_some()
            || provider.is_at("api.openai.com")
        {
            return None;
        }
        let server = Model::at_provider(provider, "", &self.model_options()).ok()?;
        let names = chat_models_beside(&server).await;

        let usual = default_model(&self.providers());
        if names.iter().any(|name| name == usual) {
            return None;
        }
        // Without the prefix, `mistral:7b` would be asked for at Mistral.
        names.first().map(|name| format!("{DEFAULT_ENDPOINT}:{name}"))
    }

    /// One model of each provider whose key is set, and of each local server that is running.
    /// Nothing is sent to a hosted provider.
    pub async fn find_models(&self) -> Vec<FoundModel> {
        let mut found = Vec::new();
        for known in KnownProvider::all() {
            if let Some(model) = known.first_model
                && self.setting(known.key_variable).is_some()
            {
                let label = format!("{}:{model}", known.name);
                found.push(FoundModel { label, reason: format!("{} is set", known.key_variable) });
            }
        }
        let running = join_all(LOCAL_SERVERS.map(|name| self.model_running_at(name))).await;
        found.extend(running.into_iter().flatten());
        found
    }

    async fn model_running_at(&self, provider: &str) -> Option<FoundModel> {
        let server = self.model(&format!("{provider}:")).ok()?;
        let label = chat_models_beside(&server).await.into_iter().next()?;
        Some(FoundModel { label, reason: format!("it is running at {}", server.address()) })
    }

    /// A key that is refused gives [`ErrorKind::Configuration`]. Any other error says only that it
    /// could not be tried.
    async fn try_key_at(&self, provider: Provider) -> Result<()> {
        Ok(Model::at_provider(provider, "", &self.model_options())?.try_key().await?)
    }

    /// As [`Self::try_key_at`], for the key that a model would be asked with.
    async fn try_key_of(&self, label: &str) -> Result<()> {
        Ok(self.model(label)?.try_key().await?)
    }
}

/// Fails if the trial refused the key. A provider that is out of reach says nothing against it.
fn warning_of(trial: Result<()>) -> Result<Option<String>> {
    match trial {
        Err(error) if matches!(error.kind(), ErrorKind::Configuration | ErrorKind::NoModel) => {
            Err(error)
        }
        Err(error) => Ok(Some(format!("the key could not be tried: {error}"))),
        Ok(()) => Ok(None),
    }
}

/// The labels of those that its server lists at once.
async fn chat_models_beside(model: &Model) -> Vec<String> {
    let listed = tokio::time::timeout(LOOKING_TIME, chat_models_at(model)).await;
    listed.into_iter().flatten().flatten().map(|model| model.name).collect()
}

/// The name may go into `.env`, where it must stay one value.
pub(super) fn is_worth_offering(name: &str) -> bool {
    let is_plain = |character: char| character.is_alphanumeric() || "-_.:/@+".contains(character);
    name.chars().all(is_plain) && !name.contains("embed")
}
