//! Whether a chat's model may search the web. The first of these that says so decides: the chat, its
//! project, its agent, and `config.json`.

use super::{options::ChatOptions, state::Chat};
use crate::{engine::Engine, notice::Notice};
use session_core::{Advice, project::Project};

impl Engine {
    /// For a chat with these options and that agent, in these projects. Of two projects, a no wins.
    pub fn searches_web<'a>(
        &self,
        options: &ChatOptions,
        agent: Option<&str>,
        projects: impl IntoIterator<Item = &'a Project>,
    ) -> bool {
        let config = self.config();
        let of_projects = projects.into_iter().filter_map(|project| project.web).min();
        let of_agent = agent.and_then(|name| config.agent(name).ok()?.web);
        let chosen = options.web.or(of_projects).or(of_agent);
        chosen.or(options.usual_web).or(config.defaults.web).unwrap_or(false)
    }
}

impl Chat {
    /// Whether its model is offered the provider's web search, if there is one.
    pub fn searches_web(&self) -> bool {
        let agent = self.agent.as_ref().map(|agent| agent.name.as_str());
        self.web.unwrap_or_else(|| {
            self.engine().searches_web(&self.setup.options, agent, self.project.projects())
        })
    }

    /// Changes that, for its delegates too.
    pub fn set_web(&mut self, is_on: bool) {
        self.web = Some(is_on);
    }

    /// What to tell the user, if search is on and the model has none.
    pub fn lack_of_search(&self) -> Option<Notice> {
        if !self.searches_web() || self.model.can_search_web() {
            return None;
        }
        let text = format!(
            "{} has no web search of its own, so it answers without one",
            self.model.label()
        );
        Some(Notice::new(text, Advice::AddSearchServer))
    }
}
