//! Finds models for a user who has set none up, and tries a key before it is saved.

use crate::{
    engine::Engine,
    error::{ErrorKind, Result},
};
use chatbot_models::{Model, Provider, default_model};
use chatbot_providers::KnownProvider;
use futures::future::join_all;
use std::{path::PathBuf, time::Duration};

const LOCAL_SERVERS: [&str; 2] = ["ollama", "lmstudio"];
/// A server on this machine answers at once, or is not there.
const LOOKING_TIME: Duration = Duration::from_secs(2);
const DEFAULT_ENDPOINT: &str = "openai";
const URL_VARIABLE: &str = "OPENAI_BASE_URL";
const MODEL_VARIABLE: &str = "OPENAI_MODEL";

/// A model that could be used now.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FoundModel {
    /// Such as `ollama:qwen3`.
    pub label: String,
    /// How it was found, in words for the user.
    pub reason: String,
}

/// What a user gives to set a model up.
#[derive(Clone)]
#[non_exhaustive]
pub enum ModelChoice {
    /// A provider's key.
    Key(String),
    /// The address of an OpenAI-compatible server.
    Url(String),
    /// A model's label.
    Model(String),
}

/// Where a [`ModelChoice`] went.
#[derive(Clone, Debug)]
#[non_exhaustive]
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
        let trial = match choice {
            ModelChoice::Key(key) => self.try_key(key).await,
            ModelChoice::Model(label) => self.try_key_of(label).await,
            ModelChoice::Url(url) => {
                Provider::new("", url, None, "").map_err(chatbot_models::Error::from)?;
                Ok(())
            }
        };
        let warning = match trial {
            Err(error) if matches!(error.kind(), ErrorKind::Configuration | ErrorKind::NoModel) => {
                return Err(error);
            }
            // A provider that is out of reach says nothing against the key.
            Err(error) => Some(format!("the key could not be tried: {error}")),
            Ok(()) => None,
        };
        let (name, path) = match choice {
            ModelChoice::Key(key) => self.save_key(key)?,
            ModelChoice::Model(label) => self.save_model(label)?,
            ModelChoice::Url(url) => (URL_VARIABLE, self.save_setting(URL_VARIABLE, url)?),
        };
        let mut model = None;
        if let ModelChoice::Url(url) = choice {
            model = self.stand_in_at(url).await;
        }
        if let Some(label) = &model {
            self.save_model(label)?;
        }
        Ok(SavedChoice { name, path, warning, model })
    }

    /// The label of one of that server's models, if the user has named none and it lacks the usual
    /// one. It is asked with no key, since ours may be another server's.
    async fn stand_in_at(&self, url: &str) -> Option<String> {
        if self.setting(MODEL_VARIABLE).is_some() || self.config().defaults.model.is_some() {
            return None;
        }
        let provider = Provider::new("", url, None, "").ok()?;
        let server = Model::at_provider(provider, "", self.model_options()).ok()?;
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

    /// Asks the provider whose key this looks like whether it is good. A key that is refused gives
    /// [`ErrorKind::Configuration`]; any other error says only that
    /// it could not be tried.
    async fn try_key(&self, key: &str) -> Result<()> {
        let provider = self.providers().with_key(&self.config().providers, key);
        let provider = provider.map_err(chatbot_models::Error::from)?;
        Ok(Model::at_provider(provider, "", self.model_options())?.try_key().await?)
    }

    /// As [`Self::try_key`], for the key that a model would be asked with.
    async fn try_key_of(&self, label: &str) -> Result<()> {
        Ok(self.model(label)?.try_key().await?)
    }

    /// Saves a key in the home's `.env`, with a first model unless it is OpenAI's. Returns the
    /// variable's name and the file's path.
    fn save_key(&self, key: &str) -> Result<(&'static str, PathBuf)> {
        let issuer = KnownProvider::issuer_of(key);
        if let Some(KnownProvider { name, first_model: Some(model), .. }) = issuer {
            self.save_model(&format!("{name}:{model}"))?;
        }
        let variable = issuer.map_or("OPENAI_API_KEY", |issuer| issuer.key_variable);
        Ok((variable, self.save_setting(variable, key)?))
    }

    /// As [`Self::save_key`], for the label of the model that chats start with.
    fn save_model(&self, label: &str) -> Result<(&'static str, PathBuf)> {
        Ok((MODEL_VARIABLE, self.save_setting(MODEL_VARIABLE, label)?))
    }
}

/// The labels of those that its server lists at once.
async fn chat_models_beside(model: &Model) -> Vec<String> {
    let Ok(Ok(listed)) = tokio::time::timeout(LOOKING_TIME, model.provider_models()).await else {
        return Vec::new();
    };
    listed.into_iter().map(|model| model.name).filter(|name| is_worth_offering(name)).collect()
}

/// The name may go into `.env`, where it must stay one value.
fn is_worth_offering(name: &str) -> bool {
    let is_plain = |character: char| character.is_alphanumeric() || "-_.:/@+".contains(character);
    name.chars().all(is_plain) && !name.contains("embed")
}
