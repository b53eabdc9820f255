//! How the library is given embeddings, without knowing who makes them.

use crate::error::Result;

/// Hears what is being downloaded, and how many bytes of how many have come.
pub type Downloads<'a> = &'a dyn Fn(&str, u64, u64);

pub trait Embedder: Send + Sync {
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>>;
}

pub trait EmbedderSource: Send + Sync {
    fn open(&self, label: &str, downloads: Option<Downloads>) -> Result<Box<dyn Embedder>>;
}
