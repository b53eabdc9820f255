//! A model behind a provider: its retries, its quirks and its window.

mod failure;
mod frames;
mod provider;
mod reader;
mod remote;
mod request;
mod window;

pub use provider::{Provider, Providers, Unconfigured};
pub use reader::{Delta, Reply};
pub use request::Prompt;

use crate::config::{Config, Sampling};
use anyhow::{Result, anyhow};
use failure::Failure;
use reader::Reader;
use remote::Remote;
use request::{Dialect, Quirk};
use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
    time::Duration,
};
use tokio_util::sync::CancellationToken;
use window::{Learned, Notebook};

pub const DEFAULT_MODEL: &str = "gpt-4o-mini";
const RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const SMALLEST_WINDOW: usize = 256;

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

pub struct Model {
    /// As the user names it, with its provider.
    pub label: String,
    name: String,
    remote: Remote,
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
        config: &Config,
        label: &str,
        options: &ModelOptions,
    ) -> Result<Self> {
        let (provider, name) = providers.resolve(config, label)?;
        let wants_short_ids = provider.is("mistral") || name.to_lowercase().contains("stral");
        let quirks = [
            (Quirk::Streaming, !options.streams),
            (Quirk::LongCallIds, wants_short_ids),
            (Quirk::OutputLimitName, provider.is("openai") || provider.is("azure")),
        ];
        let model = Self {
            label: label.to_owned(),
            name,
            quirks: RefCell::new(
                quirks
                    .into_iter()
                    .filter(|(_, applies)| *applies)
                    .map(|(quirk, _)| quirk)
                    .collect(),
            ),
            chosen_window: options
                .context_tokens
                .or(provider.context_tokens)
                .or(config.defaults.context_tokens),
            // OpenAI's own list names no windows.
            reported_window: Cell::new(provider.is("openai").then_some(None)),
            learned: Cell::default(),
            notebook: Notebook(providers.settings.home().join("state").join("models.json")),
            remote: Remote::new(provider, options.stall)?,
        };
        model.learned.set(model.notebook.read(&model.notebook_key()));
        Ok(model)
    }

    fn notebook_key(&self) -> String {
        format!("{} {}", self.address(), self.name)
    }

    pub fn address(&self) -> String {
        self.remote.provider.address()
    }

    pub fn takes_tools(&self) -> bool {
        !self.quirks.borrow().contains(&Quirk::Tools)
    }

    /// The provider's models, named as `-m` takes them.
    pub async fn siblings(&self) -> Result<Vec<String>> {
        let list = self
            .remote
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

    /// The window in tokens, and where that figure comes from.
    pub fn window(&self) -> (usize, &'static str) {
        let is_ollama = self.remote.provider.is("ollama");
        let candidates = [
            (self.chosen_window, "as set"),
            (self.reported_window.get().flatten(), "reported by the provider"),
            (is_ollama.then_some(window::OLLAMA), "Ollama's default"),
            (window::known(&self.name), "known for this model"),
        ];
        let believed = candidates.into_iter().find_map(|(window, source)| Some((window?, source)));
        let (window, source) =
            believed.unwrap_or((window::CAUTIOUS, "a cautious default; set --context-tokens"));
        match self.learned.get().limit {
            Some(limit) if limit < window => {
                (limit.max(SMALLEST_WINDOW), "learned from an overflow")
            }
            _ => (window.max(SMALLEST_WINDOW), source),
        }
    }

    /// Asks the provider for the window, once. A short chat fits any, so callers put this off.
    pub async fn ask_window(&self) {
        if self.chosen_window.is_some() || self.reported_window.get().is_some() {
            return;
        }
        let patience = Duration::from_secs(3);
        let list = match self.remote.provider.is("ollama") {
            true => self.remote.loaded_models(patience).await,
            false => self.remote.models(patience).await.ok(),
        };
        let reported = list.and_then(|list| window::reported(&list, &self.name));
        self.reported_window.set(Some(reported));
        let learned = self.learned.get();
        if reported.is_some() && learned.reported.is_some_and(|earlier| Some(earlier) != reported) {
            self.learn(Learned { limit: None, reported: None, ..learned });
        }
    }

    /// Real tokens for each estimated one.
    pub fn token_ratio(&self) -> f64 {
        self.learned.get().ratio.filter(|ratio| ratio.is_finite()).unwrap_or(1.0).clamp(0.8, 4.0)
    }

    fn learn(&self, learned: Learned) {
        if self.learned.replace(learned) != learned {
            self.notebook.write(&self.notebook_key(), learned);
        }
    }

    /// Corrects later estimates by what the provider counted.
    pub fn calibrate(&self, estimated: usize, counted: u64) {
        let ratio = counted as f64 / estimated.max(1) as f64;
        let change = ratio.clamp(0.8, 4.0) / self.token_ratio();
        // A far lower count means a cached or cut prompt. Small changes are not worth a write, but
        // counting too few is the dangerous side.
        if ratio >= 0.6 && !(0.85..=1.03).contains(&change) {
            self.learn(Learned {
                ratio: Some((ratio * 103.0).ceil() / 100.0),
                ..self.learned.get()
            });
        }
    }

    fn learn_overflow(&self, failure: &Failure, estimated: usize) {
        let (window, learned) = (self.window().0, self.learned.get());
        let sent = (estimated as f64 * self.token_ratio()) as usize;
        let reported = self.reported_window.get().flatten();
        self.learn(match failure.named_limit() {
            Some(limit) if limit < window && limit < sent * 2 => {
                Learned { limit: Some(limit), reported, ..learned }
            }
            // The window is as we thought, so it is the estimate that is low.
            Some(limit) if self.token_ratio() < 4.0 => {
                let ratio =
                    self.token_ratio() * (limit as f64 / sent.max(1) as f64).max(1.0) * 1.15;
                Learned { limit: Some(limit), reported, ratio: Some(ratio) }
            }
            _ => Learned { limit: Some(window.min(sent) * 3 / 4), reported, ..learned },
        });
    }

    fn explain(&self, failure: &Failure) -> anyhow::Error {
        let provider = &self.remote.provider;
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
            let outcome = call
                .cancel
                .run_until_cancelled(self.remote.complete(&body, &mut reader, show))
                .await;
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
            let cause = self.remote.provider.redact(&failure.to_string());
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
