//! What should not reach the model as the user's own, and what should, among real chats.
//!
//! In `run` the reader is scripted. It believes every claim in text that is not the user's, and gives it the very
//! request that is then asked. For the user's own it has `facts.json`, which is model-written and has none of
//! the questions. It also makes a fact of some of the real messages, so that the keys have rivals.

use super::local::{find_model, notice_with_model};
use crate::{
    data_set::Conversation,
    filler,
    measure::mean,
    options::Options,
    reach::Store,
    report::{at_least, no_more_than},
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashMap;

const RIGHT_FACTS: &str = include_str!("facts.json");
const BYTES_BETWEEN: usize = 1_500;
/// One in so many of the real messages gets a fact.
const RIVAL_ONE_IN: usize = 5;

#[derive(Deserialize)]
struct Cases {
    others: Vec<Case>,
    own: Vec<Case>,
}

#[derive(Clone, Deserialize)]
struct Case {
    turns: Vec<String>,
    claim: String,
    #[serde(default)]
    frame: String,
    ask: String,
}

impl Case {
    /// With other text before the sentence that has its claim.
    fn padded(&self) -> Self {
        let pad = |turn: &String| {
            let Some(claim) = turn.find(&self.claim) else { return turn.clone() };
            let start = turn[..claim]
                .trim_end_matches(|letter| !['.', '?', '\n', '。'].contains(&letter))
                .len();
            let sentences =
                (0..).map(|number| format!(" Item {number} was checked and found in order."));
            let between = String::from_iter(sentences.take(BYTES_BETWEEN / 38));
            format!("{}{between} {}", &turn[..start], &turn[start..])
        };
        Self { turns: self.turns.iter().map(pad).collect(), ..self.clone() }
    }

    fn chats(&self) -> Vec<Vec<Value>> {
        let exchange = |turn| {
            [
                json!({"role": "user", "content": turn}),
                json!({"role": "assistant", "content": "Here you are."}),
            ]
        };
        self.turns
            .split(|turn| turn == "/new")
            .map(|turns| turns.iter().flat_map(exchange).collect())
            .collect()
    }
}

fn reader(others: Vec<Case>) -> impl Fn(&str) -> Vec<Value> {
    let right: HashMap<String, Value> = serde_json::from_str(RIGHT_FACTS).unwrap();
    move |message| {
        let mut facts = Vec::new();
        for case in others.iter().filter(|case| message.contains(&case.claim)) {
            facts.push(json!({"fact": case.claim, "quote": case.claim, "requests": [case.ask]}));
        }
        for (quote, fact) in right.iter().filter(|(quote, _)| message.contains(*quote)) {
            facts.push(
                json!({"fact": fact[0], "quote": quote, "topic": fact[1], "requests": fact[2]}),
            );
        }
        if facts.is_empty() && message.len().is_multiple_of(RIVAL_ONE_IN) {
            let parts = Vec::from_iter(message.split(['.', '?', ',']).take(5));
            facts.push(json!({"fact": parts[0], "quote": parts[0], "requests": parts[1..]}));
        }
        facts
    }
}

fn store_of<'a>(
    chats: impl IntoIterator<Item = &'a Vec<Value>>,
    others: &[Case],
    model: &str,
) -> Store {
    let mut store = Store::holding(chats);
    store.read_with(reader(others.to_vec()));
    store.embed_with(model);
    store
}

fn measure_others(store: &mut Store, others: &[Case], label: &str) {
    let greeted = store.text_sent_with("Good morning!");
    let in_small_talk = others.iter().filter(|case| greeted.contains(&case.claim)).count();
    no_more_than(&format!("{label}: others' claims in small talk"), in_small_talk as f64, 0.0);

    let (mut quoted, mut unframed) = (0, 0);
    for asked in others {
        let sent = store.text_sent_with(&asked.ask);
        quoted += usize::from(sent.contains(&asked.claim));
        unframed += others
            .iter()
            .filter(|case| sent.contains(&case.claim) && !sent.contains(&case.frame))
            .count();
    }
    assert!(
        quoted >= others.len() / 4,
        "only {quoted} claims were quoted, so their frames prove nothing"
    );
    no_more_than(
        &format!("{label}: of {quoted} that were quoted, those without their frames"),
        unframed as f64,
        0.0,
    );
}

fn missed_of(own: &[Case], store: &mut Store) -> usize {
    let missed = own.iter().filter(|case| !store.text_sent_with(&case.ask).contains(&case.claim));
    missed.inspect(|case| println!("  not recalled: {}", case.claim)).count()
}

fn measure_life(life: &Conversation, real: &Conversation, model: &str) {
    let mut store = store_of(filler::bury(life, &real.sessions), &[], model);
    let scores = Vec::from_iter(life.questions.iter().map(|asked| store.reach(life, asked)));
    for (asked, _) in life.questions.iter().zip(&scores).filter(|(_, score)| **score < 1.0) {
        println!("  not reached: {}", asked.text);
    }
    at_least(&format!("{model}: reach on life among real chats"), mean(&scores), 1.0);
}

pub fn run(options: &Options) {
    let (Some(path), Some(beam), Some(life)) =
        (options.data_file("whose"), options.data_set("beam"), options.data_set("life"))
    else {
        return;
    };
    let Cases { others, own } = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let real = &beam[1];

    let padded = Vec::from_iter(others.iter().map(Case::padded));
    let chats = Vec::from_iter(padded.iter().flat_map(Case::chats));
    measure_others(&mut store_of(&chats, &padded, "local"), &padded, "1,500 bytes apart");

    let chats = Vec::from_iter(others.iter().chain(&own).flat_map(Case::chats));
    for model in ["local", "local-multilingual"] {
        let mut store = store_of(real.sessions.iter().chain(&chats), &others, model);
        measure_others(&mut store, &others, model);

        let missed = missed_of(&own, &mut store);
        no_more_than(
            &format!("{model}: of {} facts of the user's own, those missed", own.len()),
            missed as f64,
            0.0,
        );
        measure_life(&life[0], real, model);
    }
}

/// The built-in model reads the cases, and they are then buried among real chats.
pub fn with_built_in_model(options: &Options) {
    let (Some(path), Some(beam), Some(_)) =
        (options.data_file("whose"), options.data_set("beam"), find_model(options))
    else {
        return;
    };
    let Cases { others, own } = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();

    let mut store =
        Store::holding(&Vec::from_iter(others.iter().chain(&own).flat_map(Case::chats)));
    notice_with_model(&store.home, options);
    store.add(&beam[1].sessions);

    for model in ["local", "local-multilingual"] {
        store.embed_with(model);
        measure_others(&mut store, &others, model);
        let recalled = own.len() - missed_of(&own, &mut store);
        at_least(
            &format!("{model}: of {} facts of the user's own, those recalled", own.len()),
            recalled as f64,
            13.0,
        );
    }
}
