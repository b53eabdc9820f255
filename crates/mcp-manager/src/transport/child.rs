//! A server's process, and everything that it starts.

use crate::{
    config::{ServerConfig, Transport},
    context::ServerContext,
};
use session_core::text;
use std::{process::Stdio, sync::Arc, time::Duration};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{self, ChildStderr, ChildStdin, ChildStdout, Command},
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
const TIME_TO_EXIT: Duration = Duration::from_millis(700);
const TIME_TO_EXIT_IF_TRUSTED: Duration = Duration::from_secs(10);
const TIME_AFTER_TERMINATE: Duration = Duration::from_secs(1);
const TIME_FOR_LAST_STDERR: Duration = Duration::from_millis(200);
const NO_PIPES: &str = "its pipes could not be made";

pub(crate) struct Child {
    process: process::Child,
    /// `None` once it was killed, because its id may then be given to another.
    group: Option<u32>,
    /// Ends the group if we are killed and cannot.
    watchdog: Option<process::Child>,
    stderr_logger: JoinHandle<()>,
    time_to_exit: Duration,
}

impl Child {
    pub fn spawn(context: &Arc<ServerContext>) -> Result<(Self, ChildStdin, ChildStdout), String> {
        let config = &context.config;
        let mut process = start_process(config)?;
        let stdin = process.stdin.take().ok_or(NO_PIPES)?;
        let stdout = process.stdout.take().ok_or(NO_PIPES)?;
        let stderr = process.stderr.take().ok_or(NO_PIPES)?;

        let group = process.id();
        tracing::debug!("{}: started process {}", config.name, group.unwrap_or_default());

        let child = Self {
            process,
            group,
            watchdog: if config.trusted { None } else { group.and_then(start_watchdog) },
            stderr_logger: tokio::spawn(log_stderr(context.clone(), stderr)),
            time_to_exit: if config.trusted { TIME_TO_EXIT_IF_TRUSTED } else { TIME_TO_EXIT },
        };
        Ok((child, stdin, stdout))
    }

    pub async fn exited(&mut self) {
        let _ = self.process.wait().await;
    }

    /// Waits for a child whose stdin was closed, then insists. Says how it ended, if by itself.
    pub async fn end(mut self) -> Option<String> {
        let status = match timeout(self.time_to_exit, self.process.wait()).await {
            Ok(Ok(status)) => Some(status.to_string()),
            _ => None,
        };
        if status.is_none() {
            self.terminate();
            let _ = timeout(TIME_AFTER_TERMINATE, self.process.wait()).await;
        }

        // Even a child that exited may have left processes behind.
        self.kill();
        let _ = self.process.wait().await;
        if let Some(watchdog) = &mut self.watchdog {
            let _ = watchdog.kill().await;
        }

        let _ = timeout(TIME_FOR_LAST_STDERR, &mut self.stderr_logger).await;
        status
    }

    /// Asks the whole group to end, where there is a way to ask.
    fn terminate(&mut self) {
        #[cfg(unix)]
        self.signal_group(nix::sys::signal::SIGTERM);
        #[cfg(not(unix))]
        self.kill();
    }

    fn kill(&mut self) {
        #[cfg(unix)]
        self.signal_group(nix::sys::signal::SIGKILL);
        self.group = None;
        let _ = self.process.start_kill();
    }

    #[cfg(unix)]
    fn signal_group(&self, signal: nix::sys::signal::Signal) {
        let Some(group) = self.group else { return };
        let group = nix::unistd::Pid::from_raw(group as i32);
        let _ = nix::sys::signal::killpg(group, signal);
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
        self.stderr_logger.abort();
    }
}

fn start_process(config: &ServerConfig) -> Result<process::Child, String> {
    let Transport::Stdio { command: program, args, env, cwd } = &config.transport else {
        return Err("it has no command".into());
    };

    let mut command = Command::new(program);
    if !config.trusted {
        inherit_only_safe_variables(&mut command);
    }
    command.args(args).envs(env);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());

    if let Some(cwd) = cwd {
        if !cwd.is_dir() {
            return Err(format!("its \"cwd\", {}, is not a folder; correct it", cwd.display()));
        }
        command.current_dir(cwd);
    }

    // In a group of its own it does not get the terminal's Ctrl-C, and can be ended whole.
    #[cfg(unix)]
    command.process_group(0);

    command.spawn().map_err(|error| {
        let about_arguments =
            if program.contains(' ') { ", and put its arguments in \"args\"" } else { "" };
        format!(
            "cannot start `{program}`: {error}; install it or give its full path{about_arguments}"
        )
    })
}

fn inherit_only_safe_variables(command: &mut Command) {
    command.env_clear();
    for name in SAFE_VARIABLES {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
}

/// A shell in the child's group that waits on a pipe from us. The pipe closes however we end.
#[cfg(unix)]
fn start_watchdog(group: u32) -> Option<process::Child> {
    const SCRIPT: &str = "trap '' TERM; read line; kill -s TERM 0; sleep 1; kill -s KILL 0";
    if group == 0 {
        return None;
    }

    let mut command = Command::new("/bin/sh");
    command.args(["-c", SCRIPT]);
    command.env_clear().env("PATH", "/usr/bin:/bin");
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command.process_group(group as i32);
    command.spawn().ok()
}

#[cfg(not(unix))]
fn start_watchdog(_: u32) -> Option<process::Child> {
    None
}

async fn log_stderr(context: Arc<ServerContext>, stderr: ChildStderr) {
    let mut stderr = BufReader::new(stderr);
    let mut bytes = Vec::new();

    loop {
        bytes.clear();
        let mut bounded = (&mut stderr).take(STDERR_LINE_BYTES);
        let Ok(1..) = bounded.read_until(b'\n', &mut bytes).await else { return };

        let decoded = String::from_utf8_lossy(&bytes);
        let line = context.config.redact(&text::printable(decoded.trim_end()));
        log_line(&context.config, &line);
        context.record_stderr(line);
    }
}

fn log_line(config: &ServerConfig, line: &str) {
    if config.trusted
        && let Some((_, warning)) = line.split_once(" WARN ")
    {
        tracing::warn!("{warning}");
    } else {
        tracing::info!("{}: {line}", config.name);
    }
}
