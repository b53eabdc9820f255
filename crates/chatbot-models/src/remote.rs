//! One attempt against an OpenAI-compatible endpoint.

use super::{
    Provider,
    failure::Failure,
    reader::{Delta, Fault, Reader},
    request::Body,
};
use async_openai::{Client, config::Config, error::OpenAIError, middleware::HttpRequestFactory};
use futures::StreamExt;
use reqwest::Response;
use serde_json::{Value, value::RawValue};
use std::time::Duration;
use tokio::time::{Instant, timeout, timeout_at};

const ERROR_BODY_BYTES: usize = 64 * 1024;
const WHOLE_BODY_BYTES: usize = session_core::rpc::LINE_BYTES;
/// After its finish a stream has only its usage left to send.
const AFTER_FINISH: Duration = Duration::from_secs(2);
/// A model may think, or load, for this many stall times before it says anything.
const FIRST_WORD_FACTOR: u32 = 5;

pub struct Remote {
    pub provider: Provider,
    http: reqwest::Client,
    api: Client<Provider>,
    stall: Duration,
}

fn network(error: reqwest::Error) -> Failure {
    Failure {
        is_transient: error.is_request() && !error.is_connect(),
        ..Failure::plain(chatbot_env::net::explain_http_error(&error))
    }
}

async fn body_start(mut response: Response, limit: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend(chunk);
    }
    body
}

/// Turns a bad status into a failure that keeps the status and the body, which async-openai would lose.
async fn checked(response: reqwest::Result<Response>) -> Result<Response, Failure> {
    let response = response.map_err(network)?;
    if response.status().is_success() {
        return Ok(response);
    }
    let header = |name: &str| response.headers().get(name)?.to_str().ok().map(str::trim);
    let seconds = |name: &str, unit: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok()
    };
    let date = || {
        jiff::fmt::rfc2822::parse(header("retry-after")?)
            .ok()?
            .timestamp()
            .duration_since(jiff::Timestamp::now())
            .try_into()
            .ok()
    };
    let retry_after =
        seconds("retry-after-ms", 0.001).or_else(|| seconds("retry-after", 1.0)).or_else(date);
    let status = response.status().as_u16();
    let body = timeout(Duration::from_secs(10), body_start(response, ERROR_BODY_BYTES))
        .await
        .unwrap_or_default();
    Err(Failure {
        retry_after,
        ..Failure::from_body(Some(status), &String::from_utf8_lossy(&body))
    })
}

/// The text of a successful answer, even if it is not the JSON that async-openai expects.
fn answer(outcome: Result<Box<RawValue>, OpenAIError>) -> Result<String, Failure> {
    match outcome {
        Ok(json) => Ok(json.get().to_owned()),
        Err(OpenAIError::JSONDeserialize(_, text)) => Ok(text),
        Err(OpenAIError::Boxed(error)) => Err(error
            .downcast::<Failure>()
            .map_or_else(|other| Failure::plain(other.to_string()), |failure| *failure)),
        Err(other) => Err(Failure::plain(other.to_string())),
    }
}

impl Remote {
    pub fn new(provider: Provider, stall: Duration) -> Result<Self, Failure> {
        let http = chatbot_env::net::http_client(provider.api_base()).map_err(network)?;
        let sender = http.clone();
        // This replaces async-openai's own retries with ours, which the user can see and stop.
        let service = tower::service_fn(move |factory: HttpRequestFactory| {
            let sender = sender.clone();
            async move {
                let response = checked(sender.execute(factory.build().await?).await)
                    .await
                    .map_err(|failure| OpenAIError::Boxed(failure.into()))?;
                Ok::<_, OpenAIError>(Response::from(http::Response::new(
                    body_start(response, WHOLE_BODY_BYTES).await,
                )))
            }
        });
        let api = Client::build(http.clone(), provider.clone()).with_http_service(service);
        Ok(Self { provider, http, api, stall })
    }

    pub async fn models(&self, patience: Duration) -> Result<Value, Failure> {
        let listed = timeout(patience, self.api.models().list_byot())
            .await
            .map_err(|_| stalled(patience))?;
        serde_json::from_str(&answer(listed)?)
            .map_err(|_| Failure::plain("its list of models is not JSON"))
    }

    /// Ollama names the window of a loaded model only here.
    pub async fn loaded_models(&self, patience: Duration) -> Option<Value> {
        let url = format!("{}/api/ps", self.provider.api_base().trim_end_matches("/v1"));
        let response = checked(
            self.http.get(url).headers(self.provider.headers()).timeout(patience).send().await,
        )
        .await
        .ok()?;
        serde_json::from_slice(&body_start(response, WHOLE_BODY_BYTES).await).ok()
    }

    /// Sends the request and reads its reply into `reader`, which keeps what came if this fails or is dropped.
    pub async fn complete(
        &self,
        body: &Body,
        reader: &mut Reader,
        show: &mut dyn FnMut(Delta),
    ) -> Result<(), Failure> {
        let first_word = self.stall * FIRST_WORD_FACTOR;
        if !body.options.contains_key("stream") {
            let text = answer(
                timeout(first_word * 2, self.api.chat().create_byot(body))
                    .await
                    .map_err(|_| stalled(first_word * 2))?,
            )?;
            reader.push(Some(text.as_bytes()), show)?;
        } else {
            // async-openai's stream reader panics on a BOM and hides a cut, so we read the bytes.
            let url = self.provider.endpoint("/chat/completions");
            let sent = timeout(
                first_word,
                self.http.post(url).headers(self.provider.headers()).json(body).send(),
            )
            .await;
            let mut chunks = checked(sent.map_err(|_| stalled(first_word))?).await?.bytes_stream();
            let (mut grew_at, mut seen) = (Instant::now(), (0, false));
            while !reader.is_done {
                // Keep-alives are not progress.
                if std::mem::replace(&mut seen, (reader.bytes, reader.is_finished())) != seen {
                    grew_at = Instant::now();
                }
                let has_begun = !reader.reply.text.is_empty() || !reader.reply.calls.is_empty();
                let patience = if reader.is_finished() {
                    AFTER_FINISH
                } else if has_begun {
                    self.stall
                } else {
                    first_word
                };
                match timeout_at(grew_at + patience, chunks.next()).await {
                    Ok(Some(Ok(bytes))) => reader.push(Some(&bytes), show)?,
                    Err(_) if !reader.is_finished() => return Err(stalled(patience)),
                    _ => break,
                }
            }
        }
        reader.push(None, show)?;
        if reader.is_finished() {
            Ok(())
        } else {
            Err(Failure::plain("the stream broke before the reply was finished"))
        }
    }
}

fn stalled(patience: Duration) -> Failure {
    Failure::plain(format!(
        "it stalled for {} s; for a slow model, raise --timeout",
        patience.as_secs_f32()
    ))
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Reported(error) => Self::from_body(None, &error.to_string()),
            Fault::Unreadable(cause) => Self::plain(cause),
        }
    }
}
