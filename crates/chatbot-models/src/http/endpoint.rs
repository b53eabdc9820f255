//! One provider's HTTP interface.

use super::{
    reader::{BodyReader, ChunkReader, Phase},
    response::{network_failure, read_up_to, stalled, successful},
};
use crate::{active_time, event::EventSink, failure::Failure, providers::Provider};
use async_openai::{Client, config::Config, error::OpenAIError, middleware::HttpRequestFactory};
use reqwest::{
    RequestBuilder, Response,
    header::{CONTENT_TYPE, HeaderMap},
};
use serde_json::{Value, value::RawValue};
use std::time::Duration;

const WHOLE_BODY_BYTES: usize = session_core::rpc::LINE_BYTES;
/// After the model has stopped, a stream has only its usage left to send.
const USAGE_TIME: Duration = Duration::from_secs(2);
/// A model may think, or load, for this many stall timeouts before it says anything.
const FIRST_WORD_FACTOR: u32 = 5;
/// A reply that is not streamed must be written within this many.
pub(super) const WHOLE_REPLY_FACTOR: u32 = 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Delivery {
    Streamed,
    Whole,
}

pub(crate) struct Endpoint {
    pub provider: Provider,
    pub openai: Client<Provider>,
    pub(super) http: reqwest::Client,
    pub(super) stall_timeout: Duration,
}

impl Endpoint {
    pub fn new(provider: &Provider, stall_timeout: Duration) -> Result<Self, Failure> {
        let http = chatbot_env::net::http_client(provider.api_base());
        let http = http.map_err(|error| network_failure(&error))?;

        // This replaces async-openai's own retries with ours, which the user can see and stop.
        let sender = http.clone();
        let service = tower::service_fn(move |factory| send_once(sender.clone(), factory));
        let openai = Client::build(http.clone(), provider.clone()).with_http_service(service);
        Ok(Self { provider: provider.clone(), http, openai, stall_timeout })
    }

    /// Posts `body`, and reads the reply as it arrives. We read the bytes ourselves, because
    /// async-openai's stream reader panics on a byte order mark and hides a cut.
    pub async fn post(
        &self,
        path: &str,
        headers: HeaderMap,
        body: String,
        delivery: Delivery,
        chunks: &mut dyn ChunkReader,
        emit: &mut EventSink<'_>,
    ) -> Result<(), Failure> {
        let request = self.http.post(self.provider.endpoint(path));
        let request = request.header(CONTENT_TYPE, "application/json").headers(headers).body(body);
        let time_limit = self.time_limit(Phase::BeforeFirstWord, delivery);
        let mut response = send_within(request, time_limit).await?;

        let mut reader = BodyReader::new(chunks);
        let mut time_left = self.time_limit(reader.chunks.phase(), delivery);
        while !reader.has_ended {
            let phase = reader.chunks.phase();
            let reply_bytes = reader.chunks.reply_bytes();
            match active_time::within(&mut time_left, response.chunk()).await {
                Some(Ok(Some(bytes))) => reader.push(&bytes, emit)?,
                None if phase != Phase::Stopped => {
                    return Err(stalled(self.time_limit(phase, delivery)));
                }
                _ => break,
            }
            // Keep-alives are not progress.
            if reader.chunks.phase() != phase || reader.chunks.reply_bytes() != reply_bytes {
                time_left = self.time_limit(reader.chunks.phase(), delivery);
            }
        }
        reader.finish(emit)
    }

    /// Waits for a reply that is not streamed, which was asked for through [`Self::openai`].
    pub async fn whole_reply(
        &self,
        answer: impl Future<Output = Result<Box<RawValue>, OpenAIError>>,
        chunks: &mut dyn ChunkReader,
        emit: &mut EventSink<'_>,
    ) -> Result<(), Failure> {
        let body = body_within(answer, self.stall_timeout * WHOLE_REPLY_FACTOR).await?;

        let mut reader = BodyReader::new(chunks);
        reader.push(body.as_bytes(), emit)?;
        reader.finish(emit)
    }

    /// `url` is at the provider's origin.
    pub(super) async fn get_json(
        &self,
        url: &str,
        headers: HeaderMap,
        time_limit: Duration,
    ) -> Result<Value, Failure> {
        json_from(self.http.get(url).headers(headers), time_limit).await
    }

    fn time_limit(&self, phase: Phase, delivery: Delivery) -> Duration {
        match phase {
            Phase::BeforeFirstWord if delivery == Delivery::Whole => {
                self.stall_timeout * WHOLE_REPLY_FACTOR
            }
            Phase::BeforeFirstWord => self.stall_timeout * FIRST_WORD_FACTOR,
            Phase::Writing => self.stall_timeout,
            Phase::Stopped => USAGE_TIME,
        }
    }
}

pub(super) async fn json_from(
    request: RequestBuilder,
    time_limit: Duration,
) -> Result<Value, Failure> {
    let response = successful(request.timeout(time_limit).send().await).await?;
    let body = read_up_to(response, WHOLE_BODY_BYTES).await;
    serde_json::from_slice(&body).map_err(|_| Failure::new("its answer is not JSON"))
}

async fn send_within(request: RequestBuilder, time_limit: Duration) -> Result<Response, Failure> {
    let mut time_left = time_limit;
    match active_time::within(&mut time_left, request.send()).await {
        Some(sent) => successful(sent).await,
        None => Err(stalled(time_limit)),
    }
}

/// Sends one of async-openai's requests, and hands it a body of bounded size.
async fn send_once(
    http: reqwest::Client,
    factory: HttpRequestFactory,
) -> Result<Response, OpenAIError> {
    let request = factory.build().await?;
    let response = match successful(http.execute(request).await).await {
        Ok(response) => response,
        Err(failure) => return Err(OpenAIError::Boxed(failure.into())),
    };
    let body = read_up_to(response, WHOLE_BODY_BYTES).await;
    Ok(Response::from(::http::Response::new(body)))
}

/// The text of a successful answer, even if it is not the JSON that async-openai expects.
async fn body_within(
    answer: impl Future<Output = Result<Box<RawValue>, OpenAIError>>,
    time_limit: Duration,
) -> Result<String, Failure> {
    let mut time_left = time_limit;
    let Some(answer) = active_time::within(&mut time_left, answer).await else {
        return Err(stalled(time_limit));
    };
    match answer {
        Ok(json) => Ok(json.get().to_owned()),
        Err(OpenAIError::JSONDeserialize(_, text)) => Ok(text),
        Err(OpenAIError::Boxed(error)) => match error.downcast::<Failure>() {
            Ok(failure) => Err(*failure),
            Err(other) => Err(Failure::new(other.to_string())),
        },
        Err(other) => Err(Failure::new(other.to_string())),
    }
}
