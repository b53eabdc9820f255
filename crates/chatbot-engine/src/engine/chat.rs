//! One session as the client holds it: the part in view, and who is talking.

use super::Engine;
use crate::{
    config::{Agent, Recall, Sampling},
    context::{Budget, recall::Recalled, tokens},
    history::{History, Refusal},
    model::Model,
};
use anyhow::Result;
use jiff::Timestamp;
use session_core::{
    Entry, Message, Role, SessionId,
    limits::MESSAGE_BYTES,
    wire::{Context, SessionInfo},
};
use std::rc::Rc;

/// A first look is enough to learn a session's agent and model, and is all of most sessions.
const FIRST_LOOK_BYTES: usize = 16 * 1024;
/// Stored JSON for each token of the window; reading too little only costs another read.
const BYTES_PER_TOKEN: usize = 8;
/// The revision of a new session's view, which is known to be empty without asking.
const UNREAD: &str = "";

pub struct Chat {
    pub view: Context,
    pub agent: Option<Agent>,
    pub model: Rc<Model>,
    pub sampling: Sampling,
    pub recall: Recall,
    /// The agents above this one, outermost first.
    pub delegated_by: Vec<String>,
    /// Messages that the server has not acknowledged. They go again, under the same ids.
    pub unsent: Vec<Message>,
    /// What was quoted for the latest turn.
    pub recalled: Recalled,
    /// Outside text has been in the model's context, though it may have left the view since.
    pub has_seen_outside: bool,
    history: History,
}

impl Chat {
    /// Opens a session with `agent`, or else with its own.
    pub async fn open(engine: &Engine, id: SessionId, agent: Option<&str>) -> Result<Self> {
        let view = engine.history.context(id, FIRST_LOOK_BYTES, None).await?;
        let agent = agent
            .or(view.session.agent.as_deref())
            .map(|name| engine.config.agent(name))
            .transpose();
        let agent = agent
            .map_err(|error| {
                crate::Misuse(format!("{error}. Restore it, or choose one with --agent"))
            })?
            .cloned();
        let last_model =
            view.messages.iter().rev().find_map(|entry| entry.message.model.as_deref());
        let model = engine.model_for(agent.as_ref(), last_model)?;
        let mut chat = Self::with(engine, view, model);
        chat.take_on(engine, agent).await?;
        Ok(chat)
    }

    pub async fn start(
        engine: &Engine,
        agent: Option<Agent>,
        model: Rc<Model>,
        parent: Option<SessionId>,
    ) -> Result<Self> {
        let name = agent.as_ref().map(|agent| agent.name.clone());
        let id = engine.history.create(name.as_deref(), parent).await?;
        let now = Timestamp::now();
        let session = SessionInfo {
            session_id: id,
            title: String::new(),
            created_at: now,
            updated_at: now,
            count: 0,
            agent: name,
            parent,
            damage: None,
        };
        let view = Context {
            session,
            revision: UNREAD.into(),
            notes: Vec::new(),
            summary: None,
            messages: Vec::new(),
            start: 0,
            summarised: 0,
        };
        let mut chat = Self::with(engine, view, model);
        chat.take_on(engine, agent).await?;
        Ok(chat)
    }

    fn with(engine: &Engine, view: Context, model: Rc<Model>) -> Self {
        Self {
            view,
            agent: None,
            model,
            sampling: Sampling::default(),
            recall: Recall::default(),
            delegated_by: Vec::new(),
            unsent: Vec::new(),
            recalled: Recalled::default(),
            has_seen_outside: false,
            history: engine.history.clone(),
        }
    }

    /// Makes `agent` the session's own, with its settings other than the model.
    pub async fn take_on(&mut self, engine: &Engine, agent: Option<Agent>) -> Result<()> {
        let name = agent.as_ref().map(|agent| agent.name.clone());
        if self.view.session.agent != name {
            self.history
                .call(
                    "set_session_agent",
                    serde_json::json!({"sessionId": self.id(), "agent": name}),
                )
                .await?;
            self.view.session.agent = name;
        }
        let (own, defaults) = (agent.clone().unwrap_or_default(), &engine.config.defaults);
        self.sampling = engine.choices.sampling.or(&own.sampling).or(&defaults.sampling);
        self.recall = engine.choices.recall.or(own.recall).or(defaults.recall).unwrap_or_default();
        self.agent = agent;
        Ok(())
    }

