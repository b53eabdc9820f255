//! The tools that the engine runs itself.

use crate::config::{Agent, Recall};
use chatbot_models::ToolSpec;
use serde_json::{Value, json};

/// The `name` of a result that we wrote because the call did not run.
pub const NOT_RUN: &str = "not_run";

/// A tool that acts for the user on their own sessions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OwnTool {
    AddNote,
    ListSessions,
    EndSession,
    Search,
}

impl OwnTool {
    pub const ALL: [Self; 4] = [Self::AddNote, Self::ListSessions, Self::EndSession, Self::Search];

    pub fn name(self) -> &'static str {
        match self {
            Self::AddNote => "add_system_note",
            Self::ListSessions => "list_sessions",
            Self::EndSession => "end_session",
            Self::Search => "search_messages",
        }
    }

    /// `None` if the tool is not offered with that scope of recall.
    pub fn spec(self, recall: Recall) -> Option<ToolSpec> {
        let description = match (self, recall) {
            (Self::AddNote, _) => {
                "Save a lasting instruction or fact that the user wants followed from now on."
            }
            (Self::ListSessions, _) => "List the user's recent chat sessions.",
            (Self::EndSession, _) => {
                "End this chat. Only when the user says goodbye or asks to stop."
            }
            (Self::Search, Recall::All) => "Search what was said in all of the user's chats.",
            (Self::Search, Recall::Session) => "Search what was said earlier in this chat.",
            (Self::Search, Recall::Off) => return None,
        };
        let parameters = match self {
            Self::AddNote => one_text_parameter("note", "What to remember"),
            Self::Search => one_text_parameter("query", "Words to look for"),
            Self::ListSessions | Self::EndSession => json!({"type": "object", "properties": {}}),
        };
        Some(ToolSpec::new(self.name(), description, parameters))
    }
}

/// Whether a result of that name was written by us, and so holds outside text only if it says so.
pub fn is_own_result(name: &str) -> bool {
    name == NOT_RUN || OwnTool::ALL.iter().any(|tool| tool.name() == name)
}

pub(super) fn delegate_spec(agent: &Agent) -> ToolSpec {
    let name = &agent.name;
    let purpose = agent.description.as_deref().unwrap_or_default();
    let description = format!("Hand a task to the agent \"{name}\" and get its answer. {purpose}");
    let parameters =
        one_text_parameter("task", "The whole task. The agent sees nothing else of this chat.");
    ToolSpec::new(name, description.trim_end(), parameters)
}

fn one_text_parameter(name: &str, description: &str) -> Value {
    let properties = json!({name: {"type": "string", "description": description}});
    json!({"type": "object", "properties": properties, "required": [name]})
}
