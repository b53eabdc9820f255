//! One attempt at a provider, in any format: builds the request, sends it and reads the reply.

use super::{trimming, wire_format::WireFormat, wishes};
use crate::{
    backend::{Backend, BoxFuture, ListedModel},
    catalogue::{CatalogueEntry, WindowSource},
    demands::{Demands, Feature},
    dialect::Dialect,
    event::{EventSink, ModelEvent},
    failure::{Failure, Sent, limit_in},
    http::{Delivery, Endpoint},
    learned_limits::{self, LearnedLimit},
    options::ModelOptions,
    providers::Api,
    quirk::Quirk,
    recording::Recording,
    request::Request,
};
use reqwest::header::HeaderMap;
use serde_json::{Value, value::RawValue};
use std::sync::Arc;

pub(super) struct Remote {
    endpoint: Endpoint,
    model: String,
    entry: Arc<CatalogueEntry>,
    format_of: fn(Api) -> &'static dyn WireFormat,
    streams: bool,
}

impl Remote {
    pub fn new(
        endpoint: Endpoint,
        model: &str,
        entry: Arc<CatalogueEntry>,
        format_of: fn(Api) -> &'static dyn WireFormat,
        options: &ModelOptions,
    ) -> Self {
        Self { endpoint, model: model.to_owned(), entry, format_of, streams: options.streams }
    }

    fn format(&self) -> &'static dyn WireFormat {
        (self.format_of)(self.entry.facts().api.unwrap_or(Api::Chat))
    }

    fn headers(&self) -> HeaderMap {
        self.format().headers(&self.endpoint.provider)
    }

    fn dialect(&self) -> Dialect {
        let provider = &self.endpoint.provider;
        let facts = self.entry.facts();
        let api = facts.api.unwrap_or(Api::Chat);

        let mut quirks = (self.format_of)(api).quirks(provider, &self.model);
        for (is_lacking, quirk) in [
            (!self.streams, Quirk::NoStreaming),
            (facts.images == Some(false), Quirk::NoImages),
            (facts.tools == Some(false), Quirk::NoTools),
            (api == Api::Chat && !provider.is("openrouter"), Quirk::NoWebSearch),
            (facts.adaptive_thinking == Some(false), Quirk::NoAdaptiveThinking),
        ] {
            if is_lacking {
                quirks.push(quirk);
            }
        }
        let window = self.entry.window();
        let is_true = matches!(
            window.source,
            WindowSource::Reported | WindowSource::KnownModel | WindowSource::Overflow
        );
        Dialect {
            true_window: is_true.then_some(window.tokens),
            model: self.model.clone(),
            address: provider.address(),
            api,
            is_api_configured: self.entry.configured.api.is_some(),
            facts,
            quirks,
            learned_limits: self.entry.learned_limits(),
        }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        emit: &mut EventSink<'_>,
    ) -> Result<(), Failure> {
        if self.format().needs_report() {
            self.update_report(emit).await;
        }
        // A copy, so that a refusal is judged by what this request held, whatever others learn.
        let dialect = self.dialect();
        let prompt = trimming::acceptable(request.prompt, &dialect, emit);
        let mut request = Request { prompt: &prompt, ..*request };
        request.schema = request.schema.filter(|schema| {
            !dialect.learned_limits.contains(&learned_limits::about_schema(schema))
        });
        // Anthropic's tool has a name, which must be the only such.
        let is_name_taken = dialect.api == Api::Anthropic
            && request.prompt.tools.iter().any(|tool| tool.name == "web_search");
        request.web_search &= !dialect.has(Quirk::NoWebSearch) && !is_name_taken;
        let wishes = wishes::to_send(&request, (self.format_of)(dialect.api), &dialect, emit);
        let mut sampling = request.sampling.clone();
        if request.demands.is_some_and(|demands| demands.wishes.contains_key(Demands::EFFORT)) {
            sampling.reasoning_effort.take_if(|_| !wishes.contains(&Demands::EFFORT));
        }
        request.sampling = &sampling;

        let Err(mut failure) = self.send(&request, &wishes, &dialect, emit).await else {
            // The model is loaded now, so its window can be told.
            if self.endpoint.loads_on_demand() || self.entry.report().is_some() {
                self.update_report(emit).await;
            }
            return Ok(());
        };
        failure.limit = self.limit_in(&failure, &request, &wishes, &dialect).map(Box::new);
        Err(failure)
    }

    async fn send(
        &self,
        request: &Request<'_>,
        wishes: &[&str],
        dialect: &Dialect,
        emit: &mut EventSink<'_>,
    ) -> Result<(), Failure> {
        let format = (self.format_of)(dialect.api);
        let body = body_with_parameters(format, request, wishes, dialect).map_err(unwritable)?;
        let mut reader = format.reader(dialect);
        let delivery =
            if dialect.has(Quirk::NoStreaming) { Delivery::Whole } else { Delivery::Streamed };

        if delivery == Delivery::Whole && dialect.api == Api::Chat {
            let body = RawValue::from_string(body).map_err(unwritable)?;
            let sent = async { self.endpoint.openai.chat().create_byot(&body).await };
            return self.endpoint.whole_reply(sent, &mut *reader, emit).await;
        }
        let mut headers = format.headers(&self.endpoint.provider);
        format.add_headers(request, dialect, &mut headers);
        self.endpoint.post(format.path(), headers, body, delivery, &mut *reader, emit).await
    }

    /// The body is built anew, so that a request that passes need not keep a copy.
    fn limit_in(
        &self,
        failure: &Failure,
        request: &Request<'_>,
        wishes: &[&str],
        dialect: &Dialect,
    ) -> Option<LearnedLimit> {
        let body = (self.format_of)(dialect.api).body(request, dialect).ok()?;
        let body = serde_json::from_str(&body).ok()?;
        let Request { prompt, schema, web_search, demands, .. } = *request;
        limit_in(
            failure,
            &Sent { body: &body, prompt, schema, web_search, demands, wishes, dialect },
        )
    }

    async fn update_report(&self, emit: &mut EventSink<'_>) {
        // OpenAI's own list names no limits.
        if !self.entry.wants_report() || self.endpoint.provider.is_at("api.openai.com") {
            return;
        }
        self.entry.record_report(self.endpoint.report_on(&self.model, &self.headers()).await);

        if let Some(served) = self.entry.served_below_chosen()
            && let Some(chosen) = self.entry.configured.context_tokens
        {
            emit(ModelEvent::Warning(format!(
                "{} is loaded with a window of {served} tokens, not {chosen}, so less is sent. \
                 For Ollama, start it with OLLAMA_CONTEXT_LENGTH={chosen}, or set num_ctx in the \
                 Modelfile; in LM Studio, load the model with that context length.",
                self.model
            )));
        }
    }
}

