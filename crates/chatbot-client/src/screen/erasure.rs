//! What an erasure would take, and what came of one.

use super::output::Screen;
use anyhow::{Result, ensure};
use session_core::{
    SessionId, Source,
    erasure::{Erasure, Found, Preview},
    memory::Memory,
};

const ALWAYS_OUT_OF_REACH: &str =
    "Backups, exports and what a provider was sent are out of our reach.";

impl Screen {
    pub fn show_preview(&self, preview: &Preview) {
        for Found { source, role, excerpt, .. } in &preview.found {
            let place = match source.session_id {
                SessionId::MEMORIES => "a memory".to_owned(),
                id => format!("#{} of {}, {}", source.index, id.short(), role.as_str()),
            };
            self.tell(&format!("  {place}: {excerpt}"));
        }

        let Erasure { messages, memories, sessions, .. } = preview.erasure;
        if messages + memories == 0 {
            self.tell("No stored message holds that text. Titles and the input history still may.");
            return;
        }
        let mut counts = vec![counted(messages, "message", "messages")];
        if memories > 0 {
            counts.push(counted(memories, "memory", "memories"));
        }
        if sessions > 0 {
            counts.push(counted(sessions, "delegate's session", "delegates' sessions"));
        }
        self.tell(&format!("With what was made from them, that is {}.", counts.join(", ")));
    }

    /// Says `done` only if it is true, and otherwise fails with what is left.
    pub fn show_erasure(&self, erasure: &Erasure, done: &str) -> Result<()> {
        if erasure.unfinished.is_empty() {
            self.notice(done);
            self.notice(ALWAYS_OUT_OF_REACH);
        }
        for place in &erasure.out_of_reach {
            self.warn(place);
        }
        for Source { session_id, index, .. } in &erasure.copies {
            self.warn(&match *session_id {
                SessionId::MEMORIES => {
                    "a memory that you gave has the same words; /memory lists it".into()
                }
                id => format!(
                    "{id} keeps its own copy, in a fork or a reply, with the same words at #{index}; \
                     delete it too, or use /forget TEXT"
                ),
            });
        }
        ensure!(
            erasure.unfinished.is_empty(),
            "the text is not gone yet: {}. We try again while we run, and at each start",
            erasure.unfinished.join("; ")
        );
        Ok(())
    }

    pub fn show_dropped(&self, memory: Option<&Memory>, erasure: &Erasure) -> Result<()> {
        let shown = self.show_erasure(erasure, "The memory is erased.");
        for Source { session_id, index, .. } in memory.iter().flat_map(|memory| &memory.sources) {
            self.notice(&format!(
                "The message that it came from stays, and can still be recalled. \
                 To erase that too, /resume {} and /forget {index}.",
                session_id.short()
            ));
        }
        shown
    }
}

fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
