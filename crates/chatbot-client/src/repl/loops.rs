//! Takes one line after another, from the line editor or from a pipe, and acts on each.

use super::{
    commands::{self, Action},
    line_editor::{CompletionRequest, Line, LineEditor},
    state::{Repl, Step},
};
use crate::screen::{
    advice,
    terminal::{self, SavedModes},
};
use anyhow::{Context, Result, ensure};
use chatbot_engine::{ErrorKind, Outcome, UserInput};
use session_core::limits::MESSAGE_BYTES;
use std::io::{BufRead, Read};
use tokio::sync::mpsc;

const LINE_TOO_LONG: &str = "a line of the input is longer than the limit of 6 MiB; split it";

/// `first_line` is one that the user has typed already.
pub async fn run_interactively(repl: &mut Repl, first_line: Option<String>) -> Result<Step> {
    let (completer, mut requests) = mpsc::channel(1);
    let editor = LineEditor::new(repl.options.history_path.clone(), completer);
    repl.editor = Some(editor.context("cannot use this terminal; try --lines")?);
    repl.introduce().await?;
    if let Some(line) = first_line
        && act_on(repl, &line).await == Step::Ended
    {
        return Ok(Step::Ended);
    }

    let shutdown = repl.signals.shutdown.clone();
    while let Some(line) = shutdown.run_until_cancelled(read_typed(repl, &mut requests)).await {
        let step = match line? {
            Line::Text(text) => act_on(repl, &text).await,
            Line::End => say_goodbye(repl).await,
            Line::Cleared => {
                // An edit that is given up takes its attachments with it.
                if repl.draft.take().is_some() {
                    repl.attachments.clear();
                }
                continue;
            }
        };
        if step == Step::Ended {
            return Ok(step);
        }
        repl.screen.say("");
    }
    terminal::reset_modes();
    Ok(Step::Interrupted)
}

/// Waits for a line on another thread, so that connections stay served, and answers its Tab key.
async fn read_typed(
    repl: &mut Repl,
    requests: &mut mpsc::Receiver<CompletionRequest>,
) -> Result<Line> {
    let mut editor = repl.editor.take().context("the prompt is gone")?;
    let draft = repl.draft.as_ref().map(|draft| draft.text.clone()).unwrap_or_default();
    let mut reading = tokio::task::spawn_blocking(move || (editor.read(&draft), editor));
    loop {
        tokio::select! {
            read = &mut reading => {
                let (line, editor) = read?;
                repl.editor = Some(editor);
                return line.context("cannot read from the terminal");
            }
            Some(request) = requests.recv() => {
                let completions = commands::complete(&repl.chat, &request.line).await;
                let _ = request.answer.send(completions);
            }
        }
    }
}

/// Takes each line of stdin as a turn. The result is the worst step.
pub async fn run_piped_lines(repl: &mut Repl) -> Result<Step> {
    let (sender, mut lines) = mpsc::channel(1);
    std::thread::spawn(move || forward_stdin(&sender));

    let shutdown = repl.signals.shutdown.clone();
    let mut has_failed = false;
    while let Some(Some(bytes)) = shutdown.run_until_cancelled(lines.recv()).await {
        ensure!(bytes.len() <= MESSAGE_BYTES, LINE_TOO_LONG);
        let decoded = chatbot_files::decode_text(&bytes);
        if let Some(warning) = &decoded.warning {
            repl.screen.warn(&format!("a line of the input: {warning}"));
        }
        let line = decoded.text.trim_end_matches(['\r', '\n']);
        match act_on(repl, line).await {
            Step::Ended if has_failed => return Ok(Step::Failed),
            Step::Ended => return Ok(Step::Ended),
            Step::Failed => has_failed = true,
            Step::Done | Step::Interrupted => {}
        }
        if repl.screen.stdout_failure().is_some() {
            break;
        }
    }

    if !shutdown.is_cancelled() {
        // All is stored by now, so this cannot fail the run.
        let _ = repl.chat.end_session().await;
    }
    Ok(if has_failed { Step::Failed } else { Step::Done })
}

/// A line past the limit is cut just after it, which is enough to refuse it.
fn forward_stdin(lines: &mpsc::Sender<Vec<u8>>) {
    loop {
        let mut line = Vec::new();
        let mut stdin = std::io::stdin().lock().take(MESSAGE_BYTES as u64 + 1);
        let has_line = stdin.read_until(b'\n', &mut line).is_ok_and(|length| length > 0);
        if !has_line || lines.blocking_send(line).is_err() {
            return;
        }
    }
}

/// Acts on one line: a command, a word that ends the chat, or a message.
async fn act_on(repl: &mut Repl, line: &str) -> Step {
    let draft = repl.draft.take();
    let cancel = repl.signals.next_action();
    let interpreted = cancel.run_until_cancelled(commands::interpret(repl, line)).await;
    repl.screen.stop_waiting();

    match interpreted {
        Some(Ok(action)) => perform(repl, action, draft).await,
        Some(Err(error)) => {
            repl.screen.error(&advice::explain(&error));
            Step::Failed
        }
        None => Step::Interrupted,
    }
}

/// A turn is run here and not in its command, because Ctrl-C drops a command, and a turn must
/// store what it has.
async fn perform(repl: &mut Repl, action: Action, draft: Option<UserInput>) -> Step {
    let screen = repl.screen.clone();
    let cancel = repl.signals.next_action();
    match action {
        Action::Nothing => Step::Done,
        Action::Quit => say_goodbye(repl).await,
        Action::Say(text) => {
            let mut input = draft.unwrap_or_default();
            input.text = text;
            input.attachments = std::mem::take(&mut repl.attachments);
            repl.send(input).await
        }
        Action::Send(input) => repl.send(input).await,
        Action::Retry => {
            let _modes = SavedModes::without_echo();
            let outcome = repl.chat.retry(screen, &cancel).await;
            report_if_begun(repl, outcome)
        }
        Action::Continue => {
            let _modes = SavedModes::without_echo();
            let outcome = repl.chat.continue_reply(screen, &cancel).await;
            report_if_begun(repl, outcome)
        }
        Action::RunPrompt { prompt, arguments } => {
            let _modes = SavedModes::without_echo();
            let outcome = repl.chat.run_prompt(&prompt, &arguments, screen, &cancel).await;
            report_if_begun(repl, outcome)
        }
    }
}

fn report_if_begun(repl: &Repl, outcome: Result<Outcome, chatbot_engine::Error>) -> Step {
    match outcome {
        Ok(outcome) => repl.report(&outcome),
        Err(error) if error.kind() == ErrorKind::Cancelled => Step::Interrupted,
        Err(error) => {
            repl.screen.error(&advice::word(&error));
            Step::Failed
        }
    }
}

async fn say_goodbye(repl: &Repl) -> Step {
    match repl.chat.end_session().await {
        Ok(()) => repl.screen.notice("Goodbye."),
        Err(error) => repl.screen.warn(&error.to_string()),
    }
    Step::Ended
}
