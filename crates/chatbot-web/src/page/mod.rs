//! The page. Every address gives a whole document, and the script swaps in the parts that changed.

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
mod receiving;
mod routes;
mod search;
mod sending;
mod setup;
mod thread;

pub(crate) use routes::router;
