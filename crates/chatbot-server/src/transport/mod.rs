//! The ways in which a host reaches the server.

pub(crate) mod http;
mod mend;
pub(crate) mod stdio;
