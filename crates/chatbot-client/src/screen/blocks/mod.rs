//! One line of Markdown, or one table, as styled rows. pulldown-cmark does the parsing.

mod inline;
mod line;
mod table;

pub use line::{Line, continuation, line};
pub use table::table;
