//! Turns, their context and their tools.

pub mod attach;
pub mod clock;
pub mod config;
pub mod context;
pub mod engine;
pub mod history;
pub mod tools;

pub use chatbot_models as model;

/// A mistake in the command line or the configuration, which exits with status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Misuse(pub String);
