//! Memories, and what was recalled, as lines of text.

use super::{output::Screen, spans::Style};
use chatbot_engine::{Error, Transcripts, time};
use session_core::{
    Source,
    project::Project,
    recall::{Quotation, Recollection},
    text,
};

const SOURCE_CHARS: usize = 160;
const SAID_AGAIN: &str = ". It was also said again beside your last message";
const QUOTATION_CHARS: usize = 120;
const NO_MEMORIES: &str = "There are no memories yet. Add one with /remember TEXT or \
    `chatbot-client memory add TEXT`, or run `chatbot-client memory learn`.";

pub fn remembered(id: &str, text: &str) -> String {
    format!("Remembered as {id}: {}", text::one_line(text, usize::from(u16::MAX)))
}

impl Screen {
    /// Each with the words that it came from.
    pub async fn list_memories(
        &self,
        transcripts: &Transcripts,
        project: &Project,
    ) -> Result<(), Error> {
        let memories = transcripts.memories(project.id).await?;
        if memories.is_empty() {
            self.notice(NO_MEMORIES);
        }
        for memory in &memories {
            let date = memory.created_at.parse().map(|time| time::local(time).date().to_string());
            let heading = format!("{}  {}  ", memory.id, date.unwrap_or_default());
            let mut remarks = memory
                .speaker
                .as_ref()
                .map(|speaker| format!("  (said by {speaker})"))
                .unwrap_or_default();
            if memory.private {
                remarks += "  (from a private chat, so no other chat sees it)";
            }
            self.print(&[
                (&heading, Style::DIM),
                (&memory.text, Style::PLAIN),
                (&remarks, Style::DIM),
            ]);

            for source in &memory.sources {
                let words = match transcripts.source(source).await? {
                    Some(message) => {
                        format!("\"{}\"", text::one_line(&message.content, SOURCE_CHARS))
                    }
                    None => "that chat is gone".to_owned(),
                };
                self.print(&[(&format!("  from {}: {words}", place_of(source)), Style::DIM)]);
            }
        }
        Ok(())
    }

    /// Says why each is there.
    pub fn list_recalled(&self, recalled: &Recollection) {
        for item in &recalled.memories {
            let words = text::one_line(&item.memory.text, QUOTATION_CHARS);
            self.say(&format!("  | memory {}, {}: {words}", item.memory.id, item.date));
            let again = if item.reminder { SAID_AGAIN } else { "" };
            self.print_reason(&format!("{}{again}", item.reason.in_words(item.by_colleague)));
        }
        for quotation in &recalled.quotations {
            let Quotation { session_id, index, date, role, .. } = quotation;
            let words = text::one_line(&quotation.text, QUOTATION_CHARS);
            let place = place_of(&Source::new(*session_id, *index));
            let speaker =
                quotation.file.as_deref().or(quotation.name.as_deref()).unwrap_or(role.as_str());
            self.say(&format!("  | {place}, {date}, {speaker}: \"{words}\""));

            let mut reason = quotation.reason.in_words(quotation.by_colleague).to_owned();
            if !quotation.matched.is_empty() {
                reason += &format!(": {}", quotation.matched.join(", "));
            }
            if quotation.reminder {
                reason += SAID_AGAIN;
            }
            self.print_reason(&reason);
        }
    }

    fn print_reason(&self, reason: &str) {
        self.print(&[(&format!("      because {reason}"), Style::DIM)]);
    }
}

fn place_of(source: &Source) -> String {
    format!("#{} of {}", source.index, source.session_id.short())
}
