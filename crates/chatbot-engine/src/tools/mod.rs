//! The tools that a chat's model is offered.

pub(crate) mod outcome;
pub(crate) mod own;
mod registry;
mod schema;

pub(crate) use registry::{ToolRegistry, ToolTarget};
