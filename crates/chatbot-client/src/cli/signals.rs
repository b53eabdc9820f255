//! Ctrl-C stops what is running. In a chat that is one reply; elsewhere, like SIGTERM and a closed
//! terminal, it is the program, which still stores what it has and ends its children.

use std::sync::{Arc, Mutex, PoisonError};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Default)]
pub struct Signals {
    pub shutdown: CancellationToken,
    /// What Ctrl-C stops, once a chat has begun.
    action: Arc<Mutex<Option<CancellationToken>>>,
}

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        let signals = Self::default();
        #[cfg(unix)]
        let mut interrupts = {
            use tokio::signal::unix::{SignalKind, signal};
            for kind in [SignalKind::terminate(), SignalKind::hangup()] {
                let (mut stream, shutdown) = (signal(kind)?, signals.shutdown.clone());
                tokio::spawn(async move { stream.recv().await.inspect(|()| shutdown.cancel()) });
            }
            signal(SignalKind::interrupt())?
        };
        #[cfg(windows)]
        let mut interrupts = tokio::signal::windows::ctrl_c()?;
        let own = signals.clone();
        tokio::spawn(async move {
            while interrupts.recv().await.is_some() {
                own.action
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .as_ref()
                    .unwrap_or(&own.shutdown)
                    .cancel();
            }
        });
        Ok(signals)
    }

    /// From now on Ctrl-C returns to the prompt.
    pub fn enter_chat(&self) {
        *self.action.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(self.shutdown.child_token());
    }

    /// A token for the next thing that Ctrl-C should stop.
    pub fn next_action(&self) -> CancellationToken {
        let token = self.shutdown.child_token();
        self.action
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter_mut()
            .for_each(|action| *action = token.clone());
        token
    }
}
