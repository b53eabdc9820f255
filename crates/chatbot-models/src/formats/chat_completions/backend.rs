//! One attempt: builds the request, sends it, reads the reply, and learns from a refusal.

use super::{
    quirk::{Quirk, Quirks},
    reader::ReplyReader,
    refusal,
    request::{self, Body, Dialect},
};
use crate::{
    backend::{Backend, BoxFuture},
    event::EventSink,
    failure::Failure,
    http::Endpoint,
    options::ModelOptions,
    request::Request,
};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) struct ChatCompletions {
    endpoint: Endpoint,
    model: String,
    quirks: Mutex<Quirks>,
}

impl ChatCompletions {
    pub fn new(endpoint: Endpoint, model: &str, options: &ModelOptions) -> Self {
        let provider = &endpoint.provider;
        let mut quirks = Quirks::new();
        if !options.streams {
            quirks.insert(Quirk::NoStreaming);
        }
        if provider.is("mistral") || model.to_lowercase().contains("stral") {
            quirks.insert(Quirk::ShortCallIds);
        }
        if provider.is("openai") || provider.is("azure") {
            quirks.insert(Quirk::MaxCompletionTokens);
        }
        Self { endpoint, model: model.to_owned(), quirks: Mutex::new(quirks) }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        emit: &mut EventSink<'_>,
    ) -> Result<(), Failure> {
        // A copy, so that a refusal is judged by what this request held, whatever others learn.
        let quirks = self.quirks().clone();
        let address = self.endpoint.provider.address();
        let dialect = Dialect { model: &self.model, address: &address, quirks: &quirks };
        let body = request::build(request, &dialect);

        let mut reader = ReplyReader::default();
        let Err(mut failure) = self.send(&body, &mut reader, emit).await else {
            reader.emit_calls(&address, emit);
            return Ok(());
        };

        if !reader.has_text()
            && let Some(quirk) = refusal::explain(&failure, &body, &quirks)
        {
            self.quirks().insert(quirk);
            failure.dropped_part = Some(quirk.refused_part());
        }
        Err(failure)
    }

    async fn send(
        &self,
        body: &Body<'_>,
        reader: &mut ReplyReader,
        emit: &mut EventSink<'_>,
    ) -> Result<(), Failure> {
        if body.stream {
            return self.endpoint.stream_reply("/chat/completions", body, reader, emit).await;
        }
        let sent = async { self.endpoint.openai.chat().create_byot(body).await };
        self.endpoint.whole_reply(sent, reader, emit).await
    }

    fn quirks(&self) -> MutexGuard<'_, Quirks> {
        self.quirks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Backend for ChatCompletions {
    fn complete<'a>(
        &'a self,
        request: &'a Request<'a>,
        emit: &'a mut EventSink<'_>,
    ) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(self.attempt(request, emit))
    }

    fn takes_tools(&self) -> bool {
        !self.quirks().contains(&Quirk::NoTools)
    }

    fn list_models(&self) -> BoxFuture<'_, Result<Vec<String>, Failure>> {
        Box::pin(self.endpoint.model_names())
    }

    fn report_window(&self) -> BoxFuture<'_, Option<usize>> {
        Box::pin(self.endpoint.window_of(&self.model))
    }
}
