//! What can go wrong, worded for the user. No text here holds a key.

use crate::failure::Fault;
use session_core::Advice;

/// Why a model could not be opened or did not answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The model's provider is not set up, or is set up wrongly.
    #[error(transparent)]
    Provider(#[from] crate::providers::Error),
    /// The built-in model was asked for, and the `local` feature is off.
    #[error("this build has no built-in model; build it without --no-default-features")]
    NoBuiltInModel,
    /// The request did not fit. [`Model::window`](crate::Model::window) has been corrected by
    /// what the provider said, so a request that is built anew may fit.
    #[error("{0}")]
    Overflow(String),
    #[error("no call to a model is left")]
    OutOfCalls,
    #[error("no time is left")]
    OutOfTime,
    /// The provider says that the key is wrong.
    #[error("{0}")]
    WrongKey(String),
    /// The model could not be reached, or it refused or broke off.
    #[error("{message}")]
    Failed { message: String, advice: Option<Advice>, fault: Fault },
}

impl Error {
    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::Failed { message: message.into(), advice: None, fault: Fault::Other }
    }
}
