//! A backend with what all formats share: retries, cancellation, the window and safe errors.

use crate::{
    backend::Backend,
    error::Error,
    event::{EventSink, ModelEvent},
    failure::{Failure, FailureKind},
    formats, label,
    options::ModelOptions,
    reply::{Reply, ReplyEnding},
    request::{Request, Retries},
    window::{Window, WindowSource, WindowTracker, defaults},
};
use chatbot_providers::{Configured, Provider, Providers};
use std::{fmt, time::Duration};
use tokio_util::sync::CancellationToken;

const RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// A model that can be asked for replies, by many callers at once.
pub struct Model {
    label: String,
    /// As its provider knows it.
    name: String,
    /// `None` for a model that runs in this process.
    provider: Option<Provider>,
    backend: Box<dyn Backend>,
    window: WindowTracker,
}

impl Model {
    /// Opens the model that `label` names, such as `gpt-4o-mini`, `ollama:qwen3` or `builtin`.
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

    /// Opens the model that `provider` knows as `name`.
    pub fn at_provider(
        provider: Provider,
        name: &str,
        options: &ModelOptions,
    ) -> Result<Self, Error> {
        let backend = formats::open_remote(&provider, name, options)?;
        let assumed = defaults::assumed_at(&provider, name);
        Ok(Self::new(name, Some(provider), backend, assumed, options))
    }

    /// A model with a backend of your own.
    pub fn with_backend(name: &str, backend: Box<dyn Backend>, options: &ModelOptions) -> Self {
        Self::new(name, None, backend, defaults::assumed_by_name(name), options)
    }

    fn built_in(name: &str, options: &ModelOptions) -> Result<Self, Error> {
        let backend = formats::open_built_in(name)?;
        let assumed = Window { tokens: defaults::BUILT_IN, source: WindowSource::BuiltInDefault };
        Ok(Self::new(name, None, backend, assumed, options))
    }

    fn new(
        name: &str,
        provider: Option<Provider>,
        backend: Box<dyn Backend>,
        assumed: Window,
        options: &ModelOptions,
    ) -> Self {
        let configured = provider.as_ref().and_then(|provider| provider.context_tokens);
        let chosen = options.context_tokens.or(configured).or(options.fallback_context_tokens);
        let state_key = format!("{} {name}", address_of(provider.as_ref()));
        let window = WindowTracker::new(assumed, chosen, options.state_file.clone(), state_key);
        Self { label: name.to_owned(), name: name.to_owned(), provider, backend, window }
    }

    /// The name by which it was opened.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Where it runs. The text holds no secret.
    pub fn address(&self) -> String {
        address_of(self.provider.as_ref())
    }

    /// Whether it can be offered tools. This turns false if its provider refuses them.
    pub fn takes_tools(&self) -> bool {
        self.backend.takes_tools()
    }

    /// Whether using it would start a download.
    pub fn needs_download(&self) -> bool {
        self.backend.needs_download()
    }

    /// Gets a model that runs here ready to answer. The first reply does so otherwise.
    pub async fn load(&self, emit: &mut EventSink<'_>) -> Result<(), Error> {
        let loaded = self.backend.load(emit).await;
        loaded.map_err(|failure| Error::Failed(self.explain(&failure)))
    }

    /// The labels of all models that its provider has, in order.
    pub async fn provider_models(&self) -> Result<Vec<String>, Error> {
        let listed = self.backend.list_models().await;
        let names = listed.map_err(|failure| Error::Failed(self.explain(&failure)))?;

        let prefix = self.label.strip_suffix(&self.name).unwrap_or_default();
        let mut labels: Vec<String> = names.iter().map(|name| format!("{prefix}{name}")).collect();
        labels.sort();
        Ok(labels)
    }

    /// How many tokens it can take, as far as is known now.
    pub fn window(&self) -> Window {
        self.window.current()
    }

    /// Asks the provider for the window, unless that was done or the window was set. It takes a
    /// request, so a caller whose prompt fits any window can put it off.
    pub async fn ask_for_window(&self) {
        if self.window.wants_report() {
            let reported = self.backend.report_window().await;
            self.window.record_report(reported);
        }
    }

    /// Real tokens for each one that the caller estimates.
    pub fn token_ratio(&self) -> f64 {
        self.window.token_ratio()
    }

    /// Corrects [`Self::token_ratio`] by what the provider counted for a prompt of text alone.
    pub fn calibrate(&self, estimated_tokens: usize, counted_tokens: u64) {
        self.window.calibrate(estimated_tokens, counted_tokens);
    }

