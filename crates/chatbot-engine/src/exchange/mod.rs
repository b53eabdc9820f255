//! One request of a program that keeps its own history, and sends all of it each time.
//!
//! `opening` makes its chat. Unless the request names a session, `recognition` chooses where it is
//! filed, and the model is shown the program's history and not the stored one.

mod fingerprint;
mod history;
mod opening;
mod projects;
mod recognition;
mod request;

pub use request::Exchange;

pub use projects::Projects;
