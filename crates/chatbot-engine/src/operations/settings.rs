//! A chat's agent, model, sampling and recall. A change holds from the next turn on.

use crate::{
    chat::Chat,
    config::{Agent, Recall},
    error::Result,
    event::Event,
    frontend::Frontend,
};
use chatbot_models::{Model, Sampling};
use std::sync::Arc;

impl Chat {
    /// Who is talking, if it is an agent of `config.json`.
    pub fn agent(&self) -> Option<&Agent> {
        self.agent.as_ref()
    }

    /// Hands the session to the agent of that name, or to none. The sampling and the recall become
    /// that agent's, and so does the model if it names one and the project does not.
    pub async fn set_agent(&mut self, name: Option<&str>) -> Result<()> {
        let agent = match name {
            Some(name) => Some(self.engine().config().agent(name)?.clone()),
            None => None,
        };
        let model = self.model_after_change_to(agent.as_ref())?;
        self.take_on_agent(agent).await?;
        self.model = model;
        Ok(())
    }

    fn model_after_change_to(&self, agent: Option<&Agent>) -> Result<Arc<Model>> {
        if self.project().model.is_some() {
            return Ok(self.model.clone());
        }
        if let Some(label) = agent.and_then(|agent| agent.model.as_deref()) {
            return self.engine().model(label);
        }
        // An agent's own model leaves with it.
        if self.agent.as_ref().is_some_and(|agent| agent.model.is_some()) {
            return self.setup.choose_model(None, self.project(), None);
        }
        Ok(self.model.clone())
    }

    /// The model that writes its replies.
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// Changes the model, to one from [`Engine::model`](crate::Engine::model) or one of your own.
    pub fn set_model(&mut self, model: Arc<Model>) {
        self.model = model;
    }

    /// Downloads and loads a model that runs on this machine, so that the first turn need not.
    pub async fn load_model(&mut self, frontend: &dyn Frontend) -> Result<()> {
        // So that the user knows before they write.
        if let Some(notice) = self.model_notice.take() {
            frontend.show(Event::warning(notice));
        }
        let mut on_event = |event| {
            if let Some(event) = Event::from_model(event) {
                frontend.show(event);
            }
        };
        Ok(self.model.load(&mut on_event).await?)
    }

    /// How its replies are drawn.
    pub fn sampling(&self) -> &Sampling {
        &self.sampling
    }

    /// Changes how its replies are drawn.
    pub fn set_sampling(&mut self, sampling: Sampling) {
        self.sampling = sampling;
    }

    /// What the model may remember.
    pub fn recall(&self) -> Recall {
        self.recall
    }

    /// Changes what the model may remember.
    pub fn set_recall(&mut self, recall: Recall) {
        self.recall = recall;
    }
}
