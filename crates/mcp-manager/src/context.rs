//! What a transport knows of its server, and what it notes down for the errors and the login.

use crate::{config::ServerConfig, lock::lock, options::Options};
use session_core::text;
use std::{collections::VecDeque, sync::Mutex};

const STDERR_LINES_KEPT: usize = 8;
const QUOTED_LINE_LENGTH: usize = 400;

/// One server's settings, and the notes that outlast each of its connections.
pub(crate) struct ServerContext {
    pub config: ServerConfig,
    pub options: Options,
    /// The server's latest `WWW-Authenticate`.
    challenge: Mutex<Option<String>>,
    stderr: Mutex<VecDeque<String>>,
}

impl ServerContext {
    pub fn new(config: ServerConfig, options: Options) -> Self {
        Self { config, options, challenge: Mutex::default(), stderr: Mutex::default() }
    }

    pub fn challenge(&self) -> Option<String> {
        lock(&self.challenge).clone()
    }

    pub fn set_challenge(&self, challenge: Option<&str>) {
        *lock(&self.challenge) = challenge.map(str::to_owned);
    }

    pub fn record_stderr(&self, line: String) {
        let mut lines = lock(&self.stderr);
        if lines.len() == STDERR_LINES_KEPT {
            lines.pop_front();
        }
        lines.push_back(line);
    }

    pub fn clear_stderr(&self) {
        lock(&self.stderr).clear();
    }

    /// A sentence to end an error with, or nothing if the child wrote nothing.
    pub fn quote_stderr(&self) -> String {
        let mut quoted = String::new();
        for line in lock(&self.stderr).iter() {
            if !line.is_empty() {
                quoted += &format!("\n  | {}", text::head(line, QUOTED_LINE_LENGTH));
            }
        }

        if quoted.is_empty() {
            return quoted;
        }
        format!(". Its last output:{quoted}")
    }
}
