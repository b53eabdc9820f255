//! One module for each format that can be imported, and what they share.

mod chatgpt;
mod claude;
pub(crate) mod conversation;
mod documents;
mod fields;
pub(crate) mod json;
pub(crate) mod llm;
pub(crate) mod ours;
mod plain;
mod time;
