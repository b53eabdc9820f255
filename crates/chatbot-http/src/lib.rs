//! Serves an axum router within limits on connections, on a request's head and on its body.
//!
//! The accept loop is our own because tower limits requests, not connections, and an idle connection
//! holds a file descriptor too.

mod body;
mod connection;
mod listener;
mod origins;

pub use body::{BODY_TIME, BodyError, HeldBody, OPEN_BODY_BYTES, read_body};
pub use connection::LocalAddress;
pub use listener::{Listener, MOST_CONNECTIONS};
pub use origins::{AllowedOrigins, answer_allowed_origin};
