//! A model behind a provider: its retries, its quirks and its window.

mod failure;
mod frames;
#[cfg(feature = "local")]
mod local;
mod prompt;
mod quirk;
mod reader;
mod remote;
mod request;
mod sampling;
mod sizing;
mod window;

pub use chatbot_providers::{Provider, Providers};
pub use prompt::{Offer, Prompt, Shown, legal_name};
pub use reader::{Delta, Reply};
pub use sampling::{Sampling, temperature};

use anyhow::{Result, anyhow};
use failure::Failure;
use quirk::Quirk;
use reader::Reader;
use remote::Remote;
use request::{Body, Dialect};
use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
    time::Duration,
};
use tokio_util::sync::CancellationToken;
use window::{Learned, Notebook};

pub const DEFAULT_MODEL: &str = "gpt-4o-mini";
const BUILT_IN: &str = "builtin";
const RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct ModelOptions {
    pub context_tokens: Option<usize>,
    pub streams: bool,
    pub stall: Duration,
}

pub enum Stop {
    Finished,
    Interrupted,
    /// The request did not fit. [`Model::window`] is smaller now.
    Overflow(anyhow::Error),
    Failed(anyhow::Error),
}

enum Backend {
    Remote(Box<Remote>),
    #[cfg(feature = "local")]
    Local(local::Local),
}

/// The label of the built-in model, or of another that runs in its place.
pub fn built_in_label(name: Option<&str>) -> String {
    name.map_or(BUILT_IN.into(), |name| format!("{BUILT_IN}:{name}"))
}

pub struct Model {
    /// As the user names it, with its provider.
    pub label: String,
    name: String,
    backend: Backend,
    quirks: RefCell<HashSet<Quirk>>,
    chosen_window: Option<usize>,
    /// `None` until the provider has been asked.
    reported_window: Cell<Option<Option<usize>>>,
    learned: Cell<Learned>,
    notebook: Notebook,
}

impl Model {
    pub fn open(
        providers: &Providers,
        configured: &chatbot_providers::Configured,
        default_window: Option<usize>,
        label: &str,
        options: &ModelOptions,
    ) -> Result<Self> {
        let (backend, name) = match label.split_once(':').unwrap_or((label, "")) {
            #[cfg(feature = "local")]
            (BUILT_IN, name) => (Backend::Local(local::Local::new(name)), name.to_owned()),
            #[cfg(not(feature = "local"))]
            (BUILT_IN, _) => anyhow::bail!(crate::Misuse(
                "this build has no built-in model; build it without --no-default-features".into()
            )),
            _ => {
                let (provider, name) = providers.resolve(configured, label)?;
                (Backend::Remote(Remote::new(provider, options.stall)?.into()), name)
            }
        };
        let mut model = Self {
            label: label.to_owned(),
            name,
            backend,
            quirks: RefCell::default(),
            chosen_window: None,
            reported_window: Cell::default(),
            learned: Cell::default(),
            notebook: Notebook(providers.settings.home().join("state").join("models.json")),
        };
        let quirks = [
            (Quirk::Streaming, !options.streams),
            (
                Quirk::LongCallIds,
                model.is_at("mistral") || model.name.to_lowercase().contains("stral"),
            ),
            (Quirk::OutputLimitName, model.is_at("openai") || model.is_at("azure")),
            // A small model that guessed `end_session` would end the chat.
            (Quirk::Tools, model.remote().is_none()),
            (Quirk::Images, model.remote().is_none()),
        ];
        model.quirks = RefCell::new(
            quirks.into_iter().filter(|(_, applies)| *applies).map(|(quirk, _)| quirk).collect(),
        );
        model.chosen_window = options
            .context_tokens
            .or_else(|| model.remote()?.provider.context_tokens)
            .or(default_window);
        // OpenAI's own list names no windows.
        model.reported_window.set(model.is_at("openai").then_some(None));
        let mut learned = model.notebook.read(&model.notebook_key());
        learned
            .limit
            .take_if(|_| model.chosen_window.is_some() && model.chosen_window != learned.chosen);
        model.learned.set(learned);
        Ok(model)
    }

    fn remote(&self) -> Option<&Remote> {
        match &self.backend {
            Backend::Remote(remote) => Some(remote),
            #[cfg(feature = "local")]
            Backend::Local(_) => None,
        }
    }

    fn is_at(&self, company: &str) -> bool {
        self.remote().is_some_and(|remote| remote.provider.is(company))
    }

    /// Whether using it would start a download.
    pub fn needs_download(&self) -> bool {
        match &self.backend {
            Backend::Remote(_) => false,
            #[cfg(feature = "local")]
            Backend::Local(local) => !local.is_on_disk(),
        }
    }

