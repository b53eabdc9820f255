//! HTTP on loopback at the level of bytes, so that a test can break it in any way.

mod client;
mod message;
mod server;

pub use client::Client;
pub use message::{EVENTS, JSON, Message};
pub use server::{Server, free_port, respond};