    /// Gets one reply, and passes its events to `emit` as they come. Whatever came of it is
    /// returned, also after a failure or a cancellation.
    pub async fn complete(
        &self,
        request: &Request<'_>,
        emit: &mut EventSink<'_>,
        cancel: &CancellationToken,
    ) -> Reply {
        let mut retries = 0;
        loop {
            let mut reply = Reply::default();
            let mut record = |event: ModelEvent| {
                reply.record(&event);
                emit(event);
            };
            let attempt = self.backend.complete(request, &mut record);
            let failure = match cancel.run_until_cancelled(attempt).await {
                None => return reply.unfinished(ReplyEnding::Cancelled),
                Some(Ok(())) => return reply,
                Some(Err(failure)) => failure,
            };

            // The user has seen the text, so a second attempt would say it twice.
            let kind = if reply.text.is_empty() { failure.kind() } else { FailureKind::Final };
            match kind {
                FailureKind::Overflow { limit } => {
                    self.window.record_overflow(limit, request.estimated_tokens);
                    let error = Error::Overflow(self.explain(&failure));
                    return reply.unfinished(ReplyEnding::Failed(error));
                }
                FailureKind::PartRefused(part) => {
                    let label = &self.label;
                    let warning = format!("{label} does not take {part}; going on without.");
                    emit(ModelEvent::Warning(warning));
                }
                FailureKind::Busy if request.retries == Retries::WhileBusy && retries < RETRIES => {
                    retries += 1;
                    let wait = self.wait_before_retry(&failure, retries, emit);
                    if cancel.run_until_cancelled(wait).await.is_none() {
                        return reply.unfinished(ReplyEnding::Cancelled);
                    }
                }
                FailureKind::Busy | FailureKind::Final => {
                    let error = Error::Failed(self.explain(&failure));
                    return reply.unfinished(ReplyEnding::Failed(error));
                }
            }
        }
    }

    /// `retry` counts from 1.
    async fn wait_before_retry(&self, failure: &Failure, retry: u32, emit: &mut EventSink<'_>) {
        let backoff = FIRST_BACKOFF * 2_u32.pow(retry - 1);
        let wait = failure.retry_after.unwrap_or(backoff).min(LONGEST_WAIT);

        let cause = self.without_secrets(failure);
        let seconds = wait.as_secs_f32();
        let warning = format!("{cause} - retrying in {seconds:.1} s ({retry} of {RETRIES})");
        emit(ModelEvent::Warning(warning));
        tokio::time::sleep(wait).await;
    }

    /// The cause, and on a line of its own the way out.
    fn explain(&self, failure: &Failure) -> String {
        let cause = self.without_secrets(failure);
        let Some(provider) = &self.provider else {
            return cause;
        };
        match failure.advice(&provider.key_variable, &self.name) {
            Some(advice) => format!("{} failed: {cause}\n{advice}", self.label),
            None => format!("{} failed: {cause}", self.label),
        }
    }

    fn without_secrets(&self, failure: &Failure) -> String {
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

fn address_of(provider: Option<&Provider>) -> String {
    match provider {
        Some(provider) => provider.address(),
        None => "this machine".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{backend::BoxFuture, prompt::Prompt, request::Sampling};
    use session_core::ToolCall;
    use std::{collections::VecDeque, sync::Mutex};

    type Attempt = (Vec<ModelEvent>, Result<(), Failure>);

    struct ScriptedBackend(Mutex<VecDeque<Attempt>>);

    impl Backend for ScriptedBackend {
        fn complete<'a>(
            &'a self,
            _request: &'a Request<'a>,
            emit: &'a mut EventSink<'_>,
        ) -> BoxFuture<'a, Result<(), Failure>> {
            let (events, outcome) = self.0.lock().unwrap().pop_front().expect("too many attempts");
            for event in events {
                emit(event);
            }
            Box::pin(std::future::ready(outcome))
        }
    }

    fn text(piece: &str) -> ModelEvent {
        ModelEvent::Text(piece.into())
    }

    fn busy() -> Result<(), Failure> {
        let mut failure = Failure::from_body(Some(503), "busy");
        failure.retry_after = Some(Duration::ZERO);
        Err(failure)
    }

    async fn complete(attempts: Vec<Attempt>, retries: Retries) -> Reply {
        let backend = ScriptedBackend(Mutex::new(attempts.into()));
        let model = Model::with_backend("own", Box::new(backend), &ModelOptions::default());
        let prompt = Prompt::default();
        let sampling = Sampling::default();
        let request = Request { retries, ..Request::new(&prompt, &sampling) };
        model.complete(&request, &mut |_| {}, &CancellationToken::new()).await
    }

    fn error_of(reply: &Reply) -> String {
        match &reply.ending {
            ReplyEnding::Failed(error) => error.to_string(),
            other => panic!("it did not fail: {other:?}"),
        }
    }

    #[tokio::test]
    async fn a_busy_backend_is_tried_again_three_times() {
        let mut attempts = vec![(Vec::new(), busy()); 3];
        attempts.push((vec![text("at last")], Ok(())));
        assert_eq!(complete(attempts, Retries::WhileBusy).await.text, "at last");

        let always_busy = vec![(Vec::new(), busy()); 4];
        assert_eq!(error_of(&complete(always_busy, Retries::WhileBusy).await), "HTTP 503: busy");
    }

    #[tokio::test]
    async fn retries_can_be_turned_off() {
        let reply = complete(vec![(Vec::new(), busy())], Retries::Never).await;
        assert_eq!(error_of(&reply), "HTTP 503: busy");
    }

    #[tokio::test]
    async fn a_reply_that_breaks_off_keeps_its_text_and_loses_its_calls() {
        let events = vec![text("half"), ModelEvent::ToolCall(ToolCall::default())];
        let reply = complete(vec![(events, busy())], Retries::WhileBusy).await;
        assert_eq!(reply.text, "half");
        assert_eq!(reply.tool_calls, []);
        assert_eq!(error_of(&reply), "HTTP 503: busy");
    }
}
