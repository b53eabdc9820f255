//! Runs turns. It never prints: it tells a [`Frontend`] what happens.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod chat;
mod dispatch;
mod event;
mod prepare;
mod turn;

pub use chat::Chat;
pub use dispatch::NOT_RUN;
pub use event::{Decision, Ending, Event, Frontend, Outcome, show_model_event};

use crate::{
    config::{Agent, Config, Recall, Sampling},
    history::History,
    model::{DEFAULT_MODEL, Model, ModelOptions},
    tools::Table,
};
use anyhow::Result;
use chatbot_providers::Providers;
use mcp_manager::SessionManager;
use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    rc::Rc,
    sync::Arc,
};

/// What the command line chose. It beats agents and `config.json`.
pub struct Choices {
    pub model: Option<String>,
    pub recall: Option<Recall>,
    pub sampling: Sampling,
    pub model_options: ModelOptions,
    pub approves_all: bool,
}

/// What all chats of one run share.
pub struct Engine {
    pub history: History,
    pub servers: SessionManager,
    pub config: Config,
    pub providers: Providers,
    pub choices: Choices,
    pub frontend: Arc<dyn Frontend>,
    pub memory: Memory,
}

/// What is remembered for the length of the run.
#[derive(Default)]
pub struct Memory {
    models: RefCell<HashMap<String, Rc<Model>>>,
    always_approved: RefCell<HashSet<String>>,
    warned_of: RefCell<HashSet<String>>,
}

impl Engine {
    pub fn model(&self, label: &str) -> Result<Rc<Model>> {
        if let Some(model) = self.memory.models.borrow().get(label) {
            return Ok(model.clone());
        }
        let mut options = self.choices.model_options.clone();
        options.fallback_context_tokens = self.config.defaults.context_tokens;
        options.state_file = Some(self.providers.settings.home().join("state").join("models.json"));
        let model = match Model::open(label, &self.providers, &self.config.providers, &options) {
            Ok(model) => Rc::new(model),
            Err(chatbot_models::Error::Provider(error)) => return Err(error.into()),
            Err(error @ chatbot_models::Error::NoBuiltInModel) => {
                return Err(crate::Misuse(error.to_string()).into());
            }
            Err(error) => return Err(error.into()),
        };
        self.memory.models.borrow_mut().insert(label.to_owned(), model.clone());
        Ok(model)
    }

    /// The model for a chat, given the one that wrote its last reply.
    pub fn model_for(&self, agent: Option<&Agent>, last_used: Option<&str>) -> Result<Rc<Model>> {
        let chosen = self
            .choices
            .model
            .clone()
            .or_else(|| agent?.model.clone())
            .or_else(|| self.providers.settings.get("OPENAI_MODEL"));
        match (chosen, last_used.map(|label| self.model(label))) {
            (Some(label), _) => self.model(&label),
            (None, Some(Ok(model))) if !model.needs_download() => Ok(model),
            (None, _) => self.model(self.config.defaults.model.as_deref().unwrap_or(DEFAULT_MODEL)),
        }
    }

    /// The enabled servers whose tools the chat gets.
    pub fn servers_of(&self, chat: &Chat) -> Vec<String> {
        let mut names = self.servers.server_names();
        names.retain(|name| chat.agent.as_ref().is_none_or(|agent| agent.servers.contains(name)));
        names
    }

    /// The chat's tools as they are now, as many as its window has room for.
    pub fn table(&self, chat: &Chat) -> Table {
        let named = chat.agent.iter().flat_map(|agent| &agent.delegates);
        let delegates: Vec<&Agent> = named
            .filter_map(|name| {
                self.config.agent(name).inspect_err(|error| self.warn_once(error.to_string())).ok()
            })
            .collect();
        let tools = self
            .servers_of(chat)
            .iter()
            .flat_map(|server| self.servers.get_tools(server))
            .collect();
        let mut table = Table::new(!chat.delegated_by.is_empty(), chat.recall, &delegates, tools);
        let mut room = chat.budget().tools();
        table.keep_while(|offer| {
            room.checked_sub(crate::context::tokens::of_tool(offer))
                .map(|left| room = left)
                .is_some()
        });
        table
    }

    fn warn_once(&self, text: String) {
        if self.memory.warned_of.borrow_mut().insert(text.clone()) {
            self.frontend.show(Event::Warning(&text));
        }
    }
}
