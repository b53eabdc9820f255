//! Lines of JSON to and from a child.

use super::{Delivery, decode, failure};
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
};
use session_core::{
    rpc::{LINE_BYTES, id_near_ends},
    text,
};
use std::{collections::VecDeque, io, sync::Arc};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout},
    sync::Mutex,
};

const RECENT_LINES: usize = 64;

struct Input {
    pipe: ChildStdin,
    /// The lengths of the last lines that were written, newest first.
    recent: VecDeque<(u64, Delivery)>,
}

impl Input {
    /// A child that is dying still takes a write. What it left in the pipe cannot have run.
    #[cfg(unix)]
    fn bounce_unread(&self) {
        use nix::poll::{PollFd, PollFlags, poll};
        // With no event asked for, this returns when nobody is left to read.
        let has_no_reader = poll(
            &mut [PollFd::new(std::os::fd::AsFd::as_fd(&self.pipe), PollFlags::empty())],
            20_u8,
        ) == Ok(1);
        let mut unread =
            rustix::io::ioctl_fionread(&self.pipe).ok().filter(|_| has_no_reader).unwrap_or(0);
        for (length, delivery) in &self.recent {
            let Some(rest) = unread.checked_sub(*length) else { break };
            delivery.bounce();
            unread = rest;
        }
    }
}

pub(crate) struct Stdio {
    name: String,
    input: Arc<Mutex<Option<Input>>>,
    output: BufReader<ChildStdout>,
    /// Kept between calls, because `receive` may be cancelled in mid-line.
    line: Vec<u8>,
    too_long: bool,
}

impl Stdio {
    pub fn new(name: String, input: ChildStdin, output: ChildStdout) -> Self {
        let output = BufReader::with_capacity(64 * 1024, output);
        Self {
            name,
            input: Arc::new(Mutex::new(Some(Input { pipe: input, recent: VecDeque::new() }))),
            output,
            line: Vec::new(),
            too_long: false,
        }
    }
}

impl rmcp::transport::Transport<RoleClient> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let input = self.input.clone();
        async move {
            let delivery = Delivery::of(&message);
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            let mut input = input.lock().await;
            let input = input.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
            delivery.begin()?;
            // A line that was not written whole cannot have run.
            input.pipe.write_all(&line).await.inspect_err(|_| delivery.bounce())?;
            input.recent.truncate(RECENT_LINES);
            input.recent.push_front((line.len() as u64, delivery));
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let Ok(available @ [_, ..]) = self.output.fill_buf().await else {
                #[cfg(unix)]
                if let Ok(input) = self.input.try_lock() {
                    input.iter().for_each(Input::bounce_unread);
                }
                return None;
            };
            let end = memchr::memchr(b'\n', available);
            let taken = end.map_or(available.len(), |end| end + 1);
            self.line.extend_from_slice(&available[..taken]);
            self.output.consume(taken);
            if self.line.len() > LINE_BYTES {
                // Only the two ends are needed, to find the id.
                self.line.drain(256..self.line.len() - 256);
                self.too_long = true;
            }
            if end.is_none() {
                continue;
            }
            let line = std::mem::take(&mut self.line);
            let message = match std::mem::take(&mut self.too_long) {
                true => failure(
                    id_near_ends(&line, &line),
                    "its reply is larger than the limit of 64 MiB",
                ),
                false => decode(&line),
            };
            if message.is_some() {
                return message;
            }
            tracing::debug!(
                "{}: not MCP, on stdout: {}",
                self.name,
                text::one_line(&String::from_utf8_lossy(&line), 200)
            );
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        // A write that is stuck holds the lock; it fails when the child is ended.
        if let Ok(mut input) = self.input.try_lock() {
            *input = None;
        }
        Ok(())
    }
}
