//! A chat from its first line to its last, typed or piped.

mod commands;
mod input;
pub mod picker;

use crate::{
    cli::Signals,
    engine::{Chat, Ending, Engine},
    history::Refusal,
    screen::{Screen, listing, terminal},
};
use anyhow::{Context, Result};
use commands::Flow;
use input::{CompletionRequest, Input, Line};
use serde_json::json;
use session_core::{Attachment, InvalidMessage, Message, Role, limits::MESSAGE_BYTES};
use std::{path::PathBuf, sync::Arc};
use tokio::sync::mpsc;

const TURNS_ON_RESUME: usize = 3;

/// How the last line went.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Done,
    Failed,
    Interrupted,
    /// The user or the model ended the chat.
    Ended,
}

pub struct Repl<'a> {
    engine: &'a Engine,
    screen: Arc<Screen>,
    signals: &'a Signals,
    chat: Chat,
    json: bool,
    /// We made the session, so it is ours to remove if it stays empty.
    is_new: bool,
    /// For the next message.
    attachments: Vec<Attachment>,
    /// Text to offer for editing at the next prompt, and the keys that it will replace.
    draft: Option<(String, Vec<String>)>,
    input: Option<Input>,
    history_path: PathBuf,
}

impl<'a> Repl<'a> {
    pub fn new(
        engine: &'a Engine,
        screen: Arc<Screen>,
        signals: &'a Signals,
        chat: Chat,
        is_new: bool,
        json: bool,
        history_path: PathBuf,
    ) -> Self {
        Self {
            engine,
            screen,
            signals,
            chat,
            json,
            is_new,
            attachments: Vec::new(),
            draft: None,
            input: None,
            history_path,
        }
    }

    pub fn attach(&mut self, files: Vec<Attachment>) {
        self.attachments.extend(files);
    }

    /// Adds a system note, unless the same one is in force.
    pub async fn add_note(&mut self, note: &str) -> Result<()> {
        self.chat.sync().await?;
        if self.chat.view.notes.iter().any(|known| known.message.content == note) {
            return Ok(());
        }
        self.chat.store([Message::bare(Role::System, note)]).await
    }

    /// The user's message, with what waits to be attached.
    pub fn message(&mut self, text: &str) -> Message {
        let mut message = Message::bare(Role::User, text);
        message.attachments = std::mem::take(&mut self.attachments);
        message
    }

    pub async fn turn(&mut self, input: Vec<Message>) -> Step {
        let typed = input.last().filter(|message| message.role == Role::User).cloned();
        let _quiet = terminal::Settings::without_echo();
        let outcome = self.engine.turn(&mut self.chat, input, &self.signals.next_action()).await;
        let mut report = json!({"sessionId": self.chat.id(), "reply": outcome.reply, "usage": outcome.usage.unwrap_or_default()});
        let step = match &outcome.ending {
            Ending::Answered => Step::Done,
            Ending::SessionEnded => Step::Ended,
            Ending::Interrupted => {
                report["error"] = "interrupted".into();
                Step::Interrupted
            }
            Ending::Failed(error) => {
                report["error"] = format!("{error:#}").into();
                match typed.filter(|_| error.is::<InvalidMessage>()) {
                    Some(refused) => self.save_aside(&[refused]),
                    None if self.input.is_none() => {}
                    None if self.chat.unsent.is_empty() => {
                        self.screen.notice("Your message is stored. /retry asks again.")
                    }
                    None => self.screen.notice(
                        "Your message is kept, and goes out again with /retry or your next one.",
                    ),
                }
                Step::Failed
            }
        };
        if self.json {
            self.screen.print_json(&report);
        }
        step
    }

    /// Keeps what the store would not take, where the user can get it back.
    fn save_aside(&self, messages: &[Message]) {
        let name = format!("{}-{}.txt", self.chat.id(), jiff::Timestamp::now().as_millisecond());
        let path = self.engine.providers.settings.home().join("state").join("unsent").join(name);
        let text = messages
            .iter()
            .map(|message| message.content.as_str())
            .collect::<Vec<_>>()
            .join("\n\n");
        match chatbot_env::files::replace(&path, text.as_bytes()) {
            Ok(()) => {
                self.screen.tell(&format!("What could not be stored is in {}", path.display()))
            }
            Err(_) => self.screen.tell(&format!("This could not be stored:\n{text}")),
        }
    }

    /// Acts on one line: a command, a word that ends the chat, or a message.
    pub async fn line(&mut self, line: &str) -> Step {
        let replaced = self.draft.take().map(|(_, keys)| keys).unwrap_or_default();
        let cancel = self.signals.next_action();
        let flow = cancel.run_until_cancelled(commands::interpret(self, line)).await;
        self.screen.settle();
        match flow {
            None => Step::Interrupted,
            Some(Ok(Flow::Stay)) => Step::Done,
            Some(Ok(Flow::Quit)) => self.end_session().await,
            Some(Ok(Flow::Say(text))) => {
                let retraction = (!replaced.is_empty()).then(|| Message::retraction(replaced));
                let input = retraction.into_iter().chain([self.message(&text)]).collect();
                self.turn(input).await
            }
            Some(Ok(Flow::Turn(input))) => self.turn(input).await,
            Some(Err(error)) => {
                self.screen.error(&error);
                Step::Failed
            }
        }
    }

