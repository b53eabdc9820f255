//! The page. Every address gives a whole document, and the script changes what differs from the one
//! that it has. A dialog's address gives the script only the dialog.
//!
//! So text is escaped in one place. A reply's HTML also passes `ammonia`, and its mathematics is
//! MathML, which needs no script.

mod actions;
mod assets;
mod calls;
mod chat;
mod details;
mod dictation;
mod downloads;
mod erasing;
mod finding;
mod form;
mod formula;
mod frame;
mod live;
mod login;
mod markdown;
mod memories;
mod models;
mod passage;
mod projects;
mod receiving;
mod routes;
mod sending;
mod settings;
mod sources;
mod thread;
mod words;

pub(crate) use routes::router;
