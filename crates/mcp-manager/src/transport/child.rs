//! A server's process, and everything that it starts.

use crate::{ServerConfig, Transport, supervisor::Server};
use std::{process::Stdio, sync::Arc, time::Duration};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
    task::JoinHandle,
    time::timeout,
};

/// All that a child inherits: enough to find programs, its home and its certificates.
const SAFE_VARIABLES: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "TMPDIR",
    "TZ",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "APPDATA",
    "LOCALAPPDATA",
    "USERPROFILE",
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "PATHEXT",
    "COMSPEC",
    "TEMP",
];
const STDERR_LINE_BYTES: u64 = 2_000;

pub(crate) struct Child {
    process: tokio::process::Child,
    group: Option<u32>,
    /// Ends the group if we are killed and cannot.
    watchdog: Option<tokio::process::Child>,
    stderr: JoinHandle<()>,
    patience: Duration,
}

impl Child {
    pub fn spawn(server: &Arc<Server>) -> Result<(Self, ChildStdin, ChildStdout), String> {
        let ServerConfig {
            transport: Transport::Stdio { command: program, args, env, cwd },
            trusted,
            ..
        } = &server.config
        else {
            return Err("it has no command".into());
        };
        let mut command = Command::new(program);
        if !trusted {
            command.env_clear().envs(
                SAFE_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))),
            );
        }
        command
            .args(args)
            .envs(env)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(cwd) = cwd {
            if !cwd.is_dir() {
                return Err(format!("its \"cwd\", {}, is not a folder; correct it", cwd.display()));
            }
            command.current_dir(cwd);
        }
        // In a group of its own it does not get the terminal's Ctrl-C, and can be ended whole.
        #[cfg(unix)]
        command.process_group(0);
        let mut process = command.spawn().map_err(|error| {
            format!("cannot start `{program}`: {error}; install it or give its full path, and put its arguments in \"args\"")
        })?;
        let pipes = process.stdin.take().zip(process.stdout.take()).zip(process.stderr.take());
        let ((stdin, stdout), stderr) = pipes.ok_or("its pipes could not be made")?;
        let group = process.id();
        tracing::debug!("{}: started process {}", server.config.name, group.unwrap_or_default());
        let child = Self {
            process,
            group,
            watchdog: group.filter(|_| !trusted).and_then(watchdog),
            stderr: tokio::spawn(log_stderr(server.clone(), stderr)),
            patience: Duration::from_millis(if *trusted { 10_000 } else { 700 }),
        };
        Ok((child, stdin, stdout))
    }

    pub async fn exited(&mut self) {
        let _ = self.process.wait().await;
    }

    /// Waits for a child whose stdin was closed, then insists. Says how it ended, if by itself.
    pub async fn end(mut self) -> Option<String> {
        let status = timeout(self.patience, self.process.wait()).await.ok().and_then(Result::ok);
        if status.is_none() {
            self.signal_group(false);
            let _ = timeout(Duration::from_secs(1), self.process.wait()).await;
        }
        self.signal_group(true);
        self.group = None;
        let _ = self.process.wait().await;
        if let Some(watchdog) = &mut self.watchdog {
            let _ = watchdog.kill().await;
        }
        let _ = timeout(Duration::from_millis(200), &mut self.stderr).await;
        status.map(|status| status.to_string())
    }

    fn signal_group(&mut self, kill: bool) {
        #[cfg(unix)]
        if let Some(group) = self.group {
            use nix::{
                sys::signal::{Signal, killpg},
                unistd::Pid,
            };
            let _ = killpg(
                Pid::from_raw(group as i32),
                if kill { Signal::SIGKILL } else { Signal::SIGTERM },
            );
        }
        if kill || cfg!(not(unix)) {
            let _ = self.process.start_kill();
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.signal_group(true);
        self.stderr.abort();
    }
}

/// A shell in the child's group that waits on a pipe from us. The pipe closes however we end.
fn watchdog(group: u32) -> Option<tokio::process::Child> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "trap '' TERM; read line; kill -s TERM 0; sleep 1; kill -s KILL 0"]);
    command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    #[cfg(unix)]
    command.process_group(group as i32);
    (cfg!(unix) && group > 0).then(|| command.spawn().ok()).flatten()
}

async fn log_stderr(server: Arc<Server>, stderr: ChildStderr) {
    let mut stderr = BufReader::new(stderr);
    let mut bytes = Vec::new();
    while (&mut stderr)
        .take(STDERR_LINE_BYTES)
        .read_until(b'\n', &mut bytes)
        .await
        .is_ok_and(|read| read > 0)
    {
        let line = server
            .config
            .redact(&session_core::text::printable(String::from_utf8_lossy(&bytes).trim_end()));
        match line.split_once(" WARN ").filter(|_| server.config.trusted) {
            Some((_, warning)) => tracing::warn!("{warning}"),
            None => tracing::info!("{}: {line}", server.config.name),
        }
        server.remember_stderr(line);
        bytes.clear();
    }
}
