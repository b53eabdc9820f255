//! Which endpoint a model's name means, and which key it may have.
//!
//! A name is `provider:model`, or a bare model at the default endpoint. A provider is built in, or
//! is an entry of `config.json`.
//!
//! ```
//! use chatbot_models::providers::{Configured, Providers};
//!
//! let providers = Providers { settings: chatbot_env::Settings::load()?, base_url_flag: None };
//! let (provider, model) = providers.resolve(&Configured::new(), "ollama:qwen3:8b")?;
//!
//! assert_eq!(provider.endpoint("/models"), "http://localhost:11434/v1/models");
//! assert_eq!(model, "qwen3:8b");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod built_in;
mod config;
mod error;
mod facts;
mod provider;
mod resolve;

pub use built_in::KnownProvider;
pub use config::{Configured, ProviderConfig};
pub use error::Error;
pub use facts::{Api, ModelFacts, Price};
pub use provider::Provider;
pub use resolve::Providers;
