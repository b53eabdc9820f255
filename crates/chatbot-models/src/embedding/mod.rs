//! Text to vectors, on this machine or at a provider's `/embeddings`.

mod embedder;
mod remote;

pub use embedder::Embedder;
