//! Memories, and what was recalled, as lines of text.

use super::{output::Screen, spans::Style};
use chatbot_engine::{Error, Transcripts, time};
use session_core::{
    Source,
    memory::Memory,
    noticing::NoticedFact,
    recall::{Quotation, Recollection},
    text,
};

const SOURCE_CHARS: usize = 160;
const SAID_AGAIN: &str = ". It was also said again beside your last message";
const QUOTATION_CHARS: usize = 120;
pub const DROPPED_FACT: &str =
    "It is erased, and its words are no longer quoted. A search still finds them.";
const OUT_OF_VIEW: &str =
    "  (out of view for want of room, so it is sent only when it bears on your message)";
const NO_MEMORIES: &str = "There are no memories yet. Add one with /remember TEXT or \
    `chatbot-client memory add TEXT`, or run `chatbot-client memory learn`.";

pub fn remembered(id: &str, text: &str) -> String {
    format!("Remembered as {id}: {}", text::one_line(text, usize::from(u16::MAX)))
}

pub fn kept(id: &str) -> String {
    format!("It is now the memory {id}.")
}

impl Screen {
    /// Each with the words that it came from.
    pub async fn list_memories(
        &self,
        transcripts: &Transcripts,
        memories: &[Memory],
    ) -> Result<(), Error> {
        if memories.is_empty() {
            self.notice(NO_MEMORIES);
        }
        for memory in memories {
            let heading = heading_of(&memory.id, &memory.created_at);
            let mut remarks = memory
                .speaker
                .as_ref()
                .map(|speaker| format!("  (said by {speaker})"))
                .unwrap_or_default();
            if memory.private {
                remarks += "  (from a private chat, so no other chat sees it)";
            } else if memory.out_of_view {
                remarks += OUT_OF_VIEW;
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

    /// `command` is how the user reaches `memory` from where they are.
    pub fn count_noticed(&self, count: usize, command: &str) {
        if count > 0 {
            self.notice(&format!(
"Facts that were noticed, and wait for your review: {count}. `{command} noticed` lists them."
));
        }
    }

    pub fn list_noticed(&self, facts: &[NoticedFact], command: &str) {
        if facts.is_empty() {
            return self.notice("Nothing that was noticed waits for your review.");
        }

        for fact in facts {
            let speaker = fact
                .speaker
                .as_ref()
                .map(|speaker| format!("  (said by {speaker})"))
                .unwrap_or_default();
            self.print(&[
                (&heading_of(&fact.id, &fact.created_at), Style::DIM),
                (&fact.text, Style::PLAIN),
                (&speaker, Style::DIM),
            ]);
            let place = place_of(&Source::new(fact.session_id, fact.index));
            self.print(&[(
                &format!("  from {place}: \"{}\"", text::one_line(&fact.quote, SOURCE_CHARS)),
                Style::DIM,
            )]);
        }
        self.notice(&format!(
        "These are a model's guesses, and no model is told them. They only help to find your words. \
         `{command} keep ID` makes one a memory, and `{command} drop ID` says that it is not about you."
    ));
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
            if let Some(explanation) = &quotation.explanation {
                reason += &format!(": {explanation}");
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

fn heading_of(id: &str, said_at: &str) -> String {
    let date = said_at.parse().map(|time| time::local(time).date().to_string());

    format!("{id}  {}  ", date.unwrap_or_default())
}
