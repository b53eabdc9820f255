//! Lines to stdout. Sending never blocks: a host may write many requests before it reads any answer.

use std::{
    collections::VecDeque,
    io::Write,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
};

/// The first line in the queue is the one that is being written.
#[derive(Clone, Default)]
pub(super) struct Outbox(Arc<(Mutex<VecDeque<Vec<u8>>>, Condvar)>);

/// A host that has stopped reading may still be sending appends, which are worth storing.
fn write(line: &[u8]) {
    let _ = std::io::stdout().write_all(line);
}

/// A pipe that is ready takes this much at once, on every system.
fn fits_at_once(line: &[u8]) -> bool {
    #[cfg(unix)]
    let is_ready = || {
        use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
        poll(
            &mut [PollFd::new(std::os::fd::AsFd::as_fd(&std::io::stdout()), PollFlags::POLLOUT)],
            PollTimeout::ZERO,
        ) == Ok(1)
    };
    #[cfg(not(unix))]
    let is_ready = || false;
    line.len() <= 512 && is_ready()
}

impl Outbox {
    fn queue(&self) -> MutexGuard<'_, VecDeque<Vec<u8>>> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn send(&self, line: Vec<u8>) {
        let mut queue = self.queue();
        if queue.is_empty() {
            if fits_at_once(&line) {
                return write(&line);
            }
            let own = self.clone();
            std::thread::spawn(move || own.drain());
        }
        queue.push_back(line);
    }

    fn drain(&self) {
        let mut queue = self.queue();
        while let Some(line) = queue.front_mut().map(std::mem::take) {
            drop(queue);
            write(&line);
            queue = self.queue();
            queue.pop_front();
        }
        self.0.1.notify_all();
    }

    /// Waits until everything is written.
    pub fn finish(&self) {
        drop(self.0.1.wait_while(self.queue(), |queue| !queue.is_empty()));
    }
}
