//! Has a model read what the user typed, and stores the facts that it notices.
//!
//! A `batch` is one request, with its lease. `request` words it and reads the answer, and `background`
//! says when a chat is read.

mod background;
mod batch;
mod request;

pub(crate) use {
    background::{Background, Held},
    batch::{Batch, Outcome, Reader},
};
