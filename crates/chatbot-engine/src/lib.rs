//! Stored chats with recall and MCP tools, for any front end.
//!
//! - An [`Engine`] holds what all chats share: the configuration, the models and the connections
//!   to the MCP servers that offer tools. Make one, and clone it.
//! - [`Transcripts`] is one user's connection to a `chatbot-server`, which keeps every word, and
//!   their memories. A [`Learner`] has a model notice facts in past chats.
//! - A [`Chat`] is one session of one user, with its own agent, model and approvals. It runs
//!   turns, and has a function for everything else that can be done to a chat: retry, undo, edit,
//!   fork, notes, compaction and forgetting.
//! - A [`Frontend`] is given to each turn. It is shown [`Event`]s, which are owned and can be
//!   serialised, and is asked to approve tool calls. The engine itself never prints.
//!
//! All of these are `Send + Sync`, and so are their futures `Send`. Chats run side by side on any
//! tokio runtime, and one that waits holds up no other. Only the built-in model takes them in turn.
//!
//! ```standalone_crate
//! use chatbot_engine::{
//!     CancellationToken, Chat, ChatOptions, Config, Engine, EngineOptions, Event, ServerCommand,
//!     Settings, Transcripts, UserInput,
//! };
//! use std::sync::Arc;
//!
//! # fn main() {
//! # if std::env::args().nth(1).as_deref() == Some("--as-server") {
//! #     chatbot_server::run(std::env::args_os().skip(2), &[]);
//! #     return;
//! # }
//! # use testkit::provider::{Provider, Script};
//! # let provider = Provider::playing([Script::text("Hello, Ada.")]);
//! # let scratch = testkit::Home::default();
//! # let home = scratch.path("");
//! # let mut options = EngineOptions::default();
//! # options.base_url = Some(provider.url());
//! # let mut server = ServerCommand::this_program("--as-server").unwrap();
//! # server.store = Some(scratch.path("sessions").display().to_string());
//! # tokio::runtime::Runtime::new().unwrap().block_on(async {
//! let settings = Settings::load_from(&home)?;
//! let config = Config::load(None, &settings)?;
//! let engine = Engine::new(settings, config, options);
//! let transcripts = Transcripts::spawn(server);
//!
//! let mut chat = Chat::start(&engine, &transcripts, ChatOptions::default()).await?;
//! let frontend = Arc::new(|event| {
//!     if let Event::Text { text, .. } = event {
//!         print!("{text}");
//!     }
//! });
//! let input = UserInput::new("I am Ada.");
//! let outcome = chat.send(input, frontend, &CancellationToken::new()).await;
//! assert_eq!(outcome.reply, "Hello, Ada.");
//!
//! let stored = transcripts.read_from(chat.id(), 0).await?;
//! assert_eq!(stored[0].message.content, "I am Ada.");
//! assert_eq!(stored[1].message.content, "Hello, Ada.");
//! # transcripts.close().await;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! # }).unwrap();
//! # }
//! ```
//!
//! `examples/chat.rs` is a whole program.
#![warn(missing_docs)]
#![deny(clippy::print_stdout, clippy::print_stderr)]

// Each of these uses only those before it: `transcripts`, `tools` and `context`; `noticing`; `engine`; `speech`;
// `chat`; `turn`, `learn` and `setup`; `operations`.
mod attach;
mod chat;
mod config;
mod context;
mod engine;
mod error;
mod event;
mod exchange;
mod frontend;
mod learn;
mod notice;
mod noticing;
mod open_webui;
mod operations;
mod reply_schema;
mod setup;
mod speech;
mod spending;
pub mod time;
mod tools;
mod transcripts;
mod turn;

pub use attach::{attach_url, upload_reader};
pub use chat::{ApprovalPolicy, Chat, ChatOptions, Program};
pub use chatbot_env::{Settings, download::Reach};
pub use chatbot_models::{BoxFuture, CancellationToken, Fault, Recording, Sampling};
pub use config::{Agent, Config, ConfigFile, Limits, Recall};
pub use engine::{Engine, EngineOptions};
pub use error::{Error, ErrorKind};
pub use event::{Ending, Event, Outcome, Unstored};
pub use exchange::{Exchange, Projects, ReplyId};
pub use frontend::{ApprovalReason, ApprovalRequest, Decision, Frontend};
pub use learn::{Learner, LearningStart, Workload};
pub use mcp_manager::{Answer, Question};
pub use notice::Notice;
pub use operations::{
    Alternative, ContextReport, Departure, MemoryQuestion, ServerPrompt, ServerResource,
    UsageReport, UserInput,
};
pub use reply_schema::ReplySchema;
pub use session_core::{Advice, noticing::Learn};
pub use setup::{
    ConnectedProvider, FoundModel, ModelChoice, NewProvider, NewToolServer, PlainHttp, SavedChoice,
    SettingInForce, provider_title,
};
pub use spending::{Spending, SpendingByModel};
pub use tools::outcome::CallOutcome;
pub use transcripts::{
    Access, Branch, Embedding, HookInput, LastChat, Recalled, SHOWN_TEXT_BYTES, ServerCommand,
    SessionKinds, Step, Thread, Transcripts, as_tree, watch_store,
};
