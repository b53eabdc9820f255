//! Reach: the share of a question's evidence that the real client gives the model.

use crate::{
    data_set::{Conversation, Question},
    programs,
    provider::Provider,
};
use serde_json::{Value, json};
use std::collections::HashSet;
use testkit::{Home, Mcp, Rpc, Run};

/// A request with more text than this scores 0.
const MOST_BYTES: usize = 9_000;
/// A message of up to this many characters must be there whole.
const WHOLE_CHARS: usize = 1_200;
/// Of a longer one, a run of this many letters and digits counts.
const RUN_CHARS: usize = 200;

/// One user's store, and a client to ask about it.
pub struct Store {
    pub home: Home,
    server: Rpc,
    provider: Provider,
}

impl Store {
    pub fn holding<'b>(sessions: impl IntoIterator<Item = &'b Vec<Value>>) -> Self {
        let home = Home::default();
        let server = programs::start_server(&home, &[]);
        let mut store = Self { home, server, provider: Provider::replying("ok") };
        store.add(sessions);
        store
    }

    pub fn add<'b>(&mut self, sessions: impl IntoIterator<Item = &'b Vec<Value>>) {
        for session in sessions {
            self.server.session(session.clone());
        }
    }

    /// Turns search by meaning on, and returns when all is embedded.
    pub fn embed_with(&mut self, model: &str) {
        // It would embed the same messages in its background.
        self.server = programs::start_server(&self.home, &[]);
        Run::of(&mut programs::server_command(&self.home, &["index", "--embeddings", model]), "")
            .ok();
    }

    /// Ends its server, which would go on with work of its own.
    pub fn into_home(self) -> Home {
        self.home
    }

    /// Has a scripted model read all chats. `notice` gives the facts in a message.
    pub fn read_with(&self, notice: impl Fn(&str) -> Vec<Value> + Send + Sync + 'static) {
        let provider = Provider::reading_with("ok", notice);
        let arguments = ["memory", "learn", "--yes", "--no-review"];
        Run::of(
            programs::client_command(&self.home, &provider, &arguments)
                .envs(testkit::hub_variables()),
            "",
        )
        .ok();
    }

    /// How many bytes a message is sent with, apart from itself and the fixed system text.
    pub fn bytes_recalled_for(&mut self, message: &str) -> usize {
        let sent = self.text_sent_with(message);
        sent.find("[Quotations recalled").map_or(0, |start| sent.len() - start - message.len())
    }

    /// The text of all of the request's messages, when `question` is asked in a new session.
    pub fn text_sent_with(&mut self, question: &str) -> String {
        let arguments = ["--recall", "all", "--json", "--quiet", "--", question];
        let mut client = programs::client_command(&self.home, &self.provider, &arguments);
        let run = Run::of(
            client.env("TZ", "UTC").env("CHATBOT_LEARN", "off").envs(testkit::hub_variables()),
            "",
        )
        .ok();
        assert_eq!(run.err, "", "recall must work without a warning");
        self.server.call("delete_session", json!({"sessionId": run.json()["sessionId"]}));

        let request = self.provider.take_request();
        let messages = request["messages"].as_array().unwrap();
        let texts: Vec<_> =
            messages.iter().map(|message| message["content"].as_str().unwrap()).collect();
        texts.join("\n")
    }

    pub fn reach(&mut self, conversation: &Conversation, question: &Question) -> f64 {
        let sent = self.text_sent_with(&question.text);
        let sent = sent.strip_suffix(&question.text).expect("the question comes last");
        if sent.len() > MOST_BYTES {
            return 0.0;
        }

        let sent = letters_and_digits(sent);
        let mut found = 0;
        for id in &question.evidence {
            let mut messages = conversation.sessions.iter().flatten();
            let message = messages.find(|message| message["id"] == **id).unwrap();
            found += usize::from(is_given(message["content"].as_str().unwrap(), &sent));
        }
        found as f64 / question.evidence.len() as f64
    }

    /// The share of a question's evidence that is among ten hits of a search for it.
    pub fn recall_at_10(&mut self, question: &Question) -> f64 {
        let hits = self.server.found(json!({"query": question.text, "limit": 10}), "id");
        let found = question.evidence.iter().filter(|id| hits.contains(id)).count();
        found as f64 / question.evidence.len() as f64
    }
}

fn letters_and_digits(text: &str) -> Vec<char> {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

fn is_given(message: &str, sent: &[char]) -> bool {
    let letters = letters_and_digits(message);
    let is_long = message.chars().count() > WHOLE_CHARS;
    let length = if is_long { RUN_CHARS.min(letters.len()) } else { letters.len() }.max(1);

    let runs: HashSet<&[char]> = letters.windows(length).collect();
    let starts: HashSet<&[char]> = runs.iter().map(|run| &run[..length.min(8)]).collect();
    sent.windows(length).any(|run| starts.contains(&run[..length.min(8)]) && runs.contains(run))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_message_must_be_whole_and_of_a_long_one_a_run_counts() {
        let sent = letters_and_digits("> user: \"I keep bees.\"");
        assert!(is_given("I keep, bees", &sent));
        assert!(!is_given("I keep bees and hens", &sent));

        let long: String = (1_000..1_400).map(|number| format!("{number} ")).collect();
        assert!(is_given(&long, &letters_and_digits(&long[500..750])));
        assert!(!is_given(&long, &letters_and_digits(&long[500..745])));
    }
}
