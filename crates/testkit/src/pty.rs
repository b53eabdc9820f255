//! A program on a real pseudo-terminal, and what its screen shows.

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::{
    io::{Read, Write},
    process::Command,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

const ROWS: u16 = 200;
const COLUMNS: u16 = 100;

pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Arc<Mutex<Vec<u8>>>,
    reader: std::thread::JoinHandle<()>,
    _master: Box<dyn MasterPty + Send>,
}

impl Pty {
    pub fn spawn(command: &Command) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() })
            .unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
        builder.cwd(command.get_current_dir().unwrap());
        let child = pair.slave.spawn_command(builder).unwrap();
        let (mut source, output) =
            (pair.master.try_clone_reader().unwrap(), Arc::<Mutex<Vec<u8>>>::default());
        let shared = output.clone();
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(read @ 1..) = source.read(&mut buffer) {
                shared.lock().unwrap().extend(&buffer[..read]);
            }
        });
        Self {
            child,
            keyboard: pair.master.take_writer().unwrap(),
            output,
            reader,
            _master: pair.master,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for an empty prompt, and types on it.
    #[track_caller]
    pub fn at_prompt(&mut self, keys: &str) {
        self.wait("an empty prompt", |screen| screen.trim_end().lines().last() == Some(">"));
        let before = self.raw().len();
        self.press(keys);
        crate::wait_until("the keys have an effect", || self.raw().len() > before);
    }

    /// Enters a line, and waits until the prompt has taken it.
    #[track_caller]
    pub fn enter(&mut self, line: &str) {
        let taken = |pty: &Self| pty.raw().matches("\x1b[?2004l").count();
        self.wait("an empty prompt", |screen| screen.trim_end().lines().last() == Some(">"));
        let before = taken(self);
        self.press(&format!("{line}\r"));
        crate::wait_until("the line is taken", || taken(self) > before);
    }

    /// Every byte that the program wrote.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap()).into_owned()
    }

    pub fn screen(&self) -> String {
        let mut terminal =
            vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0);
        terminal.process(&self.output.lock().unwrap());
        terminal.screen().contents()
    }

    #[track_caller]
    fn wait(&self, what: &str, holds: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !holds(&self.screen()) {
            assert!(Instant::now() < deadline, "{what:?} never showed on:\n{}", self.screen());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub fn expect(&self, text: &str) {
        self.wait(text, |screen| screen.contains(text));
    }

    /// Waits for the program's end and its last output, and returns its exit status.
    pub fn finish(&mut self) -> u32 {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !self.reader.is_finished() {
            assert!(Instant::now() < deadline, "it is still running:\n{}", self.screen());
            std::thread::sleep(Duration::from_micros(200));
        }
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
        }
    }
}
