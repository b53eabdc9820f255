//! Text to vectors, on this machine or at a provider's `/embeddings`.

use crate::error::{Error, Result};
use chatbot_env::{Settings, config_text, net};
use chatbot_providers::{Configured, Provider, Providers};
use serde_json::{Value, json};
use session_store::{Embedder, EmbedderSource, Progress};
use std::time::Duration;

/// A text is known by its start, which no provider's limit refuses.
const TEXT_BYTES: usize = 4_000;
const ANSWER_TIME: Duration = Duration::from_secs(20);

/// Opens the models that this program knows: its own, and the providers'.
pub(crate) struct Models;

impl EmbedderSource for Models {
    fn open(&self, label: &str, downloads: Option<&dyn Fn(Progress)>) -> Result<Box<dyn Embedder>> {
        Ok(Box::new(Model::open(label, downloads)?))
    }
}

/// The label to keep in a store. A folder must mean the same from wherever a host starts the server.
pub(crate) fn lasting_label(label: &str) -> String {
    let path = chatbot_env::expand_tilde(label.trim_start_matches("local:"));
    match path.canonicalize() {
        Ok(folder) if folder.is_dir() && label.contains(['/', ':']) => {
            format!("local:{}", folder.display())
        }
        _ => label.to_owned(),
    }
}

enum Model {
    #[cfg(feature = "local")]
    Local(Box<local_model::Embedder>),
    Remote(Box<Provider>, String),
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Embedding(cause.to_string())
}

impl Model {
    /// Nothing is downloaded unless someone hears of it.
    #[cfg_attr(not(feature = "local"), allow(unused_variables))]
    fn open(label: &str, downloads: Option<&dyn Fn(Progress)>) -> Result<Self> {
        let name = match label.split_once(':').unwrap_or((label, "")) {
            ("local", name)
                if !configured(&Settings::load().map_err(failed)?)?.contains_key("local")
                    || name.is_empty() =>
            {
                name
            }
            // A hub name or a folder.
            (name, "") if name.contains('/') => name,
            _ => {
                let settings = Settings::load().map_err(failed)?;
                let known = configured(&settings)?;
                let (provider, model) = Providers { settings, base_url_flag: None }
                    .resolve(&known, label)
                    .map_err(failed)?;
                return Ok(Self::Remote(provider.into(), model));
            }
        };
        #[cfg(not(feature = "local"))]
        return Err(failed(
            "this build has no local models; build it without --no-default-features, or give PROVIDER:MODEL",
        ));
        #[cfg(feature = "local")]
        {
            let watch = |step: local_model::Progress| {
                downloads
                    .inspect(|hear| hear(Progress::new(step.doing, step.done, step.total)))
                    .is_some()
            };
            let name = if name.is_empty() { local_model::DEFAULT_EMBEDDER } else { name };
            Ok(Self::Local(
                local_model::Embedder::load(name, downloads.and(Some(&watch)))
                    .map_err(failed)?
                    .into(),
            ))
        }
    }
}

impl Embedder for Model {
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        match self {
            #[cfg(feature = "local")]
            Self::Local(model) => model.embed(texts).map_err(failed),
            Self::Remote(provider, model) => ask(provider, model, texts).map_err(|cause| {
                failed(provider.redact(&session_core::text::one_line(&cause, 300)))
            }),
        }
    }
}

/// The providers in the home's `config.json`.
fn configured(settings: &Settings) -> Result<Configured> {
    config_text::load(&settings.home().join("config.json"))
        .and_then(|root| config_text::entries(&root.unwrap_or_default(), "providers"))
        .map_err(|cause| failed(format_args!("config.json: {cause}")))
}

fn ask(provider: &Provider, model: &str, texts: &[&str]) -> Result<Vec<Vec<f32>>, String> {
    use async_openai::config::Config;
    let input: Vec<_> =
        texts.iter().map(|text| session_core::text::head(text, TEXT_BYTES)).collect();
    let request = async {
        let request = net::http_client(provider.api_base())?
            .post(provider.endpoint("/embeddings"))
            .headers(provider.headers())
            .timeout(ANSWER_TIME);
        request
            .json(&json!({"model": model, "input": input}))
            .send()
            .await?
            .error_for_status()?
            .json::<Value>()
            .await
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| error.to_string())?;
    // The body of an error is left out: it may quote a message, and this goes to the log.
    let explain = |status| {
        format!("{} answered HTTP {status}; check the model's name and the key", provider.address())
    };
    let mut answer = runtime
        .block_on(request)
        .map_err(|error| error.status().map_or_else(|| net::explain_http_error(&error), explain))?;
    let mut rows = answer
        .get_mut("data")
        .and_then(Value::as_array_mut)
        .map(std::mem::take)
        .unwrap_or_default();
    rows.sort_by_key(|row| row["index"].as_u64());
    let unit = |row: &Value| {
        let vector: Vec<f32> = serde_json::from_value(row["embedding"].clone()).ok()?;
        let length = Some(vector.iter().map(|value| value * value).sum::<f32>().sqrt())
            .filter(|length| length.is_finite() && (1..=16_000).contains(&vector.len()))?;
        Some(vector.iter().map(|value| value / length.max(f32::MIN_POSITIVE)).collect())
    };
    rows.iter()
        .map(unit)
        .collect::<Option<Vec<_>>>()
        .filter(|vectors| vectors.len() == texts.len())
        .ok_or_else(|| "its answer is not one vector for each text".into())
}
