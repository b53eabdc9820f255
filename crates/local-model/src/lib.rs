//! A small chat model and sentence embeddings on the CPU. Nothing else in the workspace names candle.
//!
//! Every call blocks, so give it a thread of its own.

mod attention;
mod bert;
mod chat;
mod convert;
mod gguf;
mod hub;
mod llama;
mod locate;
mod math;
mod room;
mod sample;
mod template;

pub use bert::{DEFAULT_EMBEDDER, Embedder};
pub use chat::{ChatModel, Completion, Sampling};
pub use locate::{DEFAULT_CHAT_MODEL, on_disk};

use std::path::{Path, PathBuf};

/// A long step, and how far it has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// Says what is being done and, for a download, its size.
    pub doing: &'a str,
    pub done: u64,
    pub total: u64,
}

/// Hears of progress, and says whether to go on.
pub type Watcher<'a> = &'a dyn Fn(Progress) -> bool;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "{0} is not on the Hugging Face hub, or needs HF_TOKEN; give a hub name such as OWNER/MODEL, a GGUF file or a folder"
    )]
    NotFound(String),
    #[error("{0} is not downloaded yet, and downloading is off")]
    Offline(String),
    #[error("cannot download {name}: {cause}. Run it again to go on from where it stopped")]
    Download { name: String, cause: String },
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("this model is not supported: {0}")]
    Unsupported(String),
    #[error(
        "there is too little {what}: about {needed_mb} MB is needed, and {free_mb} MB is free. Free some, or choose a smaller model"
    )]
    NoRoom { what: String, needed_mb: u64, free_mb: u64 },
    #[error("the model's maximum context length is {window} tokens, and the prompt has {prompt}")]
    Overflow { window: usize, prompt: usize },
    #[error("stopped")]
    Stopped,
}

type Result<T, E = Error> = std::result::Result<T, E>;

fn unsupported(cause: impl std::fmt::Display) -> Error {
    // candle may add a backtrace on further lines.
    Error::Unsupported(
        cause.to_string().lines().next().unwrap_or_default().chars().take(300).collect(),
    )
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        unsupported(error)
    }
}

fn at(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::File { path: path.to_owned(), cause }
}

fn report(watcher: Watcher, doing: &str, done: u64, total: u64) -> Result<()> {
    watcher(Progress { doing, done, total }).then_some(()).ok_or(Error::Stopped)
}

fn read_json(path: &Path) -> Result<serde_json::Value> {
    let text = chatbot_env::files::read_text(path, 64 << 20)
        .and_then(|text| text.ok_or(std::io::ErrorKind::NotFound.into()))
        .map_err(at(path))?;
    serde_json::from_str(&text)
        .map_err(|error| unsupported(format_args!("{} is not valid JSON: {error}", path.display())))
}
