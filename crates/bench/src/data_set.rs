//! Reading conversations with questions, in the form that `docs/performance.md` gives.

use serde::Deserialize;
use serde_json::Value;
use std::path::Path;

#[derive(Deserialize)]
pub struct Conversation {
    pub sessions: Vec<Vec<Value>>,
    pub questions: Vec<Question>,
}

#[derive(Deserialize)]
pub struct Question {
    #[serde(rename = "question")]
    pub text: String,
    /// The ids of the messages that answer it.
    pub evidence: Vec<String>,
}

pub fn read(path: &Path) -> Vec<Conversation> {
    let all: Vec<Conversation> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    for question in all.iter().flat_map(|conversation| &conversation.questions) {
        assert!(!question.evidence.is_empty(), "{:?} has no evidence", question.text);
    }
    all
}
