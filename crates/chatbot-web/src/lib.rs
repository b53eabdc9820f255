//! A web page and an OpenAI-style API, as routers over an [`Engine`](chatbot_engine::Engine).
//!
//! The page is rendered here from templates, and a small script swaps parts of it in place. A turn is
//! a task of the server, which any number of tabs may follow, or none.
//!
//! ```no_run
//! use chatbot_engine::{CancellationToken, Engine, ServerCommand, Transcripts};
//! use chatbot_web::{Options, Server, Users};
//!
//! async fn serve(engine: Engine, transcripts: Transcripts, unsaved: ServerCommand) -> Result<(), chatbot_web::Error> {
//!     let users = Users::One { transcripts, key: chatbot_web::saved_key(engine.home())? };
//!     let reader = chatbot_files::Reader::with_this_program("--as-reader");
//!     let options = Options::new(reader, unsaved);
//!     let server = Server::bind(([127, 0, 0, 1], 8765).into(), engine, users, options).await?;
//!     println!("{}", server.login_url());
//!     server.run(&CancellationToken::new()).await;
//!     Ok(())
//! }
//! ```

#![deny(clippy::print_stdout, clippy::print_stderr)]

// Each of these uses only those before it: `failure`, `secret` and `phone`; `turn`;
// `turns`, `uploads` and
// `importing`; `account`; `accounts`; `site`; `running` and `visitor`; `api` and `page`; `server`.
mod account;
mod accounts;
mod advice;
mod api;
mod error;
mod failure;
mod gate;
mod importing;
mod page;
mod phone;
mod running;
mod secret;
mod server;
mod site;
mod temporary;
mod turn;
mod turns;
mod uploads;
mod visitor;

pub use accounts::Users;
pub use error::Error;
pub use phone::QrCode;
pub use secret::saved_key;
pub use server::{PhoneLink, Server};
pub use site::Options;
