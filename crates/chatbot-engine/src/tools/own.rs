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
    Read,
    Remember,
}

impl OwnTool {
    pub const ALL: [Self; 6] = [
        Self::AddNote,
        Self::ListSessions,
        Self::EndSession,
        Self::Search,
        Self::Read,
        Self::Remember,
    ];
    /// Those that reach no other chat, unless its recall lets them.
    pub const WITHIN_ONE_CHAT: [Self; 4] =
        [Self::AddNote, Self::EndSession, Self::Search, Self::Read];

    /// A program has its own system prompt, and its own way to list and end chats.
    pub const FOR_PROGRAMS: [Self; 3] = [Self::Search, Self::Read, Self::Remember];

    pub fn name(self) -> &'static str {
        match self {
            Self::AddNote => "add_system_note",
            Self::ListSessions => "list_sessions",
            Self::EndSession => "end_session",
            Self::Search => "search_messages",
            Self::Read => "read_messages",
            Self::Remember => "remember",
        }
    }

    /// `None` if the tool is not offered with that scope of recall.
    pub fn spec(self, recall: Recall, has_files: bool) -> Option<ToolSpec> {
        let description = match (self, recall) {
            (Self::AddNote, Recall::All) => "Save an instruction for the rest of this chat only.",
            (Self::AddNote, _) => {
                "Save a lasting instruction or fact that the user wants followed from now on."
            }
            (Self::ListSessions, _) => "List the user's recent chat sessions.",
            (Self::EndSession, _) => {
                "End this chat. Only when the user says goodbye or asks to stop."
            }
            (Self::Search, Recall::All) if has_files => {
                "Search the project's files, and what was said in its chats."
            }
            (Self::Search, Recall::Session) if has_files => {
                "Search the project's files, and what was said earlier in this chat."
            }
            (Self::Search, Recall::All) => "Search what was said in all of the user's chats.",
            (Self::Search, Recall::Session) => "Search what was said earlier in this chat.",
            (Self::Search | Self::Read, Recall::Off) => return None,
            (Self::Read, _) => {
                "Read stored messages. A quotation marked #N@M is at from N, offset M."
            }
            (Self::Remember, Recall::All) => {
                "Save a lasting fact about the user, or a wish of theirs, for all later chats."
            }
            (Self::Remember, _) => return None,
        };
        let parameters = match self {
            Self::AddNote => one_text_parameter("note", "What to remember"),
            Self::Search => search_parameters(),
            Self::Read => read_parameters(recall == Recall::All || has_files),
            Self::Remember => remember_parameters(),
            Self::ListSessions | Self::EndSession => json!({"type": "object", "properties": {}}),
        };
        Some(ToolSpec::new(self.name(), description, parameters))
    }

    /// For the built-in model, which fills in every parameter that it sees. It would invent dates that hide
    /// what is sought, and ids of memories to replace.
    pub fn simple_spec(self, recall: Recall, has_files: bool) -> Option<ToolSpec> {
        let mut spec = self.spec(recall, has_files)?;
        spec.is_own = true;
        match self {
            Self::Read => return None,
            Self::AddNote => {
                let examples = &[
                    "Note that you should reply in short sentences here.",
                    "Remember that I work nights.",
                ];
                // With all chats, the second asks for a memory.
                spec.examples = if recall == Recall::All { &examples[..1] } else { examples };
                spec.parameters =
                    one_text_parameter("note", "The instruction, copied from the user's own words");
            }
            Self::ListSessions => spec.examples = &["Show my earlier chats."],
            Self::EndSession => spec.examples = &["We're done, see you."],
            Self::Search => {
                spec.examples = &["Look up what I told you about the boiler."];
                spec.parameters = one_text_parameter("query", "Words to look for");
            }
            Self::Remember => {
                spec.examples = &["Keep in mind for the future that I work nights."];
                spec.parameters =
                    one_text_parameter("text", "The fact, copied from the user's own words");
            }
        }
        Some(spec)
    }
}

fn search_parameters() -> Value {
    let date = json!({"type": "string", "description": "YYYY-MM-DD"});
    let query = json!({"type": "string", "description": "Words to look for"});
    let offset = json!({"type": "integer"});
    json!({"type": "object", "properties": {"query": query, "since": date, "until": date, "offset": offset}})
}

fn read_parameters(reaches_others: bool) -> Value {
    let mut properties = json!({"from": {"type": "integer"}, "offset": {"type": "integer"}});
    if reaches_others {
        properties["sessionId"] = json!({"type": "string", "description": "Default: this chat"});
    }
    json!({"type": "object", "properties": properties})
}

fn remember_parameters() -> Value {
    let mut parameters = one_text_parameter("text", "One short sentence that makes sense alone");
    let replaces = "The id of a memory that this one makes outdated";
    parameters["properties"]["replaces"] = json!({"type": "string", "description": replaces});
    parameters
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
