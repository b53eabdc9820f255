//! MCP on streamable HTTP, for many users and any number of replicas.
//!
//! `listener` starts and stops it. `router` shows the steps that a request passes, any of which may
//! end it with a `Refusal`.

mod auth;
mod endpoint;
mod gate;
mod listener;
mod metrics;
mod options;
mod quota;
mod refusal;
mod router;

pub(crate) use listener::serve;
pub(crate) use options::Options;
