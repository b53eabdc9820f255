//! The real client with its real server. Only the model provider is scripted.

mod agents;
mod chat;
mod first_start;
mod fixture;
mod limits;
#[cfg(feature = "local")]
mod local;
mod memory;
mod providers;
mod recalling;
mod reference;
mod remembering;
mod shared;
mod terminal;
