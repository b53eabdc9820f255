//! A small chat model and sentence embeddings on the CPU. Nothing else in the workspace names
//! candle.
//!
//! A [`ChatModel`] writes replies with a Llama model, and an [`Embedder`] turns texts into vectors
//! with a BERT model. Each is loaded by its name on the Hugging Face hub, or from a path. Downloads
//! go to the hub's standard cache, and honour `HF_HOME`, `HF_TOKEN` and `HF_HUB_OFFLINE`.
//!
//! Every call blocks, so give it a thread of its own. A [`Watcher`] hears of long steps, and can
//! stop them.
//!
//! ```no_run
//! use local_model::{ChatModel, DEFAULT_CHAT_MODEL, Sampling};
//!
//! let mut model = ChatModel::load(DEFAULT_CHAT_MODEL, &|step| {
//!     eprintln!("{}: {} of {}", step.doing, step.done, step.total);
//!     true
//! })?;
//!
//! let messages = [("user".to_owned(), "What is the capital of France?".to_owned())];
//! model.reply(&messages, &Sampling::default(), &mut |piece| {
//!     print!("{piece}");
//!     true
//! })?;
//! # Ok::<(), local_model::Error>(())
//! ```
//!
//! A program can make sure that nothing is downloaded without its user's consent:
//!
//! ```
//! use local_model::{Embedder, Error, on_disk};
//!
//! assert_eq!(on_disk("example/chat-model"), None);
//!
//! let without_watcher = Embedder::load("example/embedder", None);
//! assert!(matches!(without_watcher, Err(Error::Offline(_))));
//! ```

mod attention;
mod bert;
mod capacity;
mod chat;
mod convert;
mod error;
mod gguf;
mod hub;
mod json;
#[cfg(target_arch = "x86_64")]
mod kernels;
mod llama;
mod locate;
mod math;
mod nonlinear;
mod progress;
mod sample;
mod source;
mod template;
mod weights;

pub use bert::{DEFAULT_EMBEDDER, Embedder};
pub use chat::{ChatModel, Completion, Sampling};
pub use error::Error;
pub use locate::{DEFAULT_CHAT_MODEL, on_disk};
pub use progress::{Progress, Watcher};
