//! What the engine tells, and asks, whoever shows it.

use crate::model::ModelEvent;
use futures::future::BoxFuture;
use session_core::Usage;

pub enum Event<'a> {
    /// Nothing will show for a while, because of this.
    Waiting(&'a str),
    /// A long step, such as a download, and its percentage.
    Step(&'a str, Option<u64>),
    Text(&'a str),
    Reasoning(&'a str),
    /// The model has stopped writing, for now.
    ReplyEnded,
    Notice(&'a str),
    Warning(&'a str),
    /// `id` is unique among the calls that are running.
    CallStarted {
        id: &'a str,
        tool: &'a str,
    },
    CallProgress {
        id: &'a str,
        progress: &'a mcp_manager::Progress,
    },
    CallEnded {
        id: &'a str,
        tool: &'a str,
        failed: bool,
        result: &'a str,
    },
    /// The last event of every turn, after all that could be stored is.
    Finished(&'a Outcome),
}

/// Shows what a front end sees of a model's event.
pub fn show_model_event(frontend: &dyn Frontend, event: &ModelEvent) {
    match event {
        ModelEvent::Text(text) => frontend.show(Event::Text(text)),
        ModelEvent::Reasoning(text) => frontend.show(Event::Reasoning(text)),
        ModelEvent::Progress { doing, percent, .. } => frontend.show(Event::Step(doing, *percent)),
        ModelEvent::Warning(text) => frontend.show(Event::Warning(text)),
        _ => {}
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Decision {
    Yes,
    No,
    Always,
    /// Ctrl-C: stop the whole turn.
    Stop,
    /// There is no terminal to ask on.
    Nobody,
}

pub trait Frontend: Send + Sync {
    fn show(&self, event: Event);
    /// Shows `question` and waits for the answer. `Always` is offered only if `may_repeat`.
    fn approve(&self, question: String, may_repeat: bool) -> BoxFuture<'_, Decision>;
}

#[derive(Default)]
pub struct Outcome {
    /// The text of all of the turn's replies.
    pub reply: String,
    pub usage: Option<Usage>,
    pub ending: Ending,
}

#[derive(Default)]
pub enum Ending {
    #[default]
    Answered,
    /// The model called `end_session`.
    SessionEnded,
    Interrupted,
    Failed(anyhow::Error),
}
