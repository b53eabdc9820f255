//! A small chat model and sentence embeddings on the CPU. Nothing else in the workspace names
//! candle.
//!
//! A [`ChatModel`] writes replies with a Llama or SmolLM3 model, and an [`Embedder`] turns texts into
//! vectors with a BERT model. Each is loaded by its name on the Hugging Face hub, or from a path. Downloads
//! go to the hub's standard cache, and honour `HF_HOME`, `HF_TOKEN` and `HF_HUB_OFFLINE`.
//!
//! Every call blocks, so give it a thread of its own. A [`Watcher`] hears of long steps, and can
//! stop them.
//!
//! ```no_run
//! use local_model::{ChatModel, DEFAULT_CHAT_MODEL, Prompt, Sampling};
//!
//! let mut model = ChatModel::load(DEFAULT_CHAT_MODEL, &|step| {
//!     eprintln!("{}: {} of {}", step.doing, step.done, step.total);
//!     true
//! })?;
//!
//! let prompt = Prompt::new(vec![("user".into(), "What is the capital of France?".into())]);
//! model.reply(&prompt, &Sampling::default(), &|_| true, &mut |piece| {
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

mod architecture;
mod attention;
mod bert;
mod cache;
mod capacity;
mod chat;
mod convert;
mod error;
mod gguf;
mod grammar;
mod hub;
mod json;
mod kept_starts;
#[cfg(target_arch = "x86_64")]
mod kernels;
mod llama;
mod locate;
mod math;
mod models;
mod nonlinear;
mod processor;
mod progress;
mod prompt;
mod published;
mod sample;
mod source;
mod template;
mod vocabulary;
mod weights;

pub use bert::{DEFAULT_EMBEDDER, Embedder};
pub use chat::{ChatModel, READING};
pub use error::Error;
pub use locate::{default_chat_model, on_disk};
pub use models::{CHAT_MODELS, DEFAULT_CHAT_MODEL, KnownModel, SMALLER_CHAT_MODEL, calls_tools};
pub use progress::{Progress, Watcher};
pub use prompt::{Choice, Completion, Prompt, Purpose, Sampling};
