//! What can be erased, what comes of it, and the record that keeps it erased.

mod change;
mod erasures;
mod given;
mod phrase;
mod preview;
mod record;
mod report;

pub use change::Change;
pub use erasures::Erasures;
pub use given::Given;
pub use phrase::Phrase;
pub use preview::{Found, FoundKind, Preview, Shown, Typed};
pub use record::{ErasureList, ErasureRecord, Restored};
pub use report::{Erasure, Target};
