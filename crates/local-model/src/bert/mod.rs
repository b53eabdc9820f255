//! Sentence embeddings: a BERT encoder, averaged over the tokens, as sentence-transformers does it.

mod embedder;
mod encoder;
mod matrix;
mod weights;

pub use embedder::{DEFAULT_EMBEDDER, Embedder};
