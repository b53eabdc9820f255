//! One type for embedding models, wherever they run.

use super::remote::RemoteModel;
use crate::{error::Error, providers::Provider};
use session_core::text;

const CAUSE_CHARS: usize = 300;

/// Hears what is being downloaded, and how many bytes of how many have come.
type OnDownload<'a> = &'a dyn Fn(&str, u64, u64);

/// A model that turns text into vectors. Its calls block, so keep them off async threads.
pub struct Embedder(Source);

enum Source {
    #[cfg(feature = "local")]
    Local(Box<local_model::Embedder>),
    Remote(Box<RemoteModel>),
}

impl Embedder {
    pub fn at_provider(provider: Provider, model: &str) -> Self {
        Self(Source::Remote(Box::new(RemoteModel { provider, name: model.to_owned() })))
    }

    /// A model that runs on this machine: a Hugging Face name, a folder, or `None` for the default.
    ///
    /// It is downloaded only if `on_download` is there to hear what is being fetched, and how many
    /// bytes of how many have come.
    pub fn local(name: Option<&str>, on_download: Option<OnDownload<'_>>) -> Result<Self, Error> {
        Ok(Self(load_local(name, on_download)?))
    }

    /// A vector of length 1 for each text.
    ///
    /// A provider that is busy is asked again. A text that it refuses is cut until it is taken; if
    /// that does not help, the text gets a vector of zeros, which is close to nothing.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        match &self.0 {
            #[cfg(feature = "local")]
            Source::Local(model) => {
                model.embed(texts).map_err(|error| Error::failed(error.to_string()))
            }
            Source::Remote(model) => model.embed(texts).map_err(|cause| {
                Error::failed(model.provider.redact(&text::one_line(&cause, CAUSE_CHARS)))
            }),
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
    let model = loaded.map_err(|error| Error::failed(error.to_string()))?;
    Ok(Source::Local(Box::new(model)))
}

#[cfg(not(feature = "local"))]
fn load_local(_name: Option<&str>, _on_download: Option<OnDownload<'_>>) -> Result<Source, Error> {
    const CAUSE: &str = "this build has no local models; build it without --no-default-features, \
        or give PROVIDER:MODEL";
    Err(Error::failed(CAUSE.to_owned()))
}
