//! All output. Replies and listings go to stdout, everything else to stderr, and no text reaches
//! either with its control codes.

pub mod advice;
mod ask;
mod blocks;
mod erasure;
mod events;
mod form;
mod highlight;
pub mod listing;
mod markdown;
pub mod masked_input;
mod memories;
mod output;
mod progress;
pub mod projects;
mod prose;
mod reports;
mod spans;
pub mod terminal;

pub use ask::{Choice, Confirmation};
pub use memories::{DROPPED_FACT, kept, remembered};
pub use output::{Screen, ScreenOptions};
pub use spans::Style;