fn body_with_parameters(
    format: &dyn WireFormat,
    request: &Request<'_>,
    wishes: &[&str],
    dialect: &Dialect,
) -> serde_json::Result<String> {
    let body = format.body(request, dialect)?;
    let Some(demands) = request.demands else { return Ok(body) };
    let is_added = |name: &str| wishes.contains(&name) && name != Demands::EFFORT;
    let mut fields = Vec::from_iter(&demands.parameters);
    fields.extend(demands.wishes.iter().filter(|(name, _)| is_added(name)));
    if fields.is_empty() {
        return Ok(body);
    }
    let mut body: Value = serde_json::from_str(&body)?;
    for (name, value) in fields {
        format.add_parameter(name, value, &mut body);
    }
    Ok(body.to_string())
}

fn unwritable(error: serde_json::Error) -> Failure {
    Failure::new(format!("the request cannot be written as JSON: {error}"))
}

impl Backend for Remote {
    fn complete<'a>(
        &'a self,
        request: &'a Request<'a>,
        emit: &'a mut EventSink<'_>,
    ) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(self.attempt(request, emit))
    }

    fn takes_tools(&self) -> bool {
        !self.dialect().has(Quirk::NoTools)
    }

    fn can_search_web(&self) -> bool {
        !self.dialect().has(Quirk::NoWebSearch)
    }

    fn transcribe(&self, recording: Recording) -> BoxFuture<'_, Result<String, Failure>> {
        Box::pin(self.endpoint.transcribe(&self.model, recording))
    }

    fn unmet(&self, demands: &Demands) -> Option<String> {
        let dialect = self.dialect();
        demands.first_unmet(
            |feature| match feature {
                Feature::Pdfs => dialect.facts.takes_pdfs(),
                _ => !dialect.has(feature.lack()),
            },
            |name, value| self.format().add_parameter(name, value, &mut Value::Null),
        )
    }

    fn list_models(&self) -> BoxFuture<'_, Result<Vec<ListedModel>, Failure>> {
        Box::pin(async { self.endpoint.list_models(&self.headers()).await })
    }

    fn try_key(&self) -> BoxFuture<'_, Result<(), Failure>> {
        Box::pin(async { self.endpoint.try_key(&self.headers()).await })
    }

    fn ask_for_facts<'a>(&'a self, emit: &'a mut EventSink<'_>) -> BoxFuture<'a, ()> {
        Box::pin(async {
            // A window that was chosen stands, unless the server would cut the prompt in silence.
            if self.entry.configured.context_tokens.is_none() || self.endpoint.loads_on_demand() {
                self.update_report(emit).await;
            }
        })
    }
}
