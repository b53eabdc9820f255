//! The real client with its real server. Only the model provider is scripted.

mod agents;
mod chat;
mod fixture;
mod limits;
#[cfg(feature = "local")]
mod local;
mod memory;
mod providers;
mod reference;
mod shared;
mod terminal;
