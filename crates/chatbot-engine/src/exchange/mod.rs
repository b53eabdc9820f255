//! One request of a program that keeps its own history, or names ours.
//!
//! `opening` makes its chat. Unless the request names a session, or a reply whose `past` it goes on from,
//! `recognition` chooses where it is filed, and the model is shown the program's history and not the stored one.

mod filing;
mod fingerprint;
mod handed_out;
mod history;
mod instructions;
mod opening;
mod past;
mod projects;
mod recognition;
mod reply_id;
mod request;

pub use reply_id::ReplyId;
pub use request::Exchange;

pub use projects::Projects;
