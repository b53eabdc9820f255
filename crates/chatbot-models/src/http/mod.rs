//! What all formats that travel over HTTP share: sending, time limits, errors and framing.

mod endpoint;
mod frames;
mod listing;
mod model_list;
mod reader;
mod response;
mod transcription;

pub(crate) use endpoint::{Delivery, Endpoint};
#[cfg(test)]
pub(crate) use reader::BodyReader;
pub(crate) use reader::{ChunkReader, Phase};
pub(crate) use response::retry_after;
