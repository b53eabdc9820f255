//! The chat in this terminal, and what waits for its next message.

use super::line_editor::LineEditor;
use crate::{
    screen::{
        Screen, advice,
        listing::{self, Detail},
        projects,
        terminal::SavedModes,
    },
    signals::Signals,
};
use anyhow::Result;
use chatbot_engine::{Chat, Departure, Ending, ErrorKind, Outcome, Unstored, UserInput};
use serde_json::json;
use session_core::{Attachment, text};
use std::{path::PathBuf, sync::Arc};

const TURNS_ON_RESUME: usize = 3;
const MESSAGES_READ_ON_RESUME: u64 = 40;

/// How the last line went.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Done,
    Failed,
    Interrupted,
    /// The user or the model ended the chat.
    Ended,
}

pub struct ReplOptions {
    /// Each turn is reported as one JSON object.
    pub prints_json: bool,
    /// Each reply is JSON, which is printed once it has been checked.
    pub has_schema: bool,
    pub skips_confirmations: bool,
    /// The line editor's input history. `None` if nothing of this run is saved.
    pub history_path: Option<PathBuf>,
}

pub struct Repl {
    pub chat: Chat,
    /// For the next message.
    pub attachments: Vec<Attachment>,
    pub(super) screen: Arc<Screen>,
    pub(super) signals: Signals,
    pub(super) options: ReplOptions,
    /// A message to offer for editing at the next prompt.
    pub(super) draft: Option<UserInput>,
    /// `None` when the lines are piped.
    pub(super) editor: Option<LineEditor>,
}

impl Repl {
    pub fn new(chat: Chat, screen: Arc<Screen>, signals: Signals, options: ReplOptions) -> Self {
        Self { chat, attachments: Vec::new(), screen, signals, options, draft: None, editor: None }
    }

    /// The user's message, with what waits to be attached.
    pub fn input_with_attachments(&mut self, text: String) -> UserInput {
        let mut input = UserInput::new(text);
        input.attachments = std::mem::take(&mut self.attachments);
        input
    }

    pub async fn send(&mut self, input: UserInput) -> Step {
        let _modes = SavedModes::without_echo();
        let outcome = self.chat.send(input, self.screen.clone(), &self.signals.next_action()).await;
        self.report(&outcome)
    }

    /// Says what the turn's events have not, and how it went.
    pub(super) fn report(&self, outcome: &Outcome) -> Step {
        let mut report = json!({
            "sessionId": self.chat.id(),
            "reply": outcome.reply,
            "usage": outcome.usage,
        });
        if !outcome.citations.is_empty() {
            report["citations"] = json!(outcome.citations);
        }
        let step = match &outcome.ending {
            Ending::SessionEnded => Step::Ended,
            Ending::Cancelled => {
                report["error"] = "interrupted".into();
                if outcome.unstored.is_some() {
                    self.say_where_the_words_are(outcome.unstored.as_ref());
                }
                Step::Interrupted
            }
            Ending::Failed(error) => {
                report["error"] = advice::word(error).into();
                if error.kind() != ErrorKind::NotFound {
                    self.say_where_the_words_are(outcome.unstored.as_ref());
                }
                Step::Failed
            }
            Ending::Answered => Step::Done,
        };
        if self.options.prints_json {
            self.screen.print_json(&report);
        } else if self.options.has_schema && step == Step::Done {
            // JSON has line breaks only between its values, and `--lines` needs a line for each turn.
            self.screen
                .print_verbatim(&text::printable_json(outcome.reply.replace(['\r', '\n'], "")));
        }
        step
    }

    fn say_where_the_words_are(&self, unstored: Option<&Unstored>) {
        let can_retry = self.editor.is_some();
        match unstored {
            None if can_retry => self.screen.notice("Your message is stored. /retry asks again."),
            Some(Unstored::Queued) if can_retry => {
                let hint = "Your message is kept, and goes out again with /retry or your next one.";
                self.screen.notice(hint);
            }
            Some(Unstored::InFile(path)) => {
                self.screen.tell(&format!("What could not be stored is in {}", path.display()));
            }
            Some(Unstored::Text(text)) => {
                self.screen.tell(&format!("This could not be stored:\n{text}"));
            }
            _ => {}
        }
    }

    /// Says which session this is, and shows its last turns.
    pub(super) async fn introduce(&self) -> Result<()> {
        let session = self.chat.session();
        let mut heading = "New session".to_owned();
        if !self.chat.is_new() {
            heading = format!("Resumed: {}", listing::describe(session));
            let from = session.count.saturating_sub(MESSAGES_READ_ON_RESUME);
            let entries = self.chat.transcripts().read_from(session.session_id, from).await?;
            self.screen.list_messages(entries, TURNS_ON_RESUME, Detail::Conversation);
        }

        if !self.chat.project().is_none() {
            heading += &format!(" · in {}", projects::name_of(self.chat.project()));
        }
        if self.chat.is_private() {
            heading += " · private";
        }
        if self.chat.searches_web() {
            heading += " · web search";
        }
        if self.options.history_path.is_none() {
            heading += " · nothing is saved";
        }

        let model = self.chat.model();
        let mut speaker = format!("{} ({})", model.label(), model.address());
        if let Some(agent) = self.chat.agent() {
            speaker = format!("{} on {speaker}", agent.name);
        }
        self.screen.notice(&format!("{heading}\n{speaker} · /help for commands"));
        Ok(())
    }

    /// Leaves this session for another.
    pub(super) async fn switch_to(&mut self, chat: Chat) -> Result<()> {
        if chat.id() != self.chat.id() {
            self.leave().await;
            self.chat.read_for_facts();
            self.chat = chat;
        }
        if self.editor.is_some() {
            self.chat.engine().suit_meaning_to_language(self.chat.transcripts());
            self.introduce().await?;
        }
        Ok(())
    }

    pub async fn leave(&mut self) -> Departure {
        let departure = self.chat.leave().await;
        if let Some(unstored) = &departure.unstored {
            self.say_where_the_words_are(Some(unstored));
        }
        departure
    }
}
