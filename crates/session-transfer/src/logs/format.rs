//! What each program's reader does.

use super::{recorder::Recorder, stored::Digest};
use crate::error::Error;

/// What a line of a log turned out to be.
pub(super) enum Outcome {
    Understood,
    Unknown,
    NotJson,
    /// It changes earlier lines, which this reading has not seen.
    NeedsBeginning,
}

impl Outcome {
    /// A line of valid JSON in another shape is a record that we do not know.
    pub fn of_failure(error: &serde_json::Error) -> Self {
        if error.is_data() { Self::Unknown } else { Self::NotJson }
    }
}

/// Reads one program's records.
pub(super) trait Format {
    fn line(&mut self, text: &str, number: u64, recorder: &mut Recorder) -> Result<Outcome, Error>;

    fn end(&mut self, _recorder: &mut Recorder) -> Result<(), Error> {
        Ok(())
    }

    /// Stands for the record that the next one should follow, where records name the one before.
    fn last_record(&self) -> Option<Digest> {
        None
    }
}
