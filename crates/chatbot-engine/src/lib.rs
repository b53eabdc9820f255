//! Turns, their context and their tools.

pub mod attach;
pub mod clock;
pub mod config;
pub mod context;
pub mod engine;
pub mod history;
pub mod tools;

pub use chatbot_models::{self as model, Misuse};
