//! A model's Markdown, read so that formatting never changes what it says.
//!
//! CommonMark eats the stars of `2*3*4` and the backslashes of a path. So each line is first
//! [protected](protect_line): punctuation that is not clearly markup is swapped for characters that a
//! parser takes for letters, and mathematics becomes Unicode where that is exact. The text in the
//! parser's events is then [restored](restore).
//!
//! ```
//! let html = chatbot_markup::to_html(r"**So** 2*3*4 is $4 \times 6$");
//! assert_eq!(html, "<p><strong>So</strong> 2*3*4 is 4 × 6</p>\n");
//! ```

mod emphasis;
mod fence;
#[cfg(feature = "highlight")]
mod highlight;
mod html;
mod literal;
mod math;
mod prose;
mod protect;
mod symbols;
mod tex;

pub use fence::{Fence, join_continued};
#[cfg(feature = "highlight")]
pub use highlight::{CodeKind, Highlighter};
pub use html::{Typesetter, settled_length, to_html, to_typeset_html};
pub use literal::restore;
pub use math::{DisplayMath, tex_argument};
pub use prose::escape_html;
pub use protect::{protect_line, protect_text};
