//! Text to vectors, on this machine or at a provider's `/embeddings`.

use crate::error::Error;
use async_openai::config::Config;
use chatbot_env::net;
use chatbot_providers::Provider;
use serde::Deserialize;
use serde_json::json;
use session_core::text;
use std::time::Duration;

/// A text is known by its start, which no provider's limit refuses.
const TEXT_BYTES: usize = 4_000;
const ANSWER_TIME: Duration = Duration::from_secs(20);
const MOST_DIMENSIONS: usize = 16_000;
const CAUSE_CHARS: usize = 300;
const WRONG_ANSWER: &str = "its answer is not one vector for each text";

/// Hears what is being downloaded, and how many bytes of how many have come.
type OnDownload<'a> = &'a dyn Fn(&str, u64, u64);

/// A model that turns text into vectors. Its calls block, so keep them off async threads.
pub struct Embedder(Source);

enum Source {
    #[cfg(feature = "local")]
    Local(Box<local_model::Embedder>),
    Remote {
        provider: Box<Provider>,
        model: String,
    },
}

impl Embedder {
    /// The model that `provider` knows as `model`.
    pub fn at_provider(provider: Provider, model: &str) -> Self {
        Self(Source::Remote { provider: Box::new(provider), model: model.to_owned() })
    }

    /// A model that runs on this machine: a Hugging Face name, a folder, or `None` for the default.
    ///
    /// It is downloaded only if `on_download` is there to hear what is being fetched, and how many
    /// bytes of how many have come.
    pub fn local(name: Option<&str>, on_download: Option<OnDownload<'_>>) -> Result<Self, Error> {
        Ok(Self(load_local(name, on_download)?))
    }

    /// A vector of length 1 for each text.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        match &self.0 {
            #[cfg(feature = "local")]
            Source::Local(model) => {
                model.embed(texts).map_err(|error| Error::Failed(error.to_string()))
            }
            Source::Remote { provider, model } => {
                let vectors = embed_remotely(provider, model, texts);
                vectors.map_err(|cause| {
                    Error::Failed(provider.redact(&text::one_line(&cause, CAUSE_CHARS)))
                })
            }
        }
    }
}

#[cfg(feature = "local")]
fn load_local(name: Option<&str>, on_download: Option<OnDownload<'_>>) -> Result<Source, Error> {
    let name = name.unwrap_or(local_model::DEFAULT_EMBEDDER);
    let loaded = match on_download {
        None => local_model::Embedder::load(name, None),
        Some(on_download) => {
            let on_progress = |progress: local_model::Progress| {
                on_download(progress.doing, progress.done, progress.total);
                true
            };
            local_model::Embedder::load(name, Some(&on_progress))
        }
    };
    let model = loaded.map_err(|error| Error::Failed(error.to_string()))?;
    Ok(Source::Local(Box::new(model)))
}

#[cfg(not(feature = "local"))]
fn load_local(_name: Option<&str>, _on_download: Option<OnDownload<'_>>) -> Result<Source, Error> {
    const CAUSE: &str = "this build has no local models; build it without --no-default-features, \
        or give PROVIDER:MODEL";
    Err(Error::Failed(CAUSE.to_owned()))
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    index: Option<u64>,
    embedding: Vec<f32>,
}

fn embed_remotely(
    provider: &Provider,
    model: &str,
    texts: &[&str],
) -> Result<Vec<Vec<f32>>, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| error.to_string())?;
    let answer = runtime.block_on(post(provider, model, texts));
    let answer = answer.map_err(|error| explain(provider, &error))?;

    let mut rows = Answer::deserialize(answer).map_err(|_| WRONG_ANSWER)?.data;
    if rows.len() != texts.len() {
        return Err(WRONG_ANSWER.to_owned());
    }
    rows.sort_by_key(|row| row.index);

    let mut vectors = Vec::with_capacity(rows.len());
    for row in rows {
        vectors.push(normalised(row.embedding).ok_or(WRONG_ANSWER)?);
    }
    Ok(vectors)
}

async fn post(
    provider: &Provider,
    model: &str,
    texts: &[&str],
) -> reqwest::Result<serde_json::Value> {
    let input: Vec<&str> = texts.iter().map(|text| text::head(text, TEXT_BYTES)).collect();
    let request = net::http_client(provider.api_base())?
        .post(provider.endpoint("/embeddings"))
        .headers(provider.headers())
        .timeout(ANSWER_TIME)
        .json(&json!({"model": model, "input": input}));
    let response = request.send().await?.error_for_status()?;
    response.json().await
}

/// The body of an error is left out: it may quote a message, and this goes to the log.
fn explain(provider: &Provider, error: &reqwest::Error) -> String {
    let Some(status) = error.status() else {
        return net::explain_http_error(error);
    };
    format!("{} answered HTTP {status}; check the model's name and the key", provider.address())
}

fn normalised(mut vector: Vec<f32>) -> Option<Vec<f32>> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    if !length.is_finite() || !(1..=MOST_DIMENSIONS).contains(&vector.len()) {
        return None;
    }
    for value in &mut vector {
        *value /= length.max(f32::MIN_POSITIVE);
    }
    Some(vector)
}

#[cfg(test)]
mod tests {
    use super::*;
    use testkit::{http::JSON, provider::Script};

    fn embed_two(rows: serde_json::Value) -> Result<Vec<Vec<f32>>, Error> {
        let answer = Script::Status(200, JSON, json!({"data": rows}).to_string());
        let server = testkit::provider::Provider::playing([answer]);
        let provider = Provider::new("", &server.url(), None, "KEY").unwrap();
        Embedder::at_provider(provider, "m").embed(&["a", "b"])
    }

    #[test]
    fn vectors_come_in_the_order_of_their_texts_with_length_1() {
        let rows = json!([{"index": 1, "embedding": [0, 2]}, {"index": 0, "embedding": [3, 4]}]);
        assert_eq!(embed_two(rows).unwrap(), [[0.6, 0.8], [0.0, 1.0]]);
    }

    #[test]
    fn a_missing_or_empty_vector_is_an_error() {
        let one_missing = json!([{"embedding": [1]}]);
        let one_empty = json!([{"embedding": [1]}, {"embedding": []}]);
        for rows in [one_missing, one_empty] {
            assert_eq!(embed_two(rows).unwrap_err().to_string(), WRONG_ANSWER);
        }
    }
}
