//! A server that runs for as long as a test needs it.

use crate::{http::free_port, process::wait_until};
use std::{
    net::TcpStream,
    process::{Child, Command, Stdio},
};

/// A server on a loopback port, killed when it is dropped.
pub struct Daemon {
    pub child: Child,
    pub port: u16,
}

impl Daemon {
    /// Runs `command`, and waits until it listens on `port`.
    pub fn start(command: &mut Command, port: u16) -> Self {
        let mut daemon = Self { child: command.stdin(Stdio::null()).spawn().unwrap(), port };
        wait_until("the server listens", || {
            assert_eq!(daemon.child.try_wait().unwrap(), None, "the server exited");
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        daemon
    }

    /// A `chatbot-server` on a free port.
    pub fn http(command: &mut Command) -> Self {
        let port = free_port();
        command.args(["--http", &format!("127.0.0.1:{port}")]);
        Self::start(command, port)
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