    /// Gets a model that runs here ready to answer.
    #[cfg_attr(not(feature = "local"), allow(unused_variables))]
    pub async fn load(&self, show: &mut dyn FnMut(Delta)) -> Result<()> {
        match &self.backend {
            Backend::Remote(_) => Ok(()),
            #[cfg(feature = "local")]
            Backend::Local(local) => local
                .run(None, &mut Reader::default(), show)
                .await
                .map_err(|failure| self.explain(&failure)),
        }
    }

    async fn attempt(
        &self,
        body: &Body,
        reader: &mut Reader,
        show: &mut dyn FnMut(Delta),
    ) -> Result<(), Failure> {
        match &self.backend {
            Backend::Remote(remote) => remote.complete(body, reader, show).await,
            #[cfg(feature = "local")]
            Backend::Local(local) => local.run(Some(serde_json::json!(body)), reader, show).await,
        }
    }

    fn notebook_key(&self) -> String {
        format!("{} {}", self.address(), self.name)
    }

    pub fn address(&self) -> String {
        self.remote().map_or("this machine".into(), |remote| remote.provider.address())
    }

    pub fn takes_tools(&self) -> bool {
        !self.quirks.borrow().contains(&Quirk::Tools)
    }

    /// The provider's models, named as `-m` takes them.
    pub async fn siblings(&self) -> Result<Vec<String>> {
        let Some(remote) = self.remote() else { return Ok(vec![self.label.clone()]) };
        let list = remote
            .models(Duration::from_secs(10))
            .await
            .map_err(|failure| self.explain(&failure))?;
        let prefix = self.label.strip_suffix(&self.name).unwrap_or_default();
        let mut names: Vec<_> = window::listed(&list)
            .iter()
            .filter_map(window::name_of)
            .map(|name| format!("{prefix}{name}"))
            .collect();
        names.sort();
        Ok(names)
    }

    fn explain(&self, failure: &Failure) -> anyhow::Error {
        let Some(Remote { provider, .. }) = self.remote() else { return anyhow!("{failure}") };
        let advice = failure
            .advice(&provider.key_variable, &self.name)
            .map(|advice| format!("\n{advice}"))
            .unwrap_or_default();
        anyhow!("{} failed: {}{advice}", self.label, provider.redact(&failure.to_string()))
    }

    /// Gets one reply. Whatever came of it is returned, however it stopped.
    pub async fn complete(
        &self,
        call: Call<'_>,
        show: &mut dyn FnMut(Delta),
        notify: &dyn Fn(String),
    ) -> (Reply, Stop) {
        let mut retries = 0..RETRIES;
        loop {
            let dialect = Dialect {
                model: &self.name,
                address: &self.address(),
                sampling: call.sampling,
                quirks: &self.quirks.borrow().clone(),
            };
            let body = request::build(call.prompt, &dialect);
            let mut reader = Reader::default();
            let outcome =
                call.cancel.run_until_cancelled(self.attempt(&body, &mut reader, show)).await;
            let reply = reader.into_reply();
            let failure = match outcome {
                None => return (reply, Stop::Interrupted),
                Some(Ok(())) => return (reply, Stop::Finished),
                Some(Err(failure)) if !reply.text.is_empty() => {
                    return (reply, Stop::Failed(self.explain(&failure)));
                }
                Some(Err(failure)) => failure,
            };
            if failure.is_overflow() {
                self.learn_overflow(&failure, call.estimated_tokens);
                return (reply, Stop::Overflow(self.explain(&failure)));
            }
            if let Some((quirk, what)) = Quirk::explaining(&failure, &body, dialect.quirks) {
                self.quirks.borrow_mut().insert(quirk);
                notify(format!("{} does not take {what}; going on without.", self.label));
                continue;
            }
            let Some(retry) =
                retries.next().filter(|_| call.retries && failure.is_worth_retrying())
            else {
                return (reply, Stop::Failed(self.explain(&failure)));
            };
            let wait =
                failure.retry_after.unwrap_or(FIRST_BACKOFF * 2_u32.pow(retry)).min(LONGEST_WAIT);
            let cause = self
                .remote()
                .map(|remote| remote.provider.redact(&failure.to_string()))
                .unwrap_or_default();
            notify(format!(
                "{cause} - retrying in {:.1} s ({} of {RETRIES})",
                wait.as_secs_f32(),
                retry + 1
            ));
            if call.cancel.run_until_cancelled(tokio::time::sleep(wait)).await.is_none() {
                return (reply, Stop::Interrupted);
            }
        }
    }
}

pub struct Call<'a> {
    pub prompt: &'a Prompt,
    pub sampling: &'a Sampling,
    /// Before correction by [`Model::token_ratio`].
    pub estimated_tokens: usize,
    pub cancel: &'a CancellationToken,
    /// Whether a busy provider is waited for.
    pub retries: bool,
}

/// A mistake in the command line or the configuration, which exits with status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Misuse(pub String);
