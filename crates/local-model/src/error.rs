//! Why a model cannot be had, or cannot answer.

use std::{
    fmt::Display,
    io,
    path::{Path, PathBuf},
};

const CAUSE_CHARS: usize = 300;

pub(crate) const NO_CHAT_TEMPLATE: &str = "it has no chat template; choose an Instruct model";
pub(crate) const NOT_BYTE_LEVEL_BPE: &str = "its tokenizer is not byte-level BPE";

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no model or file of this name, as far as we may see.
    #[error(
        "{0} is not on the Hugging Face hub, or needs HF_TOKEN; \
         give a hub name such as OWNER/MODEL, a GGUF file or a folder"
    )]
    NotFound(String),
    /// The hub has the repository, and lets only those in who have accepted its terms.
    #[error(
        "{0} is gated: accept its terms on its page at the Hugging Face hub, \
         and set HF_TOKEN to a token of that account"
    )]
    Gated(String),
    /// The repository has no GGUF file with the wanted quantisation.
    #[error("{repo} has no GGUF file for {wanted}; it has {}", files.join(", "))]
    NoSuchQuantisation { repo: String, wanted: String, files: Vec<String> },
    /// This file is needed, but there is no watcher or `HF_HUB_OFFLINE` is set.
    #[error("{0} is not downloaded yet, and downloading is off")]
    Offline(String),
    /// A download failed. Trying again resumes it.
    #[error("cannot download {name}: {cause}. Run it again to go on from where it stopped")]
    Download { name: String, cause: String },
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    /// The model is of a kind that does not run here, or is damaged.
    #[error("this model is not supported: {0}")]
    Unsupported(String),
    #[error(
        "the built-in model cannot keep to this schema: {0}; simplify it, or choose another model"
    )]
    Schema(String),
    /// The work was not begun, because it would run out of disk space or RAM.
    #[error(
        "there is too little {what}: about {needed_mb} MB is needed, and {free_mb} MB is free. \
         Free some, or choose a smaller model"
    )]
    NoRoom {
        /// What there is too little of.
        what: String,
        needed_mb: u64,
        free_mb: u64,
    },
    /// The prompt leaves no room for a reply.
    #[error("the model's maximum context length is {window} tokens, and the prompt has {prompt}")]
    Overflow { window: usize, prompt: usize },
    /// The caller's watcher or writer said not to go on.
    #[error("stopped")]
    Stopped,
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        unsupported(error)
    }
}

pub(crate) fn unsupported(cause: impl Display) -> Error {
    Error::Unsupported(first_line(cause))
}

/// A library may add a backtrace on further lines.
pub(crate) fn first_line(cause: impl Display) -> String {
    cause.to_string().lines().next().unwrap_or_default().chars().take(CAUSE_CHARS).collect()
}

/// For `map_err`.
pub(crate) fn file_error(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::File { path: path.to_owned(), cause }
}
