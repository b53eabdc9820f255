//! How a turn reaches its user, and how the user stops it.

use crate::{event::Event, frontend::Frontend};
use chatbot_models::CancellationToken;
use mcp_manager::Questioner;
use std::sync::Arc;

/// A turn's delegates share these.
pub struct TurnControls {
    pub frontend: Arc<dyn Frontend>,
    pub cancel: CancellationToken,
    /// One for all calls of the turn: by that the manager knows that they have the same user.
    pub questioner: Questioner,
}

impl TurnControls {
    pub fn new(frontend: Arc<dyn Frontend>, cancel: &CancellationToken) -> Self {
        let asked = frontend.clone();
        let questioner: Questioner = Arc::new(move |question| {
            let asked = asked.clone();
            Box::pin(async move { asked.answer(question).await })
        });
        // A child, so that a turn that cancels itself stops nothing else that has the same token.
        Self { frontend, cancel: cancel.child_token(), questioner }
    }

    pub fn show(&self, event: Event) {
        self.frontend.show(event);
    }
}