    pub async fn end_session(&mut self) -> Step {
        match self.engine.history.call("end_session", json!({"sessionId": self.chat.id()})).await {
            Err(error) if !Refusal::is_not_found(&error) => self.screen.warn(&format!("{error:#}")),
            _ => self.screen.notice("Goodbye."),
        }
        Step::Ended
    }

    /// Takes each line of stdin as a turn. The result is the worst step.
    pub async fn lines(&mut self) -> Result<Step> {
        let (sender, mut lines) = mpsc::channel(1);
        std::thread::spawn(move || {
            use std::io::{BufRead, Read};
            let mut line = Vec::new();
            while std::io::stdin()
                .lock()
                .take(MESSAGE_BYTES as u64 + 1)
                .read_until(b'\n', &mut line)
                .is_ok_and(|read| read > 0)
            {
                if sender.blocking_send(std::mem::take(&mut line)).is_err() {
                    return;
                }
            }
        });
        let mut has_failed = false;
        while let Some(line) =
            self.signals.shutdown.run_until_cancelled(lines.recv()).await.flatten()
        {
            anyhow::ensure!(
                line.len() <= MESSAGE_BYTES,
                "a line of the input is longer than the limit of 6 MiB; split it"
            );
            match self
                .line(
                    String::from_utf8_lossy(&line)
                        .trim_start_matches('\u{feff}')
                        .trim_end_matches(['\r', '\n']),
                )
                .await
            {
                Step::Ended if !has_failed => return Ok(Step::Ended),
                Step::Ended => return Ok(Step::Failed),
                step => has_failed |= step == Step::Failed,
            }
            if self.screen.stdout_failure().is_some() {
                break;
            }
        }
        if !self.signals.shutdown.is_cancelled() {
            let _ =
                self.engine.history.call("end_session", json!({"sessionId": self.chat.id()})).await;
        }
        Ok(if has_failed { Step::Failed } else { Step::Done })
    }

    pub async fn interact(&mut self) -> Result<Step> {
        let (sender, mut requests) = mpsc::channel(1);
        self.input = Some(
            Input::new(self.history_path.clone(), sender)
                .context("cannot use this terminal; try --lines")?,
        );
        self.introduce().await?;
        while let Some(line) =
            self.signals.shutdown.run_until_cancelled(self.read(&mut requests)).await
        {
            let step = match line? {
                Line::Text(text) => self.line(&text).await,
                Line::End => self.end_session().await,
                Line::Cleared => {
                    // An edit that is given up takes its attachments with it.
                    if self.draft.take().is_some() {
                        self.attachments.clear();
                    }
                    continue;
                }
            };
            if step == Step::Ended {
                return Ok(step);
            }
            self.screen.say("");
        }
        terminal::reset_modes();
        Ok(Step::Interrupted)
    }

    /// Waits for a line on another thread, so that connections stay served, and answers its Tab key.
    async fn read(&mut self, requests: &mut mpsc::Receiver<CompletionRequest>) -> Result<Line> {
        let mut input = self.input.take().context("the prompt is gone")?;
        let draft = self.draft.as_ref().map(|(text, _)| text.clone()).unwrap_or_default();
        let mut reading = tokio::task::spawn_blocking(move || (input.read(&draft), input));
        loop {
            tokio::select! {
                read = &mut reading => {
                    let (line, input) = read?;
                    self.input = Some(input);
                    return line.context("cannot read from the terminal");
                }
                Some((line, reply)) = requests.recv() => drop(reply.send(commands::complete(self, &line).await)),
            }
        }
    }

    /// Says which session this is, and shows its last turns.
    async fn introduce(&mut self) -> Result<()> {
        let session = &self.chat.view.session;
        let agent =
            self.chat.agent.as_ref().map(|agent| format!("{} on ", agent.name)).unwrap_or_default();
        let which = if self.is_new {
            "New session".into()
        } else {
            format!("Resumed: {}", listing::describe(session))
        };
        if !self.is_new {
            let entries = self
                .engine
                .history
                .read_rest(session.session_id, session.count.saturating_sub(40))
                .await?;
            self.screen.list_messages(entries, TURNS_ON_RESUME, false);
        }
        self.screen.notice(&format!(
            "{which}\n{agent}{} ({}) · /help for commands",
            self.chat.model.label(),
            self.chat.model.address()
        ));
        Ok(())
    }

    /// Leaves this session for another.
    async fn switch_to(&mut self, chat: Chat, is_new: bool) -> Result<()> {
        if chat.id() != self.chat.id() {
            self.leave(false).await;
            (self.chat, self.is_new) = (chat, is_new);
        }
        if self.input.is_some() { self.introduce().await } else { Ok(()) }
    }

    /// Stores or saves what is unsent, and removes a new session that stayed empty.
    pub async fn leave(&mut self, says_how_to_resume: bool) {
        if self.chat.store([]).await.is_err() {
            self.save_aside(&self.chat.unsent);
        }
        let id = self.chat.id();
        let may_be_empty = self.is_new && self.chat.view.session.count == 0;
        let is_removed = may_be_empty
            && self
                .engine
                .history
                .call("delete_session", json!({"sessionId": id, "onlyIfEmpty": true}))
                .await
                .is_ok();
        if says_how_to_resume && !is_removed {
            self.screen.notice(&format!(
                "To resume: chatbot-client -r {id}  (or -c for the last session)"
            ));
        }
    }
}
