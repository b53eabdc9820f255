//! Sentence embeddings with a BERT or a ModernBERT encoder, as sentence-transformers makes them.
//!
//! A process may live for one short text, so loading reads next to nothing: the weights are used where
//! they lie in the mapped file, and the vocabulary in a table that is made once.

mod classic;
mod embedder;
mod layers;
mod matrix;
mod modern;
mod tokenizer;
mod weights;

pub use embedder::{DEFAULT_EMBEDDER, Embedder};
