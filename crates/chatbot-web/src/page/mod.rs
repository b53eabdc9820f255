//! The page. Every address gives a whole document, and the script swaps in the parts that changed.
//!
//! So text is escaped in one place. A reply's HTML also passes `ammonia`, and its mathematics is
//! MathML, which needs no script or font of ours.

mod actions;
mod assets;
mod chat;
mod details;
mod downloads;
mod erasing;
mod filter;
mod frame;
mod listing;
mod live;
mod login;
mod markdown;
mod memories;
mod projects;
mod receiving;
mod routes;
mod search;
mod sending;
mod setup;
mod thread;

pub(crate) use routes::router;
