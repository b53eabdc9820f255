//! The screen as the engine's front end.

use super::{advice, listing, memories::remembered, output::Screen};
use chatbot_engine::{ApprovalRequest, BoxFuture, Decision, Ending, Event, Frontend, Outcome};
use mcp_manager::{Answer, Question};
use session_core::{
    text,
    tools::{EndSession, Tool},
};

/// A failure is worth more than the one line that a result gets.
const FAILURE_CHARS: usize = 300;

impl Frontend for Screen {
    fn show(&self, event: Event) {
        let is_aside =
            matches!(event, Event::Notice(_) | Event::Warning(_) | Event::CallProgress { .. });
        if !is_aside {
            self.stop_waiting();
        }
        match event {
            Event::Waiting { reason, .. } => self.wait_for(&reason),
            Event::Progress { doing, percent: None, .. } => self.wait_for(&doing),
            Event::Progress { doing, percent: Some(percent), .. } => {
                self.show_percent(&doing, percent);
            }
            Event::Text { text, .. } if !self.options.json => self.write_reply(&text),
            Event::Reasoning { text, .. } if !self.options.quiet => self.write_reasoning(&text),
            Event::ReplyEnded { .. } => self.end_reply(),
            Event::Cited { citations, .. } if !self.options.json => {
                for line in listing::source_lines(&citations) {
                    self.notice(&line);
                }
            }
            Event::Searched { search } => self.notice(&search.to_string()),
            Event::Notice(notice) => self.notice(&advice::word(notice)),
            Event::Warning(notice) => self.warn(&advice::word(notice)),
            Event::CallStarted { call_id, tool, .. } => self.begin_call(&call_id, &tool),
            Event::CallProgress { call_id, done, total, message, .. } => {
                self.show_call_progress(&call_id, done, total, message.as_deref());
            }
            Event::CallEnded { call_id, tool, failed, result, .. } => {
                self.end_call(&call_id);
                let result = text::head(&result, 2_000);
                if failed {
                    self.notice(&text::one_line(&format!("✗ {tool}: {result}"), FAILURE_CHARS));
                } else if tool != EndSession::NAME {
                    self.notice(&text::one_line(&format!("✓ {tool}: {result}"), line_width()));
                }
            }
            Event::Remembered { id, text, .. } => self.tell(&remembered(&id, &text)),
            Event::Added { messages, .. } => self.show_added(&messages),
            Event::Finished { outcome, .. } => self.show_ending(&outcome),
            Event::Began { .. }
            | Event::Text { .. }
            | Event::Reasoning { .. }
            | Event::LeftOut { .. }
            | Event::Cited { .. } => {}
        }
    }

    fn approve(&self, request: ApprovalRequest) -> BoxFuture<'_, Decision> {
        Box::pin(self.ask_for_approval(request))
    }

    fn answer(&self, question: Question) -> BoxFuture<'_, Answer> {
        Box::pin(self.fill_in_form(question))
    }
}

impl Screen {
    fn show_ending(&self, outcome: &Outcome) {
        let showed_text = self.end_turn();
        match &outcome.ending {
            Ending::Cancelled if showed_text => {
                self.notice("Interrupted. What came is kept, marked incomplete.");
            }
            Ending::Cancelled => self.notice("Interrupted."),
            Ending::Failed(error) => self.error(&advice::word(error)),
            Ending::SessionEnded if outcome.reply.is_empty() => self.notice("Goodbye."),
            Ending::Answered | Ending::SessionEnded => {}
        }
    }
}

fn line_width() -> usize {
    let (_rows, columns) = console::Term::stderr().size();
    usize::from(columns).saturating_sub(2).max(40)
}
