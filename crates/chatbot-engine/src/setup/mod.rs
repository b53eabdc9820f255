//! Choosing a model for the first time, and seeing what is chosen. Each file adds functions to
//! [`Engine`](crate::Engine).

mod first_model;
mod in_force;

pub use first_model::{FoundModel, ModelChoice, SavedChoice};
pub use in_force::SettingInForce;
