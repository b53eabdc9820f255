//! OpenAI's Chat Completions and Responses, with our memory. A request for a response is rewritten as one
//! for a completion, so the two differ only in `responses/`, and in `chunks.rs` for what they write.

mod chunks;
mod error;
mod files;
mod messages;
mod reply;
mod request;
mod responses;
mod routes;
mod tools;
mod turn;

pub(crate) use routes::router;
