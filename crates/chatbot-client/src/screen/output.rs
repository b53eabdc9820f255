//! Writes lines, replies and spinners, so that none runs into another.

use super::{markdown::Markdown, prose::ProseWrapper, spans::Style, terminal};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use session_core::text::{self, printable};
use std::{
    collections::HashMap,
    io::{self, Write, stderr, stdout},
    mem::take,
    sync::{
        Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

const SPINNER_TEMPLATE: &str = "{spinner} {prefix} {wide_msg}";
const SPINNER_TICK: Duration = Duration::from_millis(100);
const BAR_CELLS: usize = 30;

#[derive(Clone, Copy)]
pub struct ScreenOptions {
    /// Only replies, warnings and errors are shown.
    pub quiet: bool,
    /// Replies are left for the caller to print as JSON.
    pub json: bool,
}

pub struct Screen {
    pub(super) options: ScreenOptions,
    has_colour: bool,
    has_spinners: bool,
    is_raw: AtomicBool,
    bars: MultiProgress,
    state: Mutex<State>,
    /// Held while the user is being asked something.
    question_lock: tokio::sync::Mutex<()>,
    stdout_failure: OnceLock<io::ErrorKind>,
}

#[derive(Default)]
struct State {
    markdown: Option<Markdown>,
    /// The reply has text on stdout, and its last line is not ended.
    is_in_line: bool,
    is_in_reply: bool,
    is_in_reasoning: bool,
    /// The turn has had text, so a later reply is set off from it.
    turn_has_text: bool,
    waiting: Option<ProgressBar>,
    /// The long step that was last announced.
    announced_step: String,
    calls: HashMap<String, ProgressBar>,
}

/// While it lives, spinners are hidden and no other question is asked.
pub(super) struct PromptGuard<'a> {
    screen: &'a Screen,
    _lock: tokio::sync::MutexGuard<'a, ()>,
}

impl Drop for PromptGuard<'_> {
    fn drop(&mut self) {
        self.screen.bars.set_draw_target(ProgressDrawTarget::stderr());
    }
}

/// Lines.
impl Screen {
    pub fn new(options: ScreenOptions) -> Self {
        Self {
            options,
            has_colour: terminal::wants_colour(&stdout()),
            has_spinners: !options.quiet && terminal::is_screen(&stderr()),
            is_raw: AtomicBool::new(false),
            bars: MultiProgress::new(),
            state: Mutex::default(),
            question_lock: tokio::sync::Mutex::default(),
            stdout_failure: OnceLock::new(),
        }
    }

    /// Why stdout can no longer be written, such as a closed pipe.
    pub fn stdout_failure(&self) -> Option<io::ErrorKind> {
        self.stdout_failure.get().copied()
    }

    /// One line on stdout.
    pub fn print(&self, parts: &[(&str, Style)]) {
        let mut wrapper = ProseWrapper::new(terminal::columns_of(&console::Term::stdout()));
        let mut line = String::new();
        for (text, style) in parts {
            line += &style.paint(&wrapper.wrap(&printable(text)), self.has_colour);
        }
        line.push('\n');
        self.write_stdout(&line);
    }

    pub fn say(&self, line: &str) {
        self.print(&[(line, Style::PLAIN)]);
    }

    /// For data and for what people wrote, in which a line break would be a change.
    pub fn print_verbatim(&self, text: &str) {
        self.write_stdout(&format!("{}\n", printable(text)));
    }

    /// Whether replies are shown as they were written.
    pub fn is_raw(&self) -> bool {
        self.is_raw.load(Ordering::Relaxed)
    }

    pub fn set_raw(&self, is_raw: bool) {
        self.is_raw.store(is_raw, Ordering::Relaxed);
    }

    pub fn print_json(&self, value: &impl serde::Serialize) {
        self.print_verbatim(&text::printable_json(serde_json::json!(value).to_string()));
    }

    pub(super) fn print_markdown(&self, source: &str) {
        let Some(mut markdown) = self.markdown_renderer() else {
            return self.print_verbatim(source);
        };
        let mut rendered = markdown.push(&printable(source));
        rendered += &markdown.finish();
        self.write_stdout(&rendered);
    }

    /// A line on stderr that even `--quiet` shows.
    pub fn tell(&self, line: &str) {
        self.stderr_line(line, Style::PLAIN);
    }

    pub fn notice(&self, line: &str) {
        if !self.options.quiet {
            self.stderr_line(line, Style::DIM);
        }
    }

    pub fn warn(&self, line: &str) {
        self.stderr_line(&format!("warning: {line}"), Style::YELLOW);
    }

    pub fn error(&self, error: &str) {
        self.stop_waiting();
        self.stderr_line(&format!("error: {error}"), Style::RED);
    }

    fn stderr_line(&self, line: &str, style: Style) {
        self.end_reply();
        let mut wrapper = ProseWrapper::new(terminal::columns_of(&console::Term::stderr()));
        let wrapped = wrapper.wrap(&printable(line));
        // In one step, or a spinner would be drawn before the line's end.
        self.put_on_stderr(&(painted_for_stderr(&wrapped, style) + "\n"));
    }

    fn write_stdout(&self, output: &str) {
        let mut out = stdout().lock();
        if let Err(error) = out.write_all(output.as_bytes()).and_then(|()| out.flush()) {
            self.stdout_failure.get_or_init(|| error.kind());
        }
    }

