//! The backends and the wire formats. Each format is one module, and only this file names them.

#[cfg(feature = "local")]
mod built_in;
mod call_ids;
mod chat_completions;
#[cfg(test)]
mod fuzz;
mod layout;
mod messages;
mod remote;
mod reply_so_far;
mod responses;
mod trimming;
mod wire_format;
mod wishes;

pub(crate) use layout::joined as joined_fields;

use self::wire_format::WireFormat;
use crate::{
    backend::Backend,
    catalogue::CatalogueEntry,
    error::Error,
    http::Endpoint,
    options::ModelOptions,
    providers::{Api, Provider},
};
use std::sync::Arc;

fn format_of(api: Api) -> &'static dyn WireFormat {
    match api {
        Api::Responses => &responses::Responses,
        Api::Anthropic => &messages::Messages,
        Api::Chat => &chat_completions::ChatCompletions,
    }
}

pub(crate) fn open_remote(
    provider: &Provider,
    model: &str,
    entry: Arc<CatalogueEntry>,
    options: &ModelOptions,
) -> Result<Box<dyn Backend>, Error> {
    let endpoint = Endpoint::new(provider, options.stall_timeout);
    let endpoint = endpoint.map_err(|failure| Error::failed(failure.to_string()))?;
    Ok(Box::new(remote::Remote::new(endpoint, model, entry, format_of, options)))
}

#[cfg(feature = "local")]
pub(crate) fn open_built_in(name: &str) -> Result<Box<dyn Backend>, Error> {
    Ok(Box::new(built_in::BuiltIn::new(name)))
}

#[cfg(not(feature = "local"))]
pub(crate) fn open_built_in(_name: &str) -> Result<Box<dyn Backend>, Error> {
    Err(Error::NoBuiltInModel)
}