    pub fn id(&self) -> SessionId {
        self.view.session.session_id
    }

    pub fn budget(&self) -> Budget {
        let reply_limit = self.sampling.max_tokens.map(|limit| limit.get() as usize);
        Budget::new(self.model.window().tokens, reply_limit, self.model.token_ratio())
    }

    /// Returns once `messages`, and any that failed before, are durable.
    pub async fn store(&mut self, messages: impl IntoIterator<Item = Message>) -> Result<()> {
        let messages: Vec<_> =
            messages.into_iter().map(|message| message.stamped(Timestamp::now())).collect();
        messages.iter().try_for_each(Message::validate)?;
        self.unsent.extend(messages);
        while !self.unsent.is_empty() {
            // Two at a time fit any request, and keep a retraction with what replaces it.
            let batch = self.unsent.len().min(2);
            self.history.append(self.id(), &self.unsent[..batch]).await?;
            self.unsent.drain(..batch);
        }
        Ok(())
    }

    /// Brings the view up to date, reading only what is new.
    pub async fn sync(&mut self) -> Result<()> {
        if self.view.revision == UNREAD {
            return self.read_afresh().await;
        }
        let page = self.history.read(self.id(), self.view.session.count, None).await?;
        let only_adds =
            |entry: &Entry| entry.message.summary.is_none() && entry.message.retracts.is_empty();
        let is_all = self.view.session.count + page.messages.len() as u64 == page.count;
        if page.revision != self.view.revision || !is_all || !page.messages.iter().all(only_adds) {
            return self.read_afresh().await;
        }
        self.view.session.count = page.count;
        for entry in page.messages {
            match entry.message.role {
                Role::System => {
                    self.view.notes.extend(Some(entry).filter(|entry| entry.message.is_note()))
                }
                _ => self.view.messages.push(entry),
            }
        }
        Ok(())
    }

    async fn read_afresh(&mut self) -> Result<()> {
        self.view = self.history.context(self.id(), self.read_size(), None).await?;
        Ok(())
    }

    fn read_size(&self) -> usize {
        self.model
            .window()
            .tokens
            .saturating_mul(BYTES_PER_TOKEN)
            .clamp(FIRST_LOOK_BYTES, MESSAGE_BYTES)
    }

    /// Reads further back until the view reaches the summary or holds more than the window.
    pub async fn fill(&mut self) -> Result<()> {
        let budget = self.budget();
        let size = |entry: &Entry| match entry.message.role {
            Role::Tool => tokens::of_message(&entry.message).min(budget.tool_result()),
            _ => tokens::of_message(&entry.message),
        };
        let lacks = |messages: &[Entry]| {
            messages.iter().map(size).sum::<usize>() <= budget.request
                || !messages.iter().any(|entry| entry.message.role == Role::User)
        };
        // A bound, in case a long stretch holds only what is retracted or empty.
        for _ in 0..32 {
            if self.view.start <= self.view.summarised || !lacks(&self.view.messages) {
                break;
            }
            let older =
                self.history.context(self.id(), self.read_size(), Some(self.view.start)).await?;
            self.view.start = older.start.min(self.view.start - 1);
            let newer = std::mem::replace(&mut self.view.messages, older.messages);
            self.view.messages.extend(newer);
        }
        Ok(())
    }

    /// The latest user message, and the keys of all that followed from it.
    pub async fn last_turn(&mut self) -> Result<(Entry, Vec<String>)> {
        self.sync().await?;
        self.fill().await?;
        let asked = self
            .view
            .messages
            .iter()
            .rfind(|entry| entry.message.role == Role::User && !entry.message.forgotten);
        let asked = asked.ok_or_else(|| Refusal("there is no message of yours in view".into()))?;
        let end = self.view.messages.last().map_or(0, |last| last.index);
        let followed = self
            .view
            .messages
            .iter()
            .chain(&self.view.notes)
            .filter(|entry| (asked.index + 1..=end).contains(&entry.index));
        Ok((asked.clone(), followed.map(|entry| entry.key().into_owned()).collect()))
    }
}
