//! All output. Replies and listings go to stdout, everything else to stderr, and no text reaches
//! either with its control codes.

mod ask;
mod blocks;
mod highlight;
pub mod listing;
mod markdown;
mod spans;
pub mod terminal;

pub use spans::Style;

use crate::engine::{Decision, Ending, Event, Frontend};
use futures::future::BoxFuture;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use markdown::Markdown;
use session_core::text::{self, printable};
use std::{
    collections::HashMap,
    io::{self, Write, stderr, stdout},
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
    time::Duration,
};

pub struct Screen {
    /// Only replies, warnings and errors are shown.
    quiet: bool,
    /// Replies are left for the caller to print as JSON.
    json: bool,
    colour: bool,
    spins: bool,
    bars: MultiProgress,
    state: Mutex<State>,
    /// Held while the user is being asked something.
    floor: tokio::sync::Mutex<()>,
    stdout_failure: OnceLock<io::ErrorKind>,
}

#[derive(Default)]
struct State {
    markdown: Option<Markdown>,
    /// The reply has text on stdout, and its last line is not ended.
    in_line: bool,
    /// The turn has had text, so a later reply is set off from it.
    has_replied: bool,
    in_reply: bool,
    in_reasoning: bool,
    waiting: Option<ProgressBar>,
    /// The long step that was last announced.
    step: String,
    calls: HashMap<String, ProgressBar>,
}

/// While it lives, spinners are hidden and no other question is asked.
struct Floor<'a> {
    screen: &'a Screen,
    _held: tokio::sync::MutexGuard<'a, ()>,
}

impl Drop for Floor<'_> {
    fn drop(&mut self) {
        self.screen.bars.set_draw_target(ProgressDrawTarget::stderr());
    }
}

