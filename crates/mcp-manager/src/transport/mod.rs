//! The three ways to a server, and what they share.

pub(crate) mod child;
pub(crate) mod decode;
pub(crate) mod delivery;
pub(crate) mod remote;
pub(crate) mod sse;
pub(crate) mod stdio;
pub(crate) mod streamable;
