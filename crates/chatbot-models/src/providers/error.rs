//! Why a name leads to no endpoint.

/// Why a provider cannot be used. No message holds a key.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is neither a key nor a URL. It holds the path of the `.env` to put one in.
    #[error(
        "no model is set up. Set OPENAI_API_KEY, or OPENAI_BASE_URL for another server, \
         in the environment or in {0}"
    )]
    Unconfigured(String),
    #[error("provider \"{provider}\" needs a key; set {variable}")]
    NoKey { provider: String, variable: String },
    /// A setting is missing or wrong; the text says how to put it right.
    #[error("{0}")]
    Invalid(String),
}
