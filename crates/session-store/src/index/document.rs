//! What an index keeps of one passage.

use std::ops::Range;

/// What is indexed of one passage.
#[derive(Clone, Debug)]
pub struct Document {
    /// Separated by spaces.
    pub terms: String,
    /// The terms of the speaker's name.
    pub speaker: String,
    /// Unix time in milliseconds.
    pub time: i64,
    pub form: Form,
    pub voice: Voice,
    /// Where it lies in its message's full text.
    pub bytes: Range<usize>,
    pub parts: usize,
}

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Statement = 0,
    Question = 1,
}

/// Whose words they are. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Voice {
    /// The user's, or those of a speaker with a name.
    Person = 0,
    Assistant = 1,
    File = 2,
    Tool = 3,
}

impl From<i64> for Form {
    fn from(number: i64) -> Self {
        if number == 1 { Self::Question } else { Self::Statement }
    }
}

impl From<i64> for Voice {
    fn from(number: i64) -> Self {
        match number {
            0 => Self::Person,
            1 => Self::Assistant,
            2 => Self::File,
            _ => Self::Tool,
        }
    }
}
