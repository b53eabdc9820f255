//! A backend with what all formats share: the catalogue's entry, and safe errors.

use crate::{
    backend::{Backend, ListedModel},
    catalogue::{Assumed, CatalogueEntry, Window, WindowSource, assumed_of},
    demands::Demands,
    error::Error,
    event::EventSink,
    failure::Failure,
    formats, label,
    learned_limits::LimitReport,
    options::ModelOptions,
    providers::{Configured, ModelFacts, Provider, Providers},
    recording::Recording,
};
use session_core::Advice;
use std::{fmt, sync::Arc};

/// Each token costs the built-in model 0.15 to 0.4 MB, and reading them is its slow part.
const BUILT_IN_WINDOW: Window = Window { tokens: 4_096, source: WindowSource::BuiltInDefault };
const THIS_MACHINE: &str = "this machine";

/// A model that can be asked for replies, by many callers at once.
pub struct Model {
    label: String,
    /// As its provider knows it.
    name: String,
    /// `None` for a model that runs in this process.
    provider: Option<Provider>,
    pub(crate) backend: Box<dyn Backend>,
    pub(crate) entry: Arc<CatalogueEntry>,
}

impl Model {
    /// Opens the model that `label` names, such as `gpt-6-luna`, `ollama:qwen3` or `builtin`.
    /// Nothing is sent or loaded until it is used.
    pub fn open(
        label: &str,
        providers: &Providers,
        configured: &Configured,
        options: &ModelOptions,
    ) -> Result<Self, Error> {
        let mut model = match label::built_in_name(label) {
            Some(name) => Self::built_in(name, options)?,
            None => {
                let (provider, name) = providers.resolve(configured, label)?;
                Self::at_provider(provider, &name, options)?
            }
        };
        model.label = label.to_owned();
        Ok(model)
    }

    pub fn at_provider(
        provider: Provider,
        name: &str,
        options: &ModelOptions,
    ) -> Result<Self, Error> {
        let assumed = assumed_of(Some(&provider), name);
        let entry =
            CatalogueEntry::new(assumed, Some(&provider), &provider.address(), name, options);
        let entry = Arc::new(entry);
        let backend = formats::open_remote(&provider, name, entry.clone(), options)?;
        Ok(Self {
            label: name.to_owned(),
            name: name.to_owned(),
            provider: Some(provider),
            backend,
            entry,
        })
    }

    #[cfg(test)]
    pub(crate) fn with_backend(
        name: &str,
        backend: Box<dyn Backend>,
        options: &ModelOptions,
    ) -> Self {
        Self::on_this_machine(name, backend, assumed_of(None, name), options)
    }

    fn built_in(name: &str, options: &ModelOptions) -> Result<Self, Error> {
        let assumed = Assumed { window: BUILT_IN_WINDOW, facts: ModelFacts::default() };
        Ok(Self::on_this_machine(name, formats::open_built_in(name)?, assumed, options))
    }

