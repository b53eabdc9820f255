//! What an import did.

use session_core::Advice;
use std::{collections::BTreeMap, fmt};

const PROBLEMS_SHOWN: usize = 20;

/// Why something was left out, in words that follow a count.
pub(crate) type SkipReason = &'static str;

pub(crate) const EMPTY_CONVERSATIONS: SkipReason = "conversations with no text";
pub(crate) const COPIES: SkipReason = "copies of messages, which forks and compaction make";
pub(crate) const ERASED_HERE: SkipReason = "messages that you erased here";
pub(crate) const ERASURES: SkipReason =
    "records of erasures, which only an owner's token for all projects can add";
pub(crate) const HOOK_TEXT: SkipReason = "quotations from our own hook";
pub(crate) const MACHINE_TEXT: SkipReason = "texts that the program wrote, and not a person";
pub(crate) const OTHER_RECORDS: SkipReason = "records of the program's own state";
pub(crate) const UNKNOWN_RECORDS: SkipReason = "records of an unknown kind";
pub(crate) const REWOUND: SkipReason = "messages that were rewound";
pub(crate) const TOOL_TRAFFIC: SkipReason = "tool calls, tool output and reasoning";
pub(crate) const UNREADABLE_LINES: SkipReason =
    "lines that are half written, broken or over 32 MiB";
pub(crate) const FILES_WITHOUT_CHATS: SkipReason = "files that hold no chats";
pub(crate) const INTERNAL: SkipReason = "hidden, tool and reasoning messages";
pub(crate) const NO_TEXT: SkipReason = "messages with no text, such as images";
pub(crate) const OTHER_BRANCHES: SkipReason =
    "messages on branches that were edited or regenerated away";
pub(crate) const UNKNOWN_ENTRIES: SkipReason =
    "entries that are neither a message nor a conversation";
pub(crate) const UNKNOWN_ROLE: SkipReason = "messages whose role is unknown";
pub(crate) const UNREAD_UPLOADS: SkipReason =
    "uploads that are images, unreadable or not in the export";
pub(crate) const UNSTORABLE: SkipReason =
    "messages over 6 MiB, or with an unusable id, date or tool call";

/// What an import did. It displays as a few lines for the user.
#[derive(Debug, Default, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Conversations that were recognised.
    pub conversations: u64,
    /// Projects whose settings were recognised, and their standing files.
    #[serde(skip_serializing_if = "is_zero")]
    pub projects: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub files: u64,
    /// What another assistant remembered, which waits among the noticed facts.
    #[serde(skip_serializing_if = "is_zero")]
    pub offered_memories: u64,
    pub changed: u64,
    pub added: u64,
    pub already_there: u64,
    /// Keys and tokens that were masked.
    pub masked: u64,
    /// Sessions that were here, and that the export's record says were deleted.
    #[serde(skip_serializing_if = "is_zero")]
    pub erased_sessions: u64,
    /// The same of single messages and memories.
    #[serde(skip_serializing_if = "is_zero")]
    pub erased_messages: u64,
    /// How many things were left out, by reason.
    pub skipped: BTreeMap<&'static str, u64>,
    /// Files that could not be read to their end.
    pub problems: Vec<String>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Report {
    pub fn advice(&self) -> Option<Advice> {
        self.skipped.contains_key(ERASED_HERE).then_some(Advice::RestoreErased)
    }

    pub(crate) fn skip(&mut self, reason: SkipReason, count: usize) {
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
        if self.projects > 0 {
            write!(f, "\nProjects with settings: {}. Their files: {}.", self.projects, self.files)?;
        }
        if self.offered_memories > 0 {
            let count = self.offered_memories;
            write!(
                f,
                "\nOffered {count} of Claude's memories. They are among the noticed facts, for you to keep or drop."
            )?;
        }
        if self.already_there > 0 {
            write!(f, "\nAlready there: {} messages.", self.already_there)?;
        }
        if self.masked > 0 {
            write!(f, "\nMasked {} keys and tokens.", self.masked)?;
        }
        if self.erased_sessions + self.erased_messages > 0 {
            write!(
                f,
                "\nErased {} conversations and {} other messages here, as where the export was made.",
                self.erased_sessions, self.erased_messages
            )?;
        }
        for (reason, count) in &self.skipped {
            write!(f, "\nSkipped {count}: {reason}.")?;
        }

        for problem in self.problems.iter().take(PROBLEMS_SHOWN) {
            write!(f, "\nSkipped {problem}.")?;
        }
        if self.problems.len() > PROBLEMS_SHOWN {
            write!(f, "\nSkipped {} more files.", self.problems.len() - PROBLEMS_SHOWN)?;
        }
        Ok(())
    }
}
