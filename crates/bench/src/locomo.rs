//! Reading conversations with questions: LoCoMo as its authors published it, or any in our format.

use serde_json::{Value, json};
use std::path::Path;

/// The category of the questions that have no answer.
const UNANSWERABLE: u64 = 5;

pub struct Conversation {
    pub sessions: Vec<Vec<Value>>,
    pub questions: Vec<Question>,
}

#[derive(Debug, PartialEq)]
pub struct Question {
    pub text: String,
    /// The ids of the messages that answer it. There is at least one.
    pub evidence: Vec<String>,
}

pub fn read(path: &Path) -> Vec<Conversation> {
    let entries: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    entries.iter().map(read_conversation).collect()
}

fn read_conversation(entry: &Value) -> Conversation {
    let sessions = match entry.get("conversation") {
        Some(published) => published_sessions(published),
        None => serde_json::from_value(entry["sessions"].clone()).unwrap(),
    };

    let mut questions = Vec::new();
    for asked in entry.get("qa").unwrap_or(&entry["questions"]).as_array().unwrap() {
        let evidence = existing_evidence(asked, &sessions);
        if asked["category"] != UNANSWERABLE && !evidence.is_empty() {
            let text = asked["question"].as_str().unwrap().to_owned();
            questions.push(Question { text, evidence });
        }
    }
    Conversation { sessions, questions }
}

/// Some of the published entries hold several ids, and some name no message.
fn existing_evidence(asked: &Value, sessions: &[Vec<Value>]) -> Vec<String> {
    let Some(entries) = asked["evidence"].as_array() else { return Vec::new() };
    let mut evidence = Vec::new();
    for entry in entries.iter().filter_map(Value::as_str) {
        for id in entry.split([';', ',', ' ']) {
            if sessions.iter().flatten().any(|message| message["id"] == id) {
                evidence.push(id.to_owned());
            }
        }
    }
    evidence
}

fn published_sessions(conversation: &Value) -> Vec<Vec<Value>> {
    (1..).map_while(|number| published_session(conversation, number)).collect()
}

fn published_session(conversation: &Value, number: usize) -> Option<Vec<Value>> {
    let date = conversation[format!("session_{number}_date_time")].as_str()?;
    let date = jiff::civil::DateTime::strptime("%I:%M %p on %d %B, %Y", date).unwrap();

    let mut messages = Vec::new();
    for said in conversation[format!("session_{number}")].as_array()? {
        let role = if said["speaker"] == conversation["speaker_a"] { "user" } else { "assistant" };
        let mut content = said["text"].as_str().unwrap().to_owned();
        if let Some(caption) = said["blip_caption"].as_str() {
            content += &format!(" [shares {caption}]");
        }
        messages.push(json!({
            "role": role,
            "name": said["speaker"],
            "id": said["dia_id"],
            "createdAt": format!("{date}Z"),
            "content": content,
        }));
    }
    Some(messages)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(category: u64, evidence: &str) -> Value {
        json!({"question": "q", "category": category, "evidence": [evidence]})
    }

    #[test]
    fn the_published_layout_is_read() {
        let said = json!({"speaker": "A", "dia_id": "D1:1", "text": "Hi", "blip_caption": "a cat"});
        let conversation = read_conversation(&json!({
            "conversation": {
                "speaker_a": "A",
                "session_1_date_time": "1:05 pm on 8 May, 2023",
                "session_1": [said],
            },
            "qa": [asked(1, "D1:1; D9:9"), asked(5, "D1:1"), asked(2, "D9:9")],
        }));

        let message = &conversation.sessions[0][0];
        assert_eq!(message["createdAt"], "2023-05-08T13:05:00Z");
        assert_eq!(message["content"], "Hi [shares a cat]");
        let question = Question { text: "q".into(), evidence: vec!["D1:1".into()] };
        assert_eq!(conversation.questions, [question]);
    }
}