    fn on_this_machine(
        name: &str,
        backend: Box<dyn Backend>,
        assumed: Assumed,
        options: &ModelOptions,
    ) -> Self {
        let entry = Arc::new(CatalogueEntry::new(assumed, None, THIS_MACHINE, name, options));
        Self { label: name.to_owned(), name: name.to_owned(), provider: None, backend, entry }
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    /// Where it runs. The text holds no secret.
    pub fn address(&self) -> String {
        self.provider.as_ref().map_or_else(|| THIS_MACHINE.to_owned(), Provider::address)
    }

    /// Whether it can be offered tools. This turns false if its provider refuses them.
    pub fn takes_tools(&self) -> bool {
        self.backend.takes_tools()
    }

    /// Whether its provider has a tool for that. This turns false if the provider refuses it.
    pub fn can_search_web(&self) -> bool {
        self.backend.can_search_web()
    }

    /// The words in a recording, for a model that turns speech into text.
    pub async fn transcribe(&self, recording: Recording) -> Result<String, Error> {
        self.backend.transcribe(recording).await.map_err(|failure| {
            let mut error = self.failed(&failure);
            // The usual advice is about the chat's model.
            if let Error::Failed { advice: advice @ Some(Advice::ChooseModel), .. } = &mut error {
                *advice = Some(Advice::SetUpTranscription);
            }
            error
        })
    }

    /// The name of a demand that it is known not to meet.
    pub fn unmet(&self, demands: &Demands) -> Option<String> {
        self.backend.unmet(demands)
    }

    pub fn needs_download(&self) -> bool {
        self.backend.needs_download()
    }

    /// Gets a model that runs here ready to answer. The first reply does so otherwise.
    pub async fn load(&self, emit: &mut EventSink<'_>) -> Result<(), Error> {
        let loaded = self.backend.load(emit).await;
        loaded.map_err(|failure| self.failed(&failure))
    }

    /// All models that its provider has, in the order of their labels.
    pub async fn provider_models(&self) -> Result<Vec<ListedModel>, Error> {
        let listed = self.backend.list_models().await;
        let mut models = listed.map_err(|failure| self.failed(&failure))?;

        let prefix = self.label.strip_suffix(&self.name).unwrap_or_default();
        for model in &mut models {
            if let Some(provider) = &self.provider {
                let configured = provider.models.get(&model.name).cloned().unwrap_or_default();
                let assumed = assumed_of(Some(provider), &model.name).facts;
                model.facts = configured.or(&model.facts).or(&assumed);
                model.facts.api = provider.api.or(model.facts.api);
            }
            model.name.insert_str(0, prefix);
        }
        models.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(models)
    }

    /// Makes a request that costs nothing. It fails with [`Error::WrongKey`] if the key is refused.
    pub async fn try_key(&self) -> Result<(), Error> {
        match self.backend.try_key().await {
            Ok(()) => Ok(()),
            Err(failure) if failure.is_about_wrong_key() => Err(Error::WrongKey(format!(
                "{} refuses the key ({})",
                self.address(),
                self.without_secrets(&failure)
            ))),
            Err(failure) => Err(Error::failed(self.without_secrets(&failure))),
        }
    }

    /// How many tokens it can take, as far as is known now.
    pub fn window(&self) -> Window {
        self.entry.window()
    }

    /// Its format, limits, abilities and price, as far as they are known now.
    pub fn facts(&self) -> ModelFacts {
        self.entry.facts()
    }

    /// Those of its facts that the user has set.
    pub fn configured_facts(&self) -> &ModelFacts {
        &self.entry.configured
    }

    /// It runs in this process, and so is small, and slow to read.
    pub fn is_built_in(&self) -> bool {
        self.provider.is_none()
    }

    /// `None` for a model that runs in this process.
    pub fn provider(&self) -> Option<&Provider> {
        self.provider.as_ref()
    }

    /// What errors have taught about it, and has not expired.
    pub fn learned_limits(&self) -> Vec<LimitReport> {
        self.entry.learned_limits().described()
    }

    /// Asks the provider for the window and the other facts, unless that can tell nothing new. It
    /// takes a request, so a caller whose prompt fits any window can put it off.
    pub async fn ask_for_facts(&self, emit: &mut EventSink<'_>) {
        self.backend.ask_for_facts(emit).await;
    }

    /// Real tokens for each one that the caller estimates.
    pub fn token_ratio(&self) -> f64 {
        self.entry.token_ratio()
    }

    /// Corrects [`Self::token_ratio`] by what the provider counted for a prompt of text alone.
    pub fn calibrate(&self, estimated_tokens: usize, counted_tokens: u64) {
        self.entry.calibrate(estimated_tokens, counted_tokens);
    }

    pub(crate) fn failed(&self, failure: &Failure) -> Error {
        let key_variable = self.provider.as_ref().map(|provider| provider.key_variable.as_str());
        let (advice, fault) = (failure.advice(key_variable), failure.fault());
        Error::Failed { message: self.explain(failure), advice, fault }
    }

    /// The cause, and on a line of its own the way out.
    pub(crate) fn explain(&self, failure: &Failure) -> String {
        let cause = self.without_secrets(failure);
        if self.is_built_in() {
            return cause;
        }
        // A provider that is only asked for its models has no model's name after its own.
        let label = Some(self.label.trim_end_matches(':')).filter(|label| !label.is_empty());
        let failed = format!("{} failed: {cause}", label.unwrap_or("the server"));
        match failure.hint(&self.name) {
            Some(hint) => format!("{failed}\n{hint}"),
            None => failed,
        }
    }

    pub(crate) fn without_secrets(&self, failure: &Failure) -> String {
        match &self.provider {
            Some(provider) => provider.redact(&failure.to_string()),
            None => failure.to_string(),
        }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Model").field("label", &self.label).finish_non_exhaustive()
    }
}
