//! A provider's `/embeddings`.

use crate::{http::retry_after, providers::Provider};
use async_openai::config::Config;
use chatbot_env::net;
use reqwest::{Client, Response, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use session_core::text;
use std::time::Duration;

/// A text is known by its start.
const TEXT_BYTES: usize = 4_000;
/// A text that is refused at this size is not refused for its size.
const LEAST_TEXT_BYTES: usize = 100;
/// Any working model takes this.
const PROBE: &str = "word";
const ANSWER_TIME: Duration = Duration::from_secs(20);
const RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const MOST_DIMENSIONS: usize = 16_000;
const WRONG_ANSWER: &str = "its answer is not one vector for each text";

pub(super) struct RemoteModel {
    pub provider: Provider,
    pub name: String,
}

enum Fault {
    /// Other texts might have been taken.
    Refused(String),
    Final(String),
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

impl RemoteModel {
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, String> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| error.to_string())?;
        let texts: Vec<&str> = texts.iter().map(|text| text::head(text, TEXT_BYTES)).collect();

        match runtime.block_on(self.embed_all(&texts)) {
            Ok(vectors) => Ok(vectors),
            Err(Fault::Refused(cause) | Fault::Final(cause)) => Err(cause),
        }
    }

    async fn embed_all(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Fault> {
        let client = net::http_client(self.provider.api_base()).map_err(network_fault)?;
        match self.ask(&client, texts).await {
            Err(Fault::Refused(_)) => {}
            outcome => return outcome,
        }

        // If even this is refused, the fault is not in any text.
        let dimensions = self.ask(&client, &[PROBE]).await?.concat().len();
        let mut vectors = Vec::with_capacity(texts.len());
        for text in texts {
            let vector = self.embed_cutting(&client, text).await?;
            vectors.push(vector.unwrap_or_else(|| vec![0.0; dimensions]));
        }
        Ok(vectors)
    }

    /// `None` if no start of the text is taken.
    async fn embed_cutting(
        &self,
        client: &Client,
        mut text: &str,
    ) -> Result<Option<Vec<f32>>, Fault> {
        loop {
            match self.ask(client, &[text]).await {
                Err(Fault::Refused(_)) if text.len() <= LEAST_TEXT_BYTES => return Ok(None),
                Err(Fault::Refused(_)) => text = text::head(text, text.len() / 2),
                outcome => return Ok(outcome?.pop()),
            }
        }
    }

    async fn ask(&self, client: &Client, texts: &[&str]) -> Result<Vec<Vec<f32>>, Fault> {
        let response = self.post_until_not_busy(client, texts).await.map_err(network_fault)?;
        let status = response.status();
        if !status.is_success() {
            return Err(self.fault_of(status));
        }

        let answer: Value = response.json().await.map_err(network_fault)?;
        read_vectors(answer, texts.len()).ok_or(Fault::Final(WRONG_ANSWER.to_owned()))
    }

    async fn post_until_not_busy(
        &self,
        client: &Client,
        texts: &[&str],
    ) -> reqwest::Result<Response> {
        let mut retries = 0;
        loop {
            let request = client
                .post(self.provider.endpoint("/embeddings"))
                .headers(self.provider.headers())
                .timeout(ANSWER_TIME)
                .json(&json!({"model": self.name, "input": texts}));
            let response = request.send().await?;

            let is_busy = matches!(response.status().as_u16(), 429 | 502..=504 | 529);
            if !is_busy || retries == RETRIES {
                return Ok(response);
            }
            let wait = retry_after(response.headers()).unwrap_or(FIRST_WAIT * 3_u32.pow(retries));
            tokio::time::sleep(wait.min(LONGEST_WAIT)).await;
            retries += 1;
        }
    }

    /// The body of an error is left out: it may quote a message, and this goes to the log.
    fn fault_of(&self, status: StatusCode) -> Fault {
        let address = self.provider.address();
        let cause = format!("{address} answered HTTP {status}; check the model's name and the key");
        match status.as_u16() {
            // llama.cpp answers a text that is too long with 500.
            400 | 413 | 422 | 500 => Fault::Refused(cause),
            _ => Fault::Final(cause),
        }
    }
}

fn network_fault(error: reqwest::Error) -> Fault {
    Fault::Final(net::explain_http_error(&error))
}

fn read_vectors(answer: Value, count: usize) -> Option<Vec<Vec<f32>>> {
    let mut rows = Answer::deserialize(answer).ok()?.data;
    if rows.len() != count {
        return None;
    }
    rows.sort_by_key(|row| row.index);
    rows.into_iter().map(|row| normalised(row.embedding)).collect()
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
    use testkit::{
        http::JSON,
        provider::{Provider as Server, Script},
    };

    fn rows(rows: Value) -> Script {
        Script::Status(200, JSON, json!({"data": rows}).to_string())
    }

    fn embed(server: &Server, texts: &[&str]) -> Result<Vec<Vec<f32>>, String> {
        let provider = Provider::new("", &server.url(), None, "KEY").unwrap();
        RemoteModel { provider, name: "m".into() }.embed(texts)
    }

    #[test]
    fn vectors_come_in_the_order_of_their_texts_with_length_1() {
        let answer = json!([{"index": 1, "embedding": [0, 2]}, {"index": 0, "embedding": [3, 4]}]);
        let server = Server::playing([rows(answer)]);
        assert_eq!(embed(&server, &["a", "b"]).unwrap(), [[0.6, 0.8], [0.0, 1.0]]);
    }

    #[test]
    fn a_missing_or_empty_vector_is_an_error() {
        let one_missing = json!([{"embedding": [1]}]);
        let one_empty = json!([{"embedding": [1]}, {"embedding": []}]);
        for answer in [one_missing, one_empty] {
            let server = Server::playing([rows(answer)]);
            assert_eq!(embed(&server, &["a", "b"]).unwrap_err(), WRONG_ANSWER);
        }
    }

    #[test]
    fn a_busy_provider_is_asked_again() {
        let server =
            Server::playing([Script::error(429, "slow"), rows(json!([{"embedding": [1]}]))]);
        assert_eq!(embed(&server, &["a"]).unwrap(), [[1.0]]);
    }

    #[test]
    fn a_refused_text_is_cut_or_skipped_and_spoils_no_other() {
        let server = Server::answering(|body| {
            let texts: Vec<String> = serde_json::from_value(body["input"].clone()).unwrap();
            if texts.iter().any(|text| text.len() > 500 || text.contains("never")) {
                return Script::error(500, "input is too large to process");
            }
            rows(texts.iter().map(|_| json!({"embedding": [1, 0]})).collect())
        });
        let vectors = embed(&server, &["short", &"long ".repeat(500), "never"]).unwrap();
        assert_eq!(vectors, [[1.0, 0.0], [1.0, 0.0], [0.0, 0.0]]);
    }

    #[test]
    fn a_provider_that_refuses_everything_is_an_error() {
        let server = Server::answering(|_| Script::error(400, "no such model"));
        assert!(embed(&server, &["a"]).unwrap_err().contains("HTTP 400"));
    }
}
