//! How the library is given embeddings, without knowing who makes them.

use session_store::{Progress, Result};

/// A model that turns texts into vectors.
pub trait Embedder: Send + Sync {
    /// A vector of length 1 for each text, in order. Fails with
    /// [`Error::Embedding`](session_store::Error::Embedding).
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>>;
}

/// Opens embedders by their labels. A store keeps only the label, so it must mean the same model to
/// every process that opens the store.
pub trait EmbedderSource: Send + Sync {
    /// Opens the model with that label. Nothing may be downloaded unless `downloads` is there to
    /// hear of it. Fails with [`Error::Embedding`](session_store::Error::Embedding).
    fn open(&self, label: &str, downloads: Option<&dyn Fn(Progress)>) -> Result<Box<dyn Embedder>>;
}
