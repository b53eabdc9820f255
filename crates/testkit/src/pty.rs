//! A program on a real pseudo-terminal, and what its screen shows.

use crate::process::{PATIENCE, wait_until};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::{
    io::{Read, Write},
    process::Command,
    sync::{Arc, Mutex},
    thread::JoinHandle,
    time::{Duration, Instant},
};

const ROWS: u16 = 200;
const COLUMNS: u16 = 100;
/// The line editor writes this each time that it hands a line over.
const END_BRACKETED_PASTE: &str = "\x1b[?2004l";

/// A program on a terminal, killed when it is dropped.
pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
    _master: Box<dyn MasterPty + Send>,
}

impl Pty {
    /// Starts `command`, which must name its folder, with only the variables that it sets.
    pub fn spawn(command: &Command) -> Self {
        let size = PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() };
        let pair = native_pty_system().openpty(size).unwrap();
        let child = pair.slave.spawn_command(builder_for(command)).unwrap();

        let output = Arc::new(Mutex::new(Vec::new()));
        let reader = std::thread::spawn({
            let source = pair.master.try_clone_reader().unwrap();
            let output = output.clone();
            move || record(source, &output)
        });
        let keyboard = pair.master.take_writer().unwrap();
        Self { child, keyboard, output, reader, _master: pair.master }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Types at once, whatever the program is doing.
    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for an empty prompt, and types on it.
    #[track_caller]
    pub fn at_prompt(&mut self, keys: &str) {
        self.wait_for_prompt();
        let before = self.raw().len();
        self.press(keys);
        wait_until("the keys have an effect", || self.raw().len() > before);
    }

    /// Enters a line, and waits until the prompt has taken it.
    #[track_caller]
    pub fn enter(&mut self, line: &str) {
        self.wait_for_prompt();
        let before = self.lines_taken();
        self.press(&format!("{line}\r"));
        wait_until("the line is taken", || self.lines_taken() > before);
    }

    fn lines_taken(&self) -> usize {
        self.raw().matches(END_BRACKETED_PASTE).count()
    }

    /// Every byte that the program wrote.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap()).into_owned()
    }

    /// The text that a terminal would show for them.
    pub fn screen(&self) -> String {
        let rows = ROWS.try_into().unwrap();
        let columns = COLUMNS.try_into().unwrap();
        let mut terminal = vt100::Parser::new(rows, columns, 0);
        terminal.process(&self.output.lock().unwrap());
        terminal.screen().contents()
    }

    #[track_caller]
    fn wait_for_screen(&self, what: &str, holds: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds(&self.screen()) {
            assert!(Instant::now() < deadline, "{what:?} never showed on:\n{}", self.screen());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    fn wait_for_prompt(&self) {
        self.wait_for_screen("an empty prompt", |screen| {
            screen.trim_end().lines().last() == Some(">")
        });
    }

    /// Waits until the screen shows `text`.
    #[track_caller]
    pub fn expect(&self, text: &str) {
        self.wait_for_screen(text, |screen| screen.contains(text));
    }

    /// Waits for the program's end and its last output, and returns its exit status.
    pub fn finish(&mut self) -> u32 {
        let deadline = Instant::now() + PATIENCE;
        while !self.reader.is_finished() {
            assert!(Instant::now() < deadline, "it is still running:\n{}", self.screen());
            std::thread::sleep(Duration::from_micros(200));
        }
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
        }
    }
}

fn builder_for(command: &Command) -> CommandBuilder {
    let mut builder = CommandBuilder::new(command.get_program());
    builder.args(command.get_args());
    builder.cwd(command.get_current_dir().unwrap());

    builder.env_clear();
    builder.env("TERM", "xterm-256color");
    for (name, value) in command.get_envs() {
        builder.env(name, value.unwrap_or_default());
    }
    builder
}

/// Copies what the program writes, until it closes the terminal.
fn record(mut source: impl Read, output: &Mutex<Vec<u8>>) {
    let mut buffer = [0; 1 << 16];
    while let Ok(length @ 1..) = source.read(&mut buffer) {
        output.lock().unwrap().extend(&buffer[..length]);
    }
}
