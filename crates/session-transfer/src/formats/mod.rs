//! One module for each format that can be imported, and what they share.

pub(crate) mod aichat;
mod chatgpt;
mod claude;
mod claude_memories;
mod claude_project;
pub(crate) mod conversation;
mod documents;
pub(crate) mod fields;
pub(crate) mod json;
pub(crate) mod llm;
mod open_webui;
pub(crate) mod ours;
mod plain;
pub(crate) mod time;
