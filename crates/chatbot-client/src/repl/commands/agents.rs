//! `/agent`.

use super::action::Action;
use crate::repl::state::Repl;
use anyhow::Result;

pub async fn agent(repl: &mut Repl, name: &str) -> Result<Action> {
    let is_configured = repl.chat.engine().config().agents.contains_key(name);
    match name {
        "" => list_agents(repl),
        "none" if !is_configured => repl.chat.set_agent(None).await?,
        name => repl.chat.set_agent(Some(name)).await?,
    }
    let current = repl.chat.agent().map_or("none", |agent| &agent.name);
    repl.screen.say(&format!("The agent is {current}, on {}.", repl.chat.model().label()));
    Ok(Action::Nothing)
}

fn list_agents(repl: &Repl) {
    for (name, entry) in &repl.chat.engine().config().agents {
        let description = match entry {
            Ok(agent) => agent.description.as_deref().unwrap_or_default(),
            Err(cause) => cause,
        };
        repl.screen.list_item(name, description);
    }
}
