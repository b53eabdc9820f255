//! Settings, which is also the screen of a first run.

mod memory;
pub(super) mod phone;
pub(super) mod providers;
pub(super) mod replies;
mod screen;
pub(super) mod speech;
pub(super) mod tools;

pub(super) use memory::{Asked, save as save_memory};
pub(super) use screen::show;
