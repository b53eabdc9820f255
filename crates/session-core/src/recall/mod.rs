//! What is recalled for one turn, and how a model is shown it.
//!
//! The server chooses a [`Recollection`]. Our own client and the `recall` tool then write it out
//! with the same functions, so every host's model gets the same words.

mod explanation;
mod prose;
mod recollection;
mod record;

pub use explanation::Explanation;
pub use prose::quote_all;
pub use recollection::{Quotation, Reason, RecalledMemory, Recollection};
pub use record::RecallRecord;
