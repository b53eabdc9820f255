//! Whether a request can have reached the server. Only one that cannot have is ever sent again.

use rmcp::model::{ClientJsonRpcMessage, GetExtensions, JsonRpcMessage};
use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU8, Ordering::SeqCst},
    },
};

const WAITING: u8 = 0;
const SENT: u8 = 1;
const WITHDRAWN: u8 = 2;
const SENT_IN_DOUBTFUL_SESSION: u8 = 3;

/// Travels with a request, so that its caller and its transport agree on what became of it.
#[derive(Clone, Default)]
pub(crate) struct Delivery(Arc<AtomicU8>);

impl Delivery {
    /// A message that carries none gets one that nobody watches.
    pub fn of(message: &ClientJsonRpcMessage) -> Self {
        let JsonRpcMessage::Request(request) = message else { return Self::default() };
        request.request.extensions().get::<Self>().cloned().unwrap_or_default()
    }

    /// Called by a transport before it writes. An error means that the caller has given up.
    pub fn begin(&self) -> io::Result<()> {
        match self.0.compare_exchange(WAITING, SENT, SeqCst, SeqCst) {
            Ok(_) => Ok(()),
            Err(_) => Err(io::ErrorKind::Interrupted.into()),
        }
    }

    /// Called by a transport that knows that the server did not take the request.
    pub fn mark_not_taken(&self) {
        self.0.store(WITHDRAWN, SeqCst);
    }

    /// Called by a transport whose server may have failed the request because it lost the session.
    pub fn doubt_session(&self) {
        self.0.store(SENT_IN_DOUBTFUL_SESSION, SeqCst);
    }

    pub fn is_session_in_doubt(&self) -> bool {
        self.0.load(SeqCst) == SENT_IN_DOUBTFUL_SESSION
    }

    /// Whether the request has not run, and now never will.
    pub fn withdraw(&self) -> bool {
        let before = self.0.compare_exchange(WAITING, WITHDRAWN, SeqCst, SeqCst);
        matches!(before, Ok(_) | Err(WITHDRAWN))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_that_was_sent_cannot_be_withdrawn() {
        let delivery = Delivery::default();
        delivery.begin().unwrap();

        assert!(!delivery.withdraw());
    }

    #[test]
    fn a_request_that_was_withdrawn_cannot_be_sent() {
        let delivery = Delivery::default();

        assert!(delivery.withdraw());
        assert!(delivery.begin().is_err());
    }
}
