//! What the model will see and what it has cost, and making room by compaction.

use crate::{
    chat::Chat,
    context::Plan,
    error::Result,
    frontend::Frontend,
    spending::Spending,
    turn::{Account, check_endpoint, compact::compact, prepare, recall, refresh_project},
};
use chatbot_models::{CancellationToken, Prompt, Window};
use session_core::recall::{Reason, Recollection};

/// What the model would be sent now. All counts of tokens but the window are estimates.
#[derive(Debug)]
pub struct ContextReport {
    /// The system message, the tools and the recent messages.
    pub prompt: Prompt,
    /// The index of the first of those messages.
    pub first_index: u64,
    /// The size of the system message, with the notes and the summary.
    pub system_tokens: usize,
    /// The size of the tools' descriptions.
    pub tool_tokens: usize,
    /// The size of the messages that the summary does not cover.
    pub message_tokens: usize,
    /// Past this size, older messages are summarised.
    pub message_room: usize,
    /// The size of the whole prompt, corrected by what this model's provider has counted.
    pub corrected_tokens: usize,
    /// How much the model can take.
    pub window: Window,
    /// What is in view in every turn, and then what was recalled for the latest one.
    pub recalled: Recollection,
}

/// What a session has taken.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UsageReport {
    /// For the latest reply.
    pub last_reply: Spending,
    /// For all of its replies, summaries and delegates.
    pub session: Spending,
}

impl Chat {
    /// What the model would be sent now, and how full its window is.
    pub async fn context(&mut self, frontend: &dyn Frontend) -> Result<ContextReport> {
        prepare::ask_about_model(self, frontend).await;
        refresh_project(self, frontend).await?;
        let mut plan = self.fresh_plan(frontend).await?;
        let mut recalled = recall::standing(self, &plan, frontend).await;
        recall::add_standing(&mut plan, self, &recalled);
        self.add_latest_turn(&mut recalled);

        let system_tokens = plan.system_tokens;
        let tool_tokens = plan.tool_tokens;
        let message_tokens = plan.message_tokens();
        let message_room = plan.room;

        let fitted = plan.into_preview();
        let corrected_tokens = (fitted.tokens as f64 * self.model.token_ratio()).round() as usize;
        Ok(ContextReport {
            prompt: fitted.prompt,
            first_index: fitted.first_index,
            system_tokens,
            tool_tokens,
            message_tokens,
            message_room,
            corrected_tokens,
            window: self.model.window(),
            recalled,
        })
    }

    /// The tokens and the money used so far. It reads the whole session.
    pub async fn usage(&self) -> Result<UsageReport> {
        let (session, last_reply) = self.transcripts().spending_of(self.id()).await?;
        Ok(UsageReport { last_reply, session })
    }

    /// Folds all but the last turn into the summary now. Says whether there was anything to fold.
    pub async fn compact(
        &mut self,
        frontend: &dyn Frontend,
        cancel: &CancellationToken,
    ) -> Result<bool> {
        check_endpoint(self, frontend, cancel).await?;
        let plan = self.fresh_plan(frontend).await?;
        let account = Account::for_turn_of(self);
        compact(self, &plan, 0, &account, frontend, cancel).await
    }

    fn add_latest_turn(&self, recalled: &mut Recollection) {
        for standing in &mut recalled.memories {
            let mut latest = self.recalled.memories.iter();
            standing.reminder = latest.any(|item| item.reminder && item.memory == standing.memory);
        }

        let memories = self.recalled.memories.iter();
        recalled.memories.extend(memories.filter(|item| item.reason != Reason::Standing).cloned());
        recalled.quotations.clone_from(&self.recalled.quotations);
    }

    async fn fresh_plan(&mut self, frontend: &dyn Frontend) -> Result<Plan> {
        self.refresh().await?;
        let (plan, _tools) = prepare::plan(self, frontend).await?;
        Ok(plan)
    }
}
