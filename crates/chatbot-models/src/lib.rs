//! Language models behind one trait: a neutral prompt in, neutral events out.
//!
//! A [`Model`] is what a program talks to. It retries a busy provider, goes on without a part of
//! the request that the provider refuses, and knows how large its window is. It is `Send + Sync`,
//! so many chats can share one.
//!
//! Beneath it is a [`Backend`], which makes single attempts. This crate has two: the built-in model,
//! which runs on this machine, and one for providers, which speaks OpenAI's Chat Completions and
//! Responses and Anthropic's Messages. A backend reads a [`Prompt`] and emits [`ModelEvent`]s, and
//! neither of those knows any format.
//!
//! ```
//! use chatbot_models::{
//!     CancellationToken, Model, ModelEvent, ModelOptions, Prompt, PromptMessage, Provider,
//!     Request, Role, Sampling,
//! };
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), chatbot_models::Error> {
//! # use testkit::provider::Script;
//! # let server = testkit::provider::Provider::playing([Script::text("Hello there")]);
//! # let url = server.url();
//! let provider = Provider::new("", &url, None, "OPENAI_API_KEY")?;
//! let model = Model::at_provider(provider, "small", &ModelOptions::default())?;
//!
//! let mut prompt = Prompt::new("Be brief.");
//! prompt.messages.push(PromptMessage::new(Role::User, "Greet me."));
//! let sampling = Sampling::default();
//! let request = Request::new(&prompt, &sampling);
//!
//! let mut pieces = Vec::new();
//! let mut on_event = |event| {
//!     if let ModelEvent::Text(piece) = event {
//!         pieces.push(piece);
//!     }
//! };
//! let reply = model.complete(&request, &mut on_event, &CancellationToken::new()).await;
//!
//! assert_eq!(pieces, ["Hello ", "there"]);
//! assert_eq!(reply.text, "Hello there");
//! # Ok(())
//! # }
//! ```
//!
//! [`Embedder`] turns text into vectors, for search by meaning.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod active_time;
mod backend;
mod call_budget;
mod catalogue;
mod demands;
mod dialect;
mod dialogue;
mod embedding;
mod error;
mod event;
mod failure;
mod formats;
mod http;
mod label;
mod learned_limits;
mod lenient;
mod model;
mod options;
mod prompt;
pub mod providers;
mod quirk;
mod recording;
mod reply;
mod request;
mod retrying;
mod stop_filter;

pub use backend::{Backend, BoxFuture, ListedModel};
pub use call_budget::{CallBudget, Pause};
pub use catalogue::{Window, WindowSource, web_search_price};
pub use demands::{Demands, Feature};
pub use dialogue::MISSING_QUESTION;
pub use embedding::Embedder;
pub use error::Error;
pub use event::{EventSink, ModelEvent, StopReason};
pub use failure::{Failure, Fault};
pub use label::{
    BuiltInOffer, OPENAI_MODEL, built_in_label, built_in_name, built_in_offers, default_model,
};
pub use learned_limits::LimitReport;
pub use model::Model;
pub use options::ModelOptions;
pub use prompt::{Prompt, PromptMessage, ToolSpec, not_shown};
pub use providers::{Api, ModelFacts, Price, Provider};
pub use recording::Recording;
pub use reply::{Reply, ReplyEnding};
pub use request::{Request, Retries, Sampling};
pub use session_core::Role;
pub use tokio_util::sync::CancellationToken;
