//! Fifty conversations at once, which have all in common that two customers of one desk may have.

use super::served::{SESSION, Served};
use crate::fixture::ClientFixture;
use fastrand::Rng;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use testkit::provider::{Script, event};

const CONVERSATIONS: usize = 50;
const SEEDS: [u64; 2] = [1, 2];
const COMMON: [&str; 4] = ["Hi", "Thanks", "Where is my order?", "Hello, I need some help"];
const CANNED: &str = "You are welcome! Is there anything else that I can help you with today?";

/// Each conversation's own words begin with its mark, such as `<7>`.
fn marks_in(value: &Value) -> BTreeSet<usize> {
    let text = value.to_string();
    text.split('<').filter_map(|part| part.split_once('>')?.0.parse().ok()).collect()
}

/// All calls have one id. An answer repeats the result or the question, unless that is a common one.
fn desk(body: &Value) -> Script {
    let last = body["messages"].as_array().unwrap().last().unwrap();
    let text = last["content"].as_str().unwrap();
    if text.contains("order?") {
        let function = json!({"name": "find_order", "arguments": "{}"});
        let call = json!({"index": 0, "id": "call_1", "type": "function", "function": function});
        return Script::finished(vec![event(json!({"tool_calls": [call]}))]);
    }
    if COMMON.contains(&text) { Script::text(CANNED) } else { Script::text(&format!("Re {text}")) }
}

struct Caller<'a> {
    served: &'a Served,
    number: usize,
    random: Rng,
    system: String,
    uses_header: bool,
    /// It sends no more than this many earlier turns.
    turns_kept: usize,
    session: Option<String>,
    turns: Vec<Vec<Value>>,
}

impl<'a> Caller<'a> {
    fn new(served: &'a Served, seed: u64, number: usize) -> Self {
        let mut random = Rng::with_seed(seed * 1_000 + number as u64);
        let system =
            if random.bool() { "A desk".into() } else { format!("The desk of <{number}>") };
        let uses_header = random.usize(..3) == 0;
        let turns_kept = if random.usize(..4) == 0 { 1 } else { usize::MAX };
        Self {
            served,
            number,
            random,
            system,
            uses_header,
            turns_kept,
            session: None,
            turns: vec![],
        }
    }

    fn converse(mut self) -> Vec<Value> {
        for turn in 0..5 {
            let question = if turn == 0 || self.random.bool() {
                self.random.choice(COMMON).unwrap().to_owned()
            } else {
                format!(
                    "<{}> says {turn}{}",
                    self.number,
                    ", and so on".repeat(self.random.usize(..12))
                )
            };
            self.turns.push(Vec::new());
            if self.send(json!({"role": "user", "content": question}))["tool_calls"].is_array() {
                let result = format!("<{}> has parcel {turn}", self.number);
                self.send(json!({"role": "tool", "tool_call_id": "call_1", "content": result}));
            }
        }
        self.turns.concat()
    }

    fn send(&mut self, message: Value) -> Value {
        self.turns.last_mut().unwrap().push(message);
        let first = (self.turns.len() - 1).saturating_sub(self.turns_kept);
        let mut messages = self.turns[first..].concat();
        messages.insert(0, json!({"role": "system", "content": self.system}));
        let tool = json!({"type": "function", "function": {"name": "find_order"}});
        // The seed goes to the provider, and tells whose request it is.
        let request = json!({"messages": messages, "tools": [tool], "seed": self.number});

        let response = match &self.session {
            Some(id) if self.uses_header => self.served.complete_in(id, &request),
            _ => self.served.complete(&request),
        };
        assert_eq!(response.status(), 200, "{}", response.text());
        self.session = Some(response.header(SESSION).to_owned());
        let reply = response.json()["choices"][0]["message"].clone();
        self.turns.last_mut().unwrap().push(reply.clone());
        reply
    }
}

#[test]
fn no_request_holds_a_word_of_another_and_every_message_is_stored() {
    for seed in SEEDS {
        let client = ClientFixture::answering(desk);
        let served = Served::new(&client, &[]);
        let conversations: Vec<Vec<Value>> = std::thread::scope(|scope| {
            let callers = (0..CONVERSATIONS).map(|number| Caller::new(&served, seed, number));
            let running = Vec::from_iter(callers.map(|caller| scope.spawn(|| caller.converse())));
            running.into_iter().map(|caller| caller.join().unwrap()).collect()
        });

        let requests = client.provider.bodies();
        assert!(requests.len() > CONVERSATIONS * 5);
        for request in requests {
            let own = BTreeSet::from([request["seed"].as_u64().unwrap() as usize]);
            assert!(marks_in(&request).is_subset(&own), "seed {seed}: {request}");
        }

        let chats =
            Vec::from_iter(client.home.session_ids().iter().map(|id| client.home.stored(id)));
        for chat in &chats {
            assert!(marks_in(&json!(chat)).len() <= 1, "seed {seed}: {chat:?}");
        }
        // Each message is stored after the one that it followed.
        let said = |message: &Value| {
            (message["role"].to_string(), message["content"].as_str().unwrap_or("").to_owned())
        };
        let pairs = chats.iter().flat_map(|chat| chat.windows(2));
        let stored = BTreeSet::from_iter(pairs.map(|pair| (said(&pair[0]), said(&pair[1]))));
        for pair in conversations.iter().flat_map(|conversation| conversation.windows(2)) {
            assert!(stored.contains(&(said(&pair[0]), said(&pair[1]))), "seed {seed}: {pair:?}");
        }
    }
}
