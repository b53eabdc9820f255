//! The real client with its real server. Only the model provider is scripted.

mod agents;
mod budget;
mod catalogue;
mod chat;
mod configuring;
mod documents;
mod erasing;
mod erasing_at_random;
mod first_start;
mod fixture;
mod foreign;
mod formats;
mod hook;
mod importing;
mod interruptions;
mod limits;
#[cfg(feature = "local")]
mod local;
mod logs;
mod memory;
mod providers;
mod recalling;
mod reference;
mod refusals;
mod remembering;
mod replies;
mod reports;
mod restoring;
mod safeguards;
mod setup;
mod shared;
mod stories;
mod syncing;
mod terminal;
mod tool_results;
mod web;
