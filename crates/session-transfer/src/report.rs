//! What an import did.

use std::{collections::BTreeMap, fmt};

const PROBLEMS_SHOWN: usize = 20;

#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Conversations that were recognised.
    pub conversations: u64,
    /// Those that gained a message.
    pub changed: u64,
    pub added: u64,
    pub already_there: u64,
    /// How many things were left out, by reason.
    pub skipped: BTreeMap<&'static str, u64>,
    /// Files that could not be read to their end.
    pub problems: Vec<String>,
}

impl Report {
    pub(crate) fn skip(&mut self, reason: &'static str, count: usize) {
        if count > 0 {
            *self.skipped.entry(reason).or_default() += count as u64;
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Imported {} new messages into {} of {} conversations.",
            self.added, self.changed, self.conversations
        )?;
        if self.already_there > 0 {
            write!(f, "\nAlready there: {} messages.", self.already_there)?;
        }
        for (reason, count) in &self.skipped {
            write!(f, "\nSkipped {count}: {reason}.")?;
        }
        self.problems
            .iter()
            .take(PROBLEMS_SHOWN)
            .try_for_each(|problem| write!(f, "\nSkipped {problem}."))?;
        match self.problems.len().saturating_sub(PROBLEMS_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\nSkipped {more} more files."),
        }
    }
}
