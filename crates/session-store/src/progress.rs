//! How far a long step is.

/// How far a long step is, as told to a caller who may want to draw a bar.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The step, in words for a person, such as "Indexing".
    pub doing: &'a str,
    /// How much is done, in the same unit as `total`.
    pub done: u64,
    pub total: u64,
}

impl<'a> Progress<'a> {
    pub fn new(doing: &'a str, done: u64, total: u64) -> Self {
        Self { doing, done, total }
    }
}
