//! Which model a store's embedding label means.

use crate::error::{Error, Result};
use chatbot_env::{Settings, config_text};
use chatbot_models::providers::{Configured, Providers};
use session_recall::{Embedder, EmbedderSource};
use session_store::Progress;

const LOCAL: &str = "local";
const MULTILINGUAL: &str = "local-multilingual";
const MULTILINGUAL_MODEL: &str = "ibm-granite/granite-embedding-97m-multilingual-r2";
const FOREIGN_ENDPOINT: &str = "it would get every message, and only this folder's .env names its \
    endpoint; set OPENAI_BASE_URL in the environment or in the home's .env";

/// Opens the models that this program knows: its own, and the providers'.
pub(crate) struct Models;

struct Model(chatbot_models::Embedder);

impl EmbedderSource for Models {
    fn open(&self, label: &str, downloads: Option<&dyn Fn(Progress)>) -> Result<Box<dyn Embedder>> {
        let (prefix, name) = label.split_once(':').unwrap_or((label, ""));
        if prefix == LOCAL && name.is_empty() {
            return open_local(None, downloads);
        }
        if label == MULTILINGUAL {
            return open_local(Some(MULTILINGUAL_MODEL), downloads);
        }
        let is_hub_name_or_folder = name.is_empty() && prefix.contains('/');
        if is_hub_name_or_folder {
            return open_local(Some(prefix), downloads);
        }

        let settings = Settings::load().map_err(failed)?;
        let configured = configured_providers(&settings)?;
        // A user's own provider may be called "local".
        if prefix == LOCAL && !configured.contains_key(LOCAL) {
            return open_local(Some(name), downloads);
        }
        let providers = Providers { settings, base_url_flag: None };
        let (provider, model) = providers.resolve(&configured, label).map_err(failed)?;
        if provider.is_foreign() {
            return Err(Error::Embedding(FOREIGN_ENDPOINT.into()));
        }
        Ok(Box::new(Model(chatbot_models::Embedder::at_provider(provider, &model))))
    }
}

impl Embedder for Model {
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.0.embed(texts).map_err(failed)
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

/// Nothing is downloaded unless someone hears of it.
fn open_local(
    name: Option<&str>,
    downloads: Option<&dyn Fn(Progress)>,
) -> Result<Box<dyn Embedder>> {
    let opened = match downloads {
        None => chatbot_models::Embedder::local(name, None),
        Some(downloads) => {
            let on_download =
                |doing: &str, done, total| downloads(Progress::new(doing, done, total));
            chatbot_models::Embedder::local(name, Some(&on_download))
        }
    };
    Ok(Box::new(Model(opened.map_err(failed)?)))
}

/// The providers in the home's `config.json`.
fn configured_providers(settings: &Settings) -> Result<Configured> {
    config_text::load(&settings.home().join("config.json"))
        .and_then(|root| config_text::entries(&root.unwrap_or_default(), "providers"))
        .map_err(|cause| failed(format_args!("config.json: {cause}")))
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Embedding(cause.to_string())
}
