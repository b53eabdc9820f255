//! Ctrl-C stops what is running. In a chat that is one reply; elsewhere, like SIGTERM and a closed
//! terminal, it is the program, which still stores what it has and ends its children.

use chatbot_engine::CancellationToken;
use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};

#[derive(Clone, Default)]
pub struct Signals {
    pub shutdown: CancellationToken,
    /// What Ctrl-C stops, once a chat has begun.
    action: Arc<Mutex<Option<CancellationToken>>>,
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let signals = Self::default();
        #[cfg(unix)]
        let mut interrupts = {
            signals.shut_down_on(SignalKind::terminate())?;
            signals.shut_down_on(SignalKind::hangup())?;
            signal(SignalKind::interrupt())?
        };
        #[cfg(windows)]
        let mut interrupts = tokio::signal::windows::ctrl_c()?;

        let listener = signals.clone();
        tokio::spawn(async move {
            while interrupts.recv().await.is_some() {
                listener.interrupt();
            }
        });
        Ok(signals)
    }

    /// From now on Ctrl-C returns to the prompt.
    pub fn enter_chat(&self) {
        *self.action() = Some(self.shutdown.child_token());
    }

    /// A token for the next thing that Ctrl-C should stop.
    pub fn next_action(&self) -> CancellationToken {
        let token = self.shutdown.child_token();
        if let Some(action) = self.action().as_mut() {
            *action = token.clone();
        }
        token
    }

    #[cfg(unix)]
    fn shut_down_on(&self, kind: SignalKind) -> io::Result<()> {
        let mut deliveries = signal(kind)?;
        let shutdown = self.shutdown.clone();
        tokio::spawn(async move {
            if deliveries.recv().await.is_some() {
                shutdown.cancel();
            }
        });
        Ok(())
    }

    fn interrupt(&self) {
        match self.action().as_ref() {
            Some(action) => action.cancel(),
            None => self.shutdown.cancel(),
        }
    }

    fn action(&self) -> MutexGuard<'_, Option<CancellationToken>> {
        self.action.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
