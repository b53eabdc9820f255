//! Files from the Hugging Face hub, in its standard cache. `hf-hub` knows the layout; the transfer
//! is ours, so that it uses the same TLS, proxies and certificates as everything else.

mod cache;
mod download;
mod environment;

pub use cache::{cached, fetch};
pub use environment::home;
