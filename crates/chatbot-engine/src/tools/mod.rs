//! One agent's tools. The same table offers them and dispatches them, so what was not offered
//! cannot be called.

mod schema;

pub use chatbot_models::ToolSpec;

use crate::config::{Agent, Recall};
use serde_json::{Value, json};
use session_core::text;

/// Providers refuse more.
const OFFERED: usize = 128;
const DESCRIPTION_BYTES: usize = 1_024;

#[derive(Clone, Debug)]
pub enum Target {
    AddNote,
    ListSessions,
    EndSession,
    Search,
    Delegate(String),
    Server(mcp_manager::Tool),
}

#[derive(Default)]
pub struct Table {
    rows: Vec<(ToolSpec, Target)>,
    /// How many tools there was no room for.
    pub left_out: usize,
}

/// The names of our own tools, whose results hold no outside text unless they say so.
pub const OWN_TOOLS: [&str; 4] =
    ["add_system_note", "list_sessions", "end_session", "search_messages"];

fn one_text(name: &str, description: &str) -> Value {
    json!({"type": "object", "properties": {name: {"type": "string", "description": description}}, "required": [name]})
}

impl Table {
    /// A delegate has no user, so it gets none of the tools that act for one.
    pub fn new(
        is_delegate: bool,
        recall: Recall,
        delegates: &[&Agent],
        tools: Vec<mcp_manager::Tool>,
    ) -> Self {
        let mut table = Self::default();
        let nothing = || json!({"type": "object", "properties": {}});
        let [note, list, end, search] = OWN_TOOLS;
        if !is_delegate {
            table.add(
                note,
                "Save a lasting instruction or fact that the user wants followed from now on.",
                one_text("note", "What to remember"),
                Target::AddNote,
            );
            table.add(
                list,
                "List the user's recent chat sessions.",
                nothing(),
                Target::ListSessions,
            );
            table.add(
                end,
                "End this chat. Only when the user says goodbye or asks to stop.",
                nothing(),
                Target::EndSession,
            );
            let description = if recall == Recall::All {
                "Search what was said in all of the user's chats."
            } else {
                "Search what was said earlier in this chat."
            };
            if recall != Recall::Off {
                table.add(
                    search,
                    description,
                    one_text("query", "Words to look for"),
                    Target::Search,
                );
            }
        }
        for agent in delegates {
            let description = format!(
                "Hand a task to the agent \"{}\" and get its answer. {}",
                agent.name,
                agent.description.as_deref().unwrap_or_default()
            );
            let parameters =
                one_text("task", "The whole task. The agent sees nothing else of this chat.");
            table.add(
                &agent.name,
                description.trim_end(),
                parameters,
                Target::Delegate(agent.name.clone()),
            );
        }
        // A name that is legal as it stands must not be taken by another that had to be changed.
        let full_name = |tool: &mcp_manager::Tool| format!("{}__{}", tool.server(), tool.name());
        let (legal, others): (Vec<_>, Vec<_>) = tools
            .into_iter()
            .partition(|tool| ToolSpec::legal_name(&full_name(tool)) == full_name(tool));
        for tool in legal.into_iter().chain(others) {
            table.add(
                &full_name(&tool),
                tool.description(),
                schema::acceptable(tool.input_schema().clone()),
                Target::Server(tool.clone()),
            );
        }
        table
    }

    fn add(&mut self, wanted: &str, description: &str, parameters: Value, target: Target) {
        if self.rows.len() == OFFERED {
            self.left_out += 1;
            return;
        }
        let mut name = ToolSpec::legal_name(wanted);
        while self.find(&name).is_some() {
            name = schema::distinct_name(wanted, &format!("{name}{target:?}"));
        }
        self.rows.push((
            ToolSpec::new(&name, text::head(description, DESCRIPTION_BYTES), parameters),
            target,
        ));
    }

    pub fn find(&self, name: &str) -> Option<&Target> {
        self.rows.iter().find(|(offer, _)| offer.name == name).map(|(_, target)| target)
    }

    pub fn offers(&self) -> impl Iterator<Item = &ToolSpec> {
        self.rows.iter().map(|(offer, _)| offer)
    }

    /// Keeps the first tools that `fits` accepts.
    pub fn keep_while(&mut self, mut fits: impl FnMut(&ToolSpec) -> bool) {
        let kept = self.offers().take_while(|offer| fits(offer)).count();
        self.left_out += self.rows.len() - kept;
        self.rows.truncate(kept);
    }
}
