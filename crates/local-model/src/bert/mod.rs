//! Sentence embeddings: a BERT encoder, averaged over the tokens, as sentence-transformers does it.
//!
//! The layers are ours, so `candle-transformers` need not be built, and each weight matrix is packed once.

mod embedder;
mod encoder;
mod matrix;
mod weights;

pub use embedder::{DEFAULT_EMBEDDER, Embedder};
