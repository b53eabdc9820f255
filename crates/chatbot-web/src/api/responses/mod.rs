//! What `POST /v1/responses` has of its own.

mod events;
mod fields;
mod input;

pub(super) use events::EventWriter;
pub(super) use fields::read;
