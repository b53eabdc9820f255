//! The ways in which a host reaches the server.

pub(crate) mod http;
mod repair;
pub(crate) mod stdio;
