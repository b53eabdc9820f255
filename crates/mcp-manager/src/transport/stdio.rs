//! Lines of JSON to and from a child.
//!
//! rmcp's own transport swaps about 25 requests in 200, and hangs on a broken reply.

use super::{
    decode::{decode, lost_reply},
    delivery::Delivery,
};
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
};
use session_core::{
    rpc::{LINE_BYTES, id_near_ends},
    text,
};
use std::{collections::VecDeque, io, mem, sync::Arc};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout},
    sync::Mutex,
};

const RECENT_LINES: usize = 64;
const READ_BUFFER_BYTES: usize = 64 * 1024;
/// Of a line that is too long, only the two ends are needed, to find the id.
const KEPT_END_BYTES: usize = 256;
const TOO_LONG: &str = "its reply is larger than the limit of 64 MiB";

pub(crate) struct Stdio {
    server: String,
    /// `None` once it is closed.
    input: Arc<Mutex<Option<Input>>>,
    output: Output,
}

impl Stdio {
    pub fn new(server: String, input: ChildStdin, output: ChildStdout) -> Self {
        let input = Input { pipe: input, recent: VecDeque::new() };
        let output = Output {
            pipe: BufReader::with_capacity(READ_BUFFER_BYTES, output),
            line: Line::default(),
        };
        Self { server, input: Arc::new(Mutex::new(Some(input))), output }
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
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');

            match input.lock().await.as_mut() {
                Some(input) => input.write(&line, Delivery::of(&message)).await,
                None => Err(io::ErrorKind::BrokenPipe.into()),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while let Some(line) = self.output.next_line().await {
            if let Some(message) = line.decode() {
                return Some(message);
            }
            tracing::debug!("{}: not MCP, on stdout: {}", self.server, line.excerpt());
        }

        if let Ok(input) = self.input.try_lock()
            && let Some(input) = input.as_ref()
        {
            input.mark_unread_lines();
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        // A write that is stuck holds the lock; it fails when the child is ended.
        if let Ok(mut input) = self.input.try_lock() {
            *input = None;
        }
        Ok(())
    }
}

/// The child's stdin.
struct Input {
    pipe: ChildStdin,
    /// Newest first.
    recent: VecDeque<WrittenLine>,
}

struct WrittenLine {
    length: u64,
    delivery: Delivery,
}

impl Input {
    async fn write(&mut self, line: &[u8], delivery: Delivery) -> io::Result<()> {
        delivery.begin()?;
        if let Err(error) = self.pipe.write_all(line).await {
            // A line that was not written whole cannot have run.
            delivery.mark_not_taken();
            return Err(error);
        }

        self.recent.truncate(RECENT_LINES);
        self.recent.push_front(WrittenLine { length: line.len() as u64, delivery });
        Ok(())
    }

    /// A child that is dying still takes a write. What it left in the pipe cannot have run.
    fn mark_unread_lines(&self) {
        let mut unread = abandoned_bytes(&self.pipe);
        for line in &self.recent {
            if line.length > unread {
                break;
            }
            line.delivery.mark_not_taken();
            unread -= line.length;
        }
    }
}

/// How many bytes in the pipe will surely never be read.
#[cfg(unix)]
fn abandoned_bytes(pipe: &ChildStdin) -> u64 {
    use nix::poll::{PollFd, PollFlags, poll};
    use std::os::fd::AsFd;
    const WAIT_MILLIS: u8 = 20;

    // With no event asked for, this returns when nobody is left to read.
    let mut watched = [PollFd::new(pipe.as_fd(), PollFlags::empty())];
    let has_no_reader = poll(&mut watched, WAIT_MILLIS) == Ok(1);
    if !has_no_reader {
        return 0;
    }
    rustix::io::ioctl_fionread(pipe).unwrap_or(0)
}

#[cfg(not(unix))]
fn abandoned_bytes(_: &ChildStdin) -> u64 {
    0
}

/// The child's stdout.
struct Output {
    pipe: BufReader<ChildStdout>,
    /// Kept between calls, because `next_line` may be cancelled in mid-line.
    line: Line,
}

impl Output {
    /// `None` at the end, or if the pipe is broken.
    async fn next_line(&mut self) -> Option<Line> {
        loop {
            let available = self.pipe.fill_buf().await.ok()?;
            if available.is_empty() {
                return None;
            }

            let line_end = memchr::memchr(b'\n', available);
            let taken = line_end.map_or(available.len(), |end| end + 1);
            self.line.append(&available[..taken]);
            self.pipe.consume(taken);

            if line_end.is_some() {
                return Some(mem::take(&mut self.line));
            }
        }
    }
}

#[derive(Default)]
struct Line {
    bytes: Vec<u8>,
    /// Its middle was dropped.
    is_too_long: bool,
}

impl Line {
    fn append(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() > LINE_BYTES {
            self.bytes.drain(KEPT_END_BYTES..self.bytes.len() - KEPT_END_BYTES);
            self.is_too_long = true;
        }
    }

    fn decode(&self) -> Option<ServerJsonRpcMessage> {
        if self.is_too_long {
            return lost_reply(id_near_ends(&self.bytes, &self.bytes), TOO_LONG);
        }
        decode(&self.bytes)
    }

    fn excerpt(&self) -> String {
        text::one_line(&String::from_utf8_lossy(&self.bytes), 200)
    }
}