impl Screen {
    pub fn new(quiet: bool, json: bool) -> Self {
        let (colour, spins) =
            (terminal::wants_colour(&stdout()), !quiet && terminal::is_screen(&stderr()));
        Self {
            quiet,
            json,
            colour,
            spins,
            bars: MultiProgress::new(),
            state: Mutex::default(),
            floor: Default::default(),
            stdout_failure: OnceLock::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Why stdout can no longer be written, such as a closed pipe.
    pub fn stdout_failure(&self) -> Option<io::ErrorKind> {
        self.stdout_failure.get().copied()
    }

    fn write(&self, output: &str) {
        let mut out = stdout().lock();
        if let Err(error) = out.write_all(output.as_bytes()).and_then(|()| out.flush()) {
            let _ = self.stdout_failure.set(error.kind());
        }
    }

    /// One line on stdout.
    pub fn print(&self, parts: &[(&str, Style)]) {
        self.write(
            &(parts
                .iter()
                .map(|(text, style)| style.paint(&printable(text), self.colour))
                .collect::<String>()
                + "\n"),
        );
    }

    pub fn say(&self, line: &str) {
        self.print(&[(line, Style::PLAIN)]);
    }

    pub fn print_json(&self, value: &impl serde::Serialize) {
        self.say(&text::printable_json(serde_json::json!(value).to_string()));
    }

    fn renderer(&self) -> Option<Markdown> {
        let (rows, columns) =
            terminal::is_screen(&stdout()).then(|| console::Term::stdout().size())?;
        Some(Markdown::new(columns.into(), rows.into(), self.colour))
    }

    fn print_markdown(&self, source: &str) {
        match self.renderer() {
            Some(mut markdown) => {
                self.write(&(markdown.push(&printable(source)) + &markdown.finish()))
            }
            None => self.say(source),
        }
    }

    fn aside(&self, text: &str, style: Style) {
        let painted = style.paint(&printable(text), terminal::wants_colour(&stderr()));
        let _ = self.bars.suspend(|| stderr().write_all(painted.as_bytes()));
    }

    fn remark(&self, line: &str, style: Style) {
        self.end_reply(&mut self.state());
        self.aside(line, style);
        self.aside("\n", Style::PLAIN);
    }

    /// A line on stderr that even `--quiet` shows.
    pub fn tell(&self, line: &str) {
        self.remark(line, Style::PLAIN);
    }

    pub fn notice(&self, line: &str) {
        if !self.quiet {
            self.remark(line, Style::DIM);
        }
    }

    pub fn warn(&self, line: &str) {
        self.remark(&format!("warning: {line}"), Style::YELLOW);
    }

    pub fn error(&self, error: &anyhow::Error) {
        self.settle();
        self.remark(&format!("error: {error:#}"), Style::RED);
    }

    /// Removes the spinner, before a prompt or a listing.
    pub fn settle(&self) {
        self.state().waiting.take().iter().for_each(ProgressBar::finish_and_clear);
    }

    pub fn clear_call(&self, id: &str) {
        self.state().calls.remove(id).iter().for_each(ProgressBar::finish_and_clear);
    }

    fn has_running_calls(&self) -> bool {
        !self.state().calls.is_empty()
    }

    async fn take_floor(&self) -> Option<Floor<'_>> {
        let held = terminal::has_user().then(|| self.floor.lock())?.await;
        self.settle();
        let _ = self.bars.clear();
        self.bars.set_draw_target(ProgressDrawTarget::hidden());
        Some(Floor { screen: self, _held: held })
    }

    fn spinner(&self, label: &str) -> ProgressBar {
        let style =
            self.spins.then(|| ProgressStyle::with_template("{spinner} {prefix} {wide_msg}"));
        let Some(Ok(style)) = style else { return ProgressBar::hidden() };
        let bar = self.bars.add(
            ProgressBar::new_spinner().with_style(style).with_prefix(text::one_line(label, 60)),
        );
        bar.enable_steady_tick(Duration::from_millis(100));
        bar
    }

    fn end_reply(&self, state: &mut State) {
        if let Some(mut markdown) = state.markdown.take() {
            self.write(&markdown.finish());
        }
        if std::mem::take(&mut state.in_line) {
            self.write("\n");
        }
        if std::mem::take(&mut state.in_reasoning) {
            self.aside("\n", Style::PLAIN);
        }
        state.in_reply = false;
    }

    fn reply_text(&self, piece: &str) {
        let mut state = self.state();
        let piece = printable(piece);
        let piece = if state.in_reply { &piece } else { piece.trim_start_matches('\n') };
        if !state.in_reply && !piece.is_empty() {
            self.end_reply(&mut state);
            if std::mem::replace(&mut state.has_replied, true) {
                self.write("\n");
            }
            (state.markdown, state.in_reply) = (self.renderer(), true);
        }
        match &mut state.markdown {
            _ if piece.is_empty() => {}
            Some(markdown) => self.write(&markdown.push(piece)),
            None => {
                self.write(piece);
                state.in_line = !piece.ends_with('\n');
            }
        }
    }
}

impl Frontend for Screen {
    fn show(&self, event: Event) {
        if !matches!(event, Event::Notice(_) | Event::Warning(_) | Event::CallProgress { .. }) {
            self.settle();
        }
        match event {
            Event::Waiting(label) => self.state().waiting = Some(self.spinner(label)),
            Event::Step(doing, None) => self.state().waiting = Some(self.spinner(doing)),
            Event::Step(doing, Some(percent)) => {
                if std::mem::replace(&mut self.state().step, doing.to_owned()) != doing {
                    self.notice(doing);
                }
                let done = percent.min(100) as usize * 30 / 100;
                self.state().waiting = Some(self.spinner(&format!(
                    "{}{} {percent}%",
                    "█".repeat(done),
                    "░".repeat(30 - done)
                )));
            }
            Event::Text(piece) if !self.json => self.reply_text(piece),
            Event::Reasoning(piece) if !self.quiet => {
                let mut state = self.state();
                if !state.in_reasoning {
                    self.end_reply(&mut state);
                }
                state.in_reasoning = true;
                self.aside(piece, Style::DIM);
            }
            Event::Text(_) | Event::Reasoning(_) => {}
            Event::ReplyEnded => self.end_reply(&mut self.state()),
            Event::Notice(line) => self.notice(line),
            Event::Warning(line) => self.warn(line),
            Event::CallStarted { id, tool } => {
                drop(self.state().calls.insert(id.to_owned(), self.spinner(tool)))
            }
            Event::CallProgress { id, progress } => {
                let done = progress.total.map_or(progress.done.to_string(), |total| {
                    format!("{}/{total}", progress.done)
                });
                let report = text::one_line(
                    &format!("{done} {}", progress.message.as_deref().unwrap_or_default()),
                    200,
                );
                self.state().calls.get(id).iter().for_each(|bar| bar.set_message(report.clone()));
            }
            Event::CallEnded { id, tool, failed, result } => {
                self.clear_call(id);
                let line = format!(
                    "{} {tool}: {}",
                    if failed { "✗" } else { "✓" },
                    text::head(result, 2_000)
                );
                self.notice(&text::one_line(
                    &line,
                    if failed {
                        300
                    } else {
                        usize::from(console::Term::stderr().size().1).saturating_sub(2).max(40)
                    },
                ));
            }
            Event::Finished(outcome) => {
                let had_text = std::mem::take(&mut self.state().has_replied);
                match &outcome.ending {
                    Ending::Interrupted if had_text => {
                        self.notice("Interrupted. What came is kept, marked incomplete.")
                    }
                    Ending::Interrupted => self.notice("Interrupted."),
                    Ending::Failed(error) => self.error(error),
                    Ending::SessionEnded if outcome.reply.is_empty() => self.notice("Goodbye."),
                    Ending::Answered | Ending::SessionEnded => {}
                }
            }
        }
    }

    fn approve(&self, question: String, may_repeat: bool) -> BoxFuture<'_, Decision> {
        Box::pin(async move { self.decide(&question, may_repeat).await })
    }
}
