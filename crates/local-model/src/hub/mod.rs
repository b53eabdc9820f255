//! Files from the Hugging Face hub, in its standard cache. `hf-hub` knows the layout, and the transfer
//! is ours. Its version 0.5 checks no file against its hash and needs a second HTTP client, and 1.0
//! does not resume a download.

mod cache;
mod download;
mod environment;
mod listing;
mod request;

pub use cache::{cached, fetch};
pub use environment::home;
pub use listing::{cached_files, files};
