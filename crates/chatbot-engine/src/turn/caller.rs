//! What running calls know of their chat, which is busy storing their results.

use super::controls::TurnControls;
use crate::{
    chat::{Chat, ChatSetup, ProjectView},
    config::Recall,
    event::Outcome,
};
use chatbot_models::{BoxFuture, Model};
use session_core::{Role, SessionId, erasure::Given};
use std::sync::Arc;

/// Runs a delegate's turn. It is handed down, so that the calls need not know the loop above them.
pub(super) type RunTurn = for<'a> fn(&'a mut Chat, &'a TurnControls) -> BoxFuture<'a, Outcome>;

pub(super) struct Caller<'a> {
    pub setup: ChatSetup,
    pub session: SessionId,
    /// The agents from the outermost to this one.
    pub lineage: Vec<String>,
    pub is_delegate: bool,
    pub model: Arc<Model>,
    pub recall: Recall,
    pub web: Option<bool>,
    pub project: ProjectView,
    /// The index of the user's message that the turn answers.
    pub question: Option<u64>,
    /// What the model was given, which its calls and their results may repeat.
    pub given: Given,
    /// The most of a result that the model is shown.
    pub result_tokens: usize,
    pub controls: &'a TurnControls,
    pub run_turn: RunTurn,
}

impl<'a> Caller<'a> {
    pub fn of(chat: &Chat, controls: &'a TurnControls, run_turn: RunTurn) -> Self {
        let mut lineage = chat.delegated_by.clone();
        if let Some(agent) = &chat.agent {
            lineage.push(agent.name.clone());
        }
        let messages = &chat.view.context.messages;
        let question = messages.iter().rfind(|entry| entry.message.role == Role::User);
        Self {
            setup: chat.setup.clone(),
            session: chat.id(),
            lineage,
            is_delegate: chat.is_delegate(),
            model: chat.model.clone(),
            recall: chat.recall_in_force(),
            web: chat.web,
            project: chat.project.without_content(),
            question: question.map(|entry| entry.index),
            given: chat.given(),
            result_tokens: chat.budget().tool_result(),
            controls,
            run_turn,
        }
    }
}
