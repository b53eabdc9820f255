//! What all chats share.

use crate::{
    config::{Config, ConfigFile},
    error::{Error, ErrorKind, Result},
    noticing::Background,
};
use chatbot_env::{Settings, SettingsError};
use chatbot_files::Reader;
use chatbot_models::{Model, ModelOptions, providers::Providers};
use mcp_manager::{Answer, SessionManager};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};
use tokio_util::task::AbortOnDropHandle;

const MODELS_KEPT: usize = 64;

/// How an [`Engine`] reaches models. Start from the default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EngineOptions {
    /// The default endpoint, in place of `OPENAI_BASE_URL`.
    pub base_url: Option<String>,
    /// For every model. Where it has no state file or fallback window, those of the home and of
    /// `config.json` are used.
    pub model: ModelOptions,
    /// Models that the program has opened itself, as with a backend of its own. Chats name them by
    /// their labels.
    pub own_models: Vec<Arc<Model>>,
    /// What is learnt about models is not kept in the home.
    pub keeps_no_state: bool,
    /// With this, a project's standing files that were attached by path are read again when they change.
    pub file_reader: Option<Reader>,
}

/// The configuration, the models and the MCP connections that any number of chats share.
///
/// It holds no transcript, but all of its chats use the same keys and logins to tool servers.
/// Clones are cheap, and are the same engine.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

/// A download of an embedding model that nobody waits for.
#[derive(Default)]
pub(crate) struct MeaningSetUp {
    pub task: Option<AbortOnDropHandle<()>>,
    pub failure: Option<Error>,
}

impl MeaningSetUp {
    pub fn is_running(&self) -> bool {
        self.task.as_ref().is_some_and(|task| !task.is_finished())
    }
}

struct Shared {
    home: PathBuf,
    config: Mutex<Arc<Config>>,
    noticing: Background,
    meaning_set_up: Mutex<MeaningSetUp>,
    tool_servers: SessionManager,
    model_options: ModelOptions,
    own_models: Vec<Arc<Model>>,
    file_reader: Option<Reader>,
    providers: Mutex<Providers>,
    models: Mutex<HashMap<String, Arc<Model>>>,
}

impl Engine {
    /// Starts connecting to the MCP servers of `config`, and returns at once.
    ///
    /// # Panics
    /// Outside a tokio runtime, if `config` has a server.
    pub fn new(settings: Settings, config: Config, options: EngineOptions) -> Self {
        let home = settings.home().to_owned();
        let state = home.join("state");

        let mut server_options = mcp_manager::Options::default();
        server_options.token_folder = Some(state.join("oauth"));
        // Each call brings its own chat's questioner. A question that no call caused has no user.
        server_options.questioner = Some(Arc::new(|_| Box::pin(async { Answer::Decline })));
        let tool_servers = SessionManager::initialize_with(config.servers.clone(), server_options);

        let mut model_options = options.model;
        if !options.keeps_no_state {
            model_options.state_file.get_or_insert_with(|| state.join("models.json"));
        }

        Self(Arc::new(Shared {
            home,
            noticing: Background::default(),
            meaning_set_up: Mutex::default(),
            config: Mutex::new(Arc::new(config)),
            tool_servers,
            model_options,
            own_models: options.own_models,
            file_reader: options.file_reader,
            providers: Mutex::new(Providers { settings, base_url_flag: options.base_url }),
            models: Mutex::default(),
        }))
    }

    /// The configuration that it was made with, and what has been saved through it since.
    pub fn config(&self) -> Arc<Config> {
        lock(&self.0.config).clone()
    }

    /// For after a change to the file. Chats that start from now on have it.
    pub(crate) fn change_config(&self, change: impl FnOnce(&mut Config)) {
        change(Arc::make_mut(&mut lock(&self.0.config)));
    }

    /// The file as it is now. Only what we have just changed is taken from it, since a program may
    /// have made the engine with more.
    pub(crate) fn saved_config(&self) -> Result<Config> {
        Config::load(Some(self.config_file().path()), &self.providers().settings)
    }

    /// They are opened again, with the settings as they then are.
    pub(crate) fn drop_models(&self) {
        lock(&self.0.models).clear();
    }

    /// The connections to the MCP servers that offer tools: to check them, reconnect or log in.
    pub fn tool_servers(&self) -> &SessionManager {
        &self.0.tool_servers
    }

    /// The model that `label` names, such as `ollama:qwen3`. All chats share it.
    pub fn model(&self, label: &str) -> Result<Arc<Model>> {
        if let Some(model) = self.0.own_models.iter().find(|model| model.label() == label) {
            return Ok(model.clone());
        }
        if let Some(model) = lock(&self.0.models).get(label) {
            return Ok(model.clone());
        }
        let (config, options) = (self.config(), self.model_options());
        let providers = lock(&self.0.providers);
        let model = Model::open(label, &providers, &config.providers, &options)?;

        let mut models = lock(&self.0.models);
        // Labels may come from requests, and be anything.
        if models.len() >= MODELS_KEPT {
            models.retain(|_, model| Arc::strong_count(model) > 1 || model.is_built_in());
        }
        let shared = models.entry(label.to_owned()).or_insert_with(|| Arc::new(model));
        Ok(shared.clone())
    }

    /// The names that may precede the colon in a model's label.
    pub fn provider_names(&self) -> Vec<String> {
        Providers::names(&self.config().providers).map(str::to_owned).collect()
    }

    /// Saves a variable such as `OPENAI_API_KEY` in the home's `.env`, and returns that file's
    /// path. Chats that start from now on use it.
    pub fn save_setting(&self, name: &str, value: &str) -> Result<PathBuf> {
        self.change_settings(|settings| settings.save(name, value))
    }

    pub(crate) fn change_settings(
        &self,
        save: impl FnOnce(&mut Settings) -> Result<PathBuf, SettingsError>,
    ) -> Result<PathBuf> {
        let saved = save(&mut lock(&self.0.providers).settings);
        let path =
            saved.map_err(|error| Error::new(ErrorKind::Configuration, error.to_string()))?;
        self.drop_models();
        Ok(path)
    }

    /// Stops the readings for facts, which a later run takes up again.
    pub async fn stop_noticing(&self) {
        self.0.noticing.stop().await;
    }

    /// Ends the MCP connections, and returns when no process that they started is left. It also stops
    /// all work in the background.
    pub async fn close(&self) {
        self.meaning_set_up().task.take();
        self.stop_noticing().await;
        self.0.tool_servers.close().await;
    }

    pub(crate) fn providers(&self) -> MutexGuard<'_, Providers> {
        lock(&self.0.providers)
    }

    pub(crate) fn file_reader(&self) -> Option<&Reader> {
        self.0.file_reader.as_ref()
    }

    pub(crate) fn model_options(&self) -> ModelOptions {
        let mut options = self.0.model_options.clone();
        options.fallback_context_tokens =
            options.fallback_context_tokens.or(self.config().defaults.context_tokens);
        options
    }

    pub(crate) fn noticing(&self) -> &Background {
        &self.0.noticing
    }

    pub(crate) fn meaning_set_up(&self) -> MutexGuard<'_, MeaningSetUp> {
        lock(&self.0.meaning_set_up)
    }

    pub(crate) fn config_file(&self) -> ConfigFile {
        ConfigFile::new(self.config().path.as_deref(), &self.0.home)
    }

    pub(crate) fn setting(&self, name: &str) -> Option<String> {
        lock(&self.0.providers).settings.get(name)
    }

    /// The folder of `.env`, `config.json` and `state/`.
    pub fn home(&self) -> &Path {
        &self.0.home
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
