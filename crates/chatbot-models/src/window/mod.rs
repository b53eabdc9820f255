//! A model's window and its count of tokens: what is assumed, and how that is corrected.

pub(crate) mod defaults;
mod size;
mod state_file;
mod tracker;

pub use size::{Window, WindowSource};
pub(crate) use tracker::WindowTracker;
