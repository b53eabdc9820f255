//! The fields by which the list of chats and the search are narrowed.

use serde::Deserialize;
use session_core::{agents::Program, filing::SessionFilter};

const CHAT_PROGRAMS: [(&str, &str); 6] = [
    ("chatbot", "This chatbot"),
    ("chatgpt", "ChatGPT"),
    ("claude", "Claude"),
    ("open-webui", "Open WebUI"),
    ("aichat", "aichat"),
    ("llm", "llm"),
];

/// An empty field narrows nothing.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    pub tag: String,
    pub source: String,
    pub project: String,
}

impl Filter {
    pub fn for_sessions(&self) -> SessionFilter {
        let given = |field: &str| Some(field.trim().to_owned()).filter(|field| !field.is_empty());
        SessionFilter {
            tag: given(&self.tag),
            source: given(&self.source),
            project: given(&self.project),
        }
    }

    pub fn is_set(&self) -> bool {
        self.for_sessions() != SessionFilter::default()
    }

    /// Each source that can be chosen, with its name for people.
    pub fn sources(&self) -> Vec<(&'static str, &'static str)> {
        let agents = Program::ALL.iter().map(|program| (program.source(), program.title()));
        agents.chain(CHAT_PROGRAMS).collect()
    }
}
