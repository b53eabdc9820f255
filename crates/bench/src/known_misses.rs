//! The targets that are missed today. `docs/performance.md` says why. Take a line out when its target
//! is met, and add none.

/// How each one's line in the report begins.
const KNOWN_MISSES: &[&str] = &[
    "one turn against aichat:",
    "a turn at 2,000 messages against aichat:",
    "memory against aichat,",
    "a turn at 100,000 against 1,000:",
    "a search of a million messages for one rare word against bare FTS5:",
    "every title and date against stat:",
    "importing against a bare write:",
    "pruning against a bare unlink:",
    "the first sync against parsing each line:",
    "a folder: the hook beside many small ones:",
    "a folder: a turn beside many small ones:",
    "p99 beside ten transcripts of 120 MiB:",
    "p99 beside ten forks of 100 MiB:",
    "recall@10 on locomo with meaning",
    "with the lab and all chats, held out: the right call,",
    "local-multilingual: of 16 facts of the user's own, those recalled:",
];

pub fn includes(line: &str) -> bool {
    KNOWN_MISSES.iter().any(|start| line.starts_with(start))
}
