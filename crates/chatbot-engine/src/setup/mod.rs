//! Setting up models, providers and MCP servers, and telling what is set.

mod first_model;
mod in_force;
mod preferences;
mod providers;
mod secrets;
mod tool_servers;

pub use first_model::{FoundModel, ModelChoice, SavedChoice};
pub use in_force::SettingInForce;
pub use providers::{ConnectedProvider, NewProvider, provider_title};
pub use secrets::PlainHttp;
pub use tool_servers::NewToolServer;
