//! OpenAI's Chat Completions, with our memory.

mod completions;
mod error;
mod messages;
mod reply;
mod request;
mod routes;

pub(crate) use routes::router;
