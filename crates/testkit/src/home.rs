//! Running the real programs, each test in a home of its own.

use serde_json::Value;
use std::{
    ffi::OsStr,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

pub struct Home(tempfile::TempDir);

impl Default for Home {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Home {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// A command with a bare environment, so that it sees no real key and no real `.env`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.0.path());
        command.env("CHATBOT_HOME", self.0.path()).current_dir(self.0.path());
        command
    }

    /// The same, with at most 1 GB of memory and two minutes of processor time for each process.
    pub fn capped(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command("sh");
        command.args(["-c", "ulimit -d 1000000; ulimit -t 120; exec \"$0\" \"$@\""]).arg(program);
        command
    }

    /// A file of zeros that takes no room.
    pub fn hollow(&self, name: &str, bytes: u64) {
        std::fs::File::create(self.write(name, "")).unwrap().set_len(bytes).unwrap();
    }

    /// The messages in a session's file.
    pub fn stored(&self, id: &str) -> Vec<Value> {
        serde_json::from_slice(&std::fs::read(self.path(&format!("sessions/{id}.json"))).unwrap())
            .unwrap()
    }

    pub fn session_ids(&self) -> Vec<String> {
        let files = std::fs::read_dir(self.path("sessions")).into_iter().flatten();
        files
            .filter_map(|file| {
                Some(file.ok()?.file_name().to_str()?.strip_suffix(".json")?.to_owned())
            })
            .collect()
    }

    /// Every file under the home whose bytes hold `text`.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        fn walk(path: &Path, text: &[u8]) -> Vec<PathBuf> {
            match std::fs::read_dir(path) {
                Ok(entries) => {
                    entries.flat_map(|entry| walk(&entry.unwrap().path(), text)).collect()
                }
                Err(_)
                    if std::fs::read(path)
                        .unwrap_or_default()
                        .windows(text.len())
                        .any(|part| part == text) =>
                {
                    vec![path.to_owned()]
                }
                Err(_) => Vec::new(),
            }
        }
        walk(self.0.path(), text.as_bytes())
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn of(command: &mut Command, stdin: impl Into<Vec<u8>>) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut pipe, stdin) = (child.stdin.take().unwrap(), stdin.into());
        std::thread::spawn(move || pipe.write_all(&stdin));
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn fails(self, code: i32, saying: &str) -> Self {
        assert!(
            self.code == code && self.err.contains(saying),
            "expected {code} and {saying:?}: {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:#?}"))
    }
}

/// A program of this workspace, built in the same profile as the caller.
pub fn binary(name: &str) -> PathBuf {
    let own = std::env::current_exe().unwrap();
    let path =
        own.ancestors().skip(1).take(3).map(|folder| folder.join(name)).find(|path| path.is_file());
    path.unwrap_or_else(|| {
        panic!("{name} is not built; run `cargo build --workspace`, with --release for benchmarks")
    })
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// False also for a process that is dead and only waits to be reaped.
pub fn is_running(pid: u32) -> bool {
    let is_zombie = std::fs::read_to_string(format!("/proc/{pid}/stat"))
        .is_ok_and(|stat| stat.contains(") Z "));
    !is_zombie && nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), None).is_ok()
}

pub fn kill(pid: u32, signal: crate::Signal) {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), signal).unwrap();
}

/// A server on a loopback port, killed when it is dropped.
pub struct Daemon {
    pub child: std::process::Child,
    pub port: u16,
}

impl Daemon {
    /// Runs `command`, and waits until it listens on `port`.
    pub fn start(command: &mut Command, port: u16) -> Self {
        let mut daemon = Self { child: command.stdin(Stdio::null()).spawn().unwrap(), port };
        wait_until("the server listens", || {
            assert_eq!(daemon.child.try_wait().unwrap(), None, "the server exited");
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        daemon
    }

    /// A `chatbot-server` on a free port.
    pub fn http(command: &mut Command) -> Self {
        let port = crate::http::free_port();
        Self::start(command.args(["--http", &format!("127.0.0.1:{port}")]), port)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// What a program in a temporary home needs to reach the Hugging Face hub and share its cache.
pub fn hub_variables() -> impl Iterator<Item = (String, String)> {
    let is_needed = |name: &str| {
        name == "HOME"
            || ["HF_", "SSL_", "XDG_CACHE"].iter().any(|start| name.starts_with(start))
            || name.to_lowercase().ends_with("_proxy")
    };
    std::env::vars().filter(move |(name, _)| is_needed(name))
}
