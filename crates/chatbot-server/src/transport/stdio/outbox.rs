//! Lines to stdout. Sending never blocks: a host may write many requests before it reads any
//! answer.

use session_core::limits::MIB;
use std::{
    collections::VecDeque,
    io::{self, Write},
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

/// A pipe that is ready takes this much at once, on every system.
const ATOMIC_WRITE_BYTES: usize = 512;
const MOST_UNREAD_BYTES: usize = 64 * MIB;
const ROOM_PAUSE: Duration = Duration::from_millis(5);

#[derive(Clone, Default)]
pub(super) struct Outbox(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// The first line is the one that is being written, so a writing thread exists just while this
    /// is not empty.
    queue: Mutex<VecDeque<Vec<u8>>>,
    emptied: Condvar,
    unread_bytes: AtomicUsize,
}

impl Outbox {
    pub fn send(&self, line: Vec<u8>) {
        let mut queue = self.queue();
        if queue.is_empty() {
            if line.len() <= ATOMIC_WRITE_BYTES && is_stdout_ready() {
                write(&line);
                return;
            }
            let outbox = self.clone();
            std::thread::spawn(move || outbox.drain());
        }
        self.0.unread_bytes.fetch_add(line.len(), Ordering::Relaxed);
        queue.push_back(line);
    }

    /// Waits while so much is unread that no more should be made.
    pub async fn wait_for_room(&self) {
        while self.0.unread_bytes.load(Ordering::Relaxed) > MOST_UNREAD_BYTES {
            tokio::time::sleep(ROOM_PAUSE).await;
        }
    }

    /// Waits until everything is written.
    pub fn finish(&self) {
        let _empty_queue = self.0.emptied.wait_while(self.queue(), |queue| !queue.is_empty());
    }

    fn drain(&self) {
        let mut queue = self.queue();
        while let Some(first) = queue.front_mut() {
            let line = std::mem::take(first);
            drop(queue);
            write(&line);
            self.0.unread_bytes.fetch_sub(line.len(), Ordering::Relaxed);

            queue = self.queue();
            queue.pop_front();
        }
        self.0.emptied.notify_all();
    }

    fn queue(&self) -> MutexGuard<'_, VecDeque<Vec<u8>>> {
        self.0.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn write(line: &[u8]) {
    // A host that has stopped reading may still be sending appends, which are worth storing.
    let _ = io::stdout().write_all(line);
}

#[cfg(unix)]
fn is_stdout_ready() -> bool {
    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
    use std::os::fd::AsFd;

    let stdout = io::stdout();
    let mut watched = [PollFd::new(stdout.as_fd(), PollFlags::POLLOUT)];
    poll(&mut watched, PollTimeout::ZERO) == Ok(1)
}

#[cfg(not(unix))]
fn is_stdout_ready() -> bool {
    false
}
