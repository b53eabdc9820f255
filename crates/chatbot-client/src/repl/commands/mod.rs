//! Slash commands. Each reads its words, calls the engine, and shows the result.

mod action;
mod agents;
mod branches;
mod clipboard;
mod complete;
mod compose;
mod context;
mod forget;
mod interpret;
mod memory;
mod models;
mod notes;
mod projects;
mod servers;
mod sessions;
mod table;

pub use action::Action;
pub use complete::complete;
pub use interpret::interpret;