    fn write_stderr(&self, text: &str, style: Style) {
        self.put_on_stderr(&painted_for_stderr(&printable(text), style));
    }

    fn put_on_stderr(&self, output: &str) {
        // There is nowhere left to report this failure.
        let _ = self.bars.suspend(|| stderr().write_all(output.as_bytes()));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn painted_for_stderr(text: &str, style: Style) -> String {
    style.paint(text, terminal::wants_colour(&stderr()))
}

/// Replies, piece by piece.
impl Screen {
    pub(super) fn write_reply(&self, piece: &str) {
        let mut state = self.state();
        let piece = printable(piece);
        let piece = if state.is_in_reply { &piece } else { piece.trim_start_matches('\n') };
        if piece.is_empty() {
            return;
        }
        if !state.is_in_reply {
            self.begin_reply(&mut state);
        }

        if let Some(markdown) = &mut state.markdown {
            self.write_stdout(&markdown.push(piece));
        } else {
            self.write_stdout(piece);
            state.is_in_line = !piece.ends_with('\n');
        }
    }

    pub(super) fn write_reasoning(&self, piece: &str) {
        let mut state = self.state();
        if !state.is_in_reasoning {
            self.end_open_lines(&mut state);
        }
        state.is_in_reasoning = true;
        self.write_stderr(piece, Style::DIM);
    }

    pub(super) fn end_reply(&self) {
        self.end_open_lines(&mut self.state());
    }

    /// Says whether the turn showed any text.
    pub(super) fn end_turn(&self) -> bool {
        take(&mut self.state().turn_has_text)
    }

    fn begin_reply(&self, state: &mut State) {
        self.end_open_lines(state);
        if state.turn_has_text {
            self.write_stdout("\n");
        }
        state.turn_has_text = true;
        state.is_in_reply = true;
        state.markdown = self.markdown_renderer();
    }

    fn end_open_lines(&self, state: &mut State) {
        if let Some(mut markdown) = state.markdown.take() {
            self.write_stdout(&markdown.finish());
        }
        if take(&mut state.is_in_line) {
            self.write_stdout("\n");
        }
        if take(&mut state.is_in_reasoning) {
            self.write_stderr("\n", Style::PLAIN);
        }
        state.is_in_reply = false;
    }

    /// `None` if stdout is not a screen, and gets replies as they were written.
    fn markdown_renderer(&self) -> Option<Markdown> {
        if self.is_raw() || !terminal::is_screen(&stdout()) {
            return None;
        }
        let (rows, columns) = console::Term::stdout().size();
        Some(Markdown::new(columns.into(), rows.into(), self.has_colour))
    }
}

/// Spinners.
impl Screen {
    pub(super) fn wait_for(&self, reason: &str) {
        self.state().waiting = Some(self.spinner(reason));
    }

    pub(super) fn show_percent(&self, doing: &str, percent: u64) {
        let announced = std::mem::replace(&mut self.state().announced_step, doing.to_owned());
        if announced != doing {
            self.notice(doing);
        }
        let full_cells = percent.min(100) as usize * BAR_CELLS / 100;
        let full = "█".repeat(full_cells);
        let empty = "░".repeat(BAR_CELLS - full_cells);
        self.wait_for(&format!("{full}{empty} {percent}%"));
    }

    /// Removes the spinner, before a prompt or a listing.
    pub fn stop_waiting(&self) {
        if let Some(spinner) = self.state().waiting.take() {
            spinner.finish_and_clear();
        }
    }

    pub fn begin_call(&self, call_id: &str, tool: &str) {
        self.state().calls.insert(call_id.to_owned(), self.spinner(tool));
    }

    pub fn show_call_progress(
        &self,
        call_id: &str,
        done: f64,
        total: Option<f64>,
        message: Option<&str>,
    ) {
        let message = message.unwrap_or_default();
        let report = match total {
            Some(total) => format!("{done}/{total} {message}"),
            None => format!("{done} {message}"),
        };
        if let Some(spinner) = self.state().calls.get(call_id) {
            spinner.set_message(text::one_line(&report, 200));
        }
    }

    pub fn end_call(&self, call_id: &str) {
        if let Some(spinner) = self.state().calls.remove(call_id) {
            spinner.finish_and_clear();
        }
    }

    /// Clears the way for a question. `None` if there is nobody to ask.
    pub(super) async fn begin_prompt(&self) -> Option<PromptGuard<'_>> {
        if !terminal::has_user() {
            return None;
        }
        let lock = self.question_lock.lock().await;
        self.stop_waiting();
        let _ = self.bars.clear();
        self.bars.set_draw_target(ProgressDrawTarget::hidden());
        Some(PromptGuard { screen: self, _lock: lock })
    }

    fn spinner(&self, label: &str) -> ProgressBar {
        if !self.has_spinners {
            return ProgressBar::hidden();
        }
        let Ok(style) = ProgressStyle::with_template(SPINNER_TEMPLATE) else {
            return ProgressBar::hidden();
        };
        let spinner = ProgressBar::new_spinner().with_style(style);
        let spinner = self.bars.add(spinner.with_prefix(text::one_line(label, 60)));
        spinner.enable_steady_tick(SPINNER_TICK);
        spinner
    }
}
