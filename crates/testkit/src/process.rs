//! Running the real programs, and waiting for them.

use nix::{sys::signal::Signal, unistd::Pid};
use serde_json::Value;
use std::{
    io::Write,
    path::PathBuf,
    process::{Command, Output, Stdio},
    time::{Duration, Instant},
};

/// How long a test waits for something that should happen.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// A program that has run to its end.
#[derive(Debug)]
pub struct Run {
    /// The exit status, or -1 if a signal ended it.
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            out: String::from_utf8_lossy(&output.stdout).into_owned(),
            err: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Run {
    /// Runs `command` with `stdin` as its input.
    pub fn of(command: &mut Command, stdin: impl Into<Vec<u8>>) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();

        // The write may fail, because a program need not read all of its input.
        let mut pipe = child.stdin.take().unwrap();
        let input = stdin.into();
        std::thread::spawn(move || pipe.write_all(&input));

        child.wait_with_output().unwrap().into()
    }

    /// Asserts that it succeeded.
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{self:#?}");
        self
    }

    /// Asserts that it exited with `code`, and that its stderr holds `saying`.
    #[track_caller]
    pub fn fails(self, code: i32, saying: &str) -> Self {
        assert_eq!(self.code, code, "expected {saying:?}: {self:#?}");
        assert!(self.err.contains(saying), "expected {saying:?}: {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.out) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON ({error}): {self:#?}"),
        }
    }
}

/// A program of this workspace, built in the same profile as the caller.
pub fn binary(name: &str) -> PathBuf {
    let caller = std::env::current_exe().unwrap();
    for folder in caller.ancestors().skip(1).take(3) {
        let path = folder.join(name);
        if path.is_file() {
            return path;
        }
    }
    panic!("{name} is not built; run `cargo build --workspace`, with --release for benchmarks")
}

/// Waits until `holds` does, and fails after a minute.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// False also for a process that is dead and only waits to be reaped.
pub fn is_running(pid: u32) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"));
    let is_zombie = stat.is_ok_and(|stat| stat.contains(") Z "));
    !is_zombie && nix::sys::signal::kill(Pid::from_raw(pid as i32), None).is_ok()
}

/// Sends a signal to a process, which must exist.
pub fn kill(pid: u32, signal: Signal) {
    nix::sys::signal::kill(Pid::from_raw(pid as i32), signal).unwrap();
}
