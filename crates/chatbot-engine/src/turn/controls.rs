//! How a turn reaches its user, how the user stops it, and what it may spend.

use crate::{chat::Chat, error::Error, event::Event, frontend::Frontend, spending::Spending};
use chatbot_models::{CallBudget, CancellationToken};
use mcp_manager::Questioner;
use std::sync::{Arc, Mutex, PoisonError};

/// A turn's delegates share these.
pub struct TurnControls {
    pub frontend: Arc<dyn Frontend>,
    pub cancel: CancellationToken,
    /// One for all calls of the turn: by that the manager knows that they have the same user.
    pub questioner: Questioner,
    pub account: Arc<Account>,
}

/// What a turn may still spend, and what it has.
pub struct Account {
    pub call_budget: CallBudget,
    spent: Mutex<Spending>,
}

impl Account {
    pub fn for_turn_of(chat: &Chat) -> Self {
        let limits = chat.limits();
        let time = limits.time(chat.engine().model_options().stall_timeout);
        Self { call_budget: CallBudget::new(limits.calls(), time), spent: Mutex::default() }
    }

    pub fn add(&self, spending: Spending) {
        *self.spent.lock().unwrap_or_else(PoisonError::into_inner) += spending;
    }

    pub fn spent(&self) -> Spending {
        *self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl TurnControls {
    pub fn new(chat: &Chat, frontend: Arc<dyn Frontend>, cancel: &CancellationToken) -> Self {
        let account = Arc::new(Account::for_turn_of(chat));
        let questioner = questioner_at(frontend.clone(), account.clone());
        // A child, so that a turn that cancels itself stops nothing else that has the same token.
        Self { frontend, cancel: cancel.child_token(), questioner, account }
    }

    /// For an error that becomes a call's result. The model can do nothing with its advice.
    pub fn pass_on_advice(&self, error: &Error) {
        if error.advice().is_some() {
            self.show(Event::warning(error));
        }
    }

    pub fn show(&self, event: Event) {
        self.frontend.show(event);
    }
}

fn questioner_at(frontend: Arc<dyn Frontend>, account: Arc<Account>) -> Questioner {
    Arc::new(move |question| {
        let frontend = frontend.clone();
        let account = account.clone();
        Box::pin(async move {
            let _waiting_for_user = account.call_budget.pause();
            frontend.answer(question).await
        })
    })
}
