//! The wire formats. Each is one module with a [`Backend`], and only this file names them.

#[cfg(feature = "local")]
mod built_in;
mod chat_completions;

use crate::{backend::Backend, error::Error, http::Endpoint, options::ModelOptions};
use chatbot_providers::Provider;

/// Chooses the format in which `provider` is asked for `model`.
pub(crate) fn open_remote(
    provider: &Provider,
    model: &str,
    options: &ModelOptions,
) -> Result<Box<dyn Backend>, Error> {
    let endpoint = Endpoint::new(provider, options.stall_timeout);
    let endpoint = endpoint.map_err(|failure| Error::Failed(failure.to_string()))?;
    Ok(Box::new(chat_completions::ChatCompletions::new(endpoint, model, options)))
}

#[cfg(feature = "local")]
pub(crate) fn open_built_in(name: &str) -> Result<Box<dyn Backend>, Error> {
    Ok(Box::new(built_in::BuiltIn::new(name)))
}

#[cfg(not(feature = "local"))]
pub(crate) fn open_built_in(_name: &str) -> Result<Box<dyn Backend>, Error> {
    Err(Error::NoBuiltInModel)
}
