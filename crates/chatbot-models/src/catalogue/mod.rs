//! What is known of a model. In order: the user's settings, what errors have taught, the provider's
//! report, our table of families, and what is assumed of any other model.

mod entry;
mod families;
mod report;
mod state_file;
mod table;
mod window;

pub(crate) use entry::CatalogueEntry;
pub(crate) use families::{Assumed, assumed_of};
pub(crate) use report::{Report, facts_in, shown_window};
pub use table::web_search_price;
pub use window::{Window, WindowSource};
