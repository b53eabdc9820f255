//! A turn with recall among 20,000 chats, against one among 2,000.

use crate::{
    corpus,
    measure::{alternate, time, time_program},
    options::Options,
    programs,
    provider::Provider,
    report::at_most,
};
use serde_json::json;
use session_core::SessionId;
use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};
use testkit::Home;

const ROUNDS: usize = 41;
const MOST_RATIO: f64 = 1.5;
pub(super) const STORES: [(&str, &str); 2] =
    [("a folder", "sessions"), ("SQLite", "sqlite:chat.db")];

fn question(number: usize) -> String {
    format!("What is the code of locker {}?", 100 + number)
}

fn answer(number: usize) -> String {
    format!("The code of locker {} is {}.", 100 + number, 7000 + number)
}

/// Each chat has ten messages, and the oldest have the answers.
fn home_with(chats: usize, store: &str) -> Home {
    let home = Home::default();
    home.write(".env", format!("CHATBOT_STORE={store}\n"));
    for number in 0..chats {
        let mut messages = corpus::messages(10, number as u64);
        if number < ROUNDS {
            messages[0]["content"] = json!(answer(number));
        }
        home.write(&format!("old/{}.json", SessionId::random()), json!(messages).to_string());
    }
    time_program(&mut programs::server_command(&home, &["import", "old"]));
    home
}

pub(super) fn few_and_many(options: &Options, store: &str) -> [Home; 2] {
    [2_000, options.size(20_000)].map(|chats| home_with(chats, store))
}

fn assert_recalled(provider: &Provider, number: usize) {
    assert!(provider.take_request().to_string().contains(&answer(number)), "{number}");
}

fn one_shot_turns(home: &Home) -> impl FnMut() -> f64 {
    let provider = Provider::replying("I see.");
    let mut numbers = 0..;
    move || {
        let number = numbers.next().unwrap();
        let turn = time_program(&mut programs::client_command(
            home,
            &provider,
            &["--recall", "all", &question(number)],
        ));
        assert_recalled(&provider, number);
        turn.milliseconds
    }
}

/// Lets `measure` ask for turns of a client that keeps running.
fn with_running_client<T>(home: &Home, measure: impl FnOnce(&mut dyn FnMut() -> f64) -> T) -> T {
    let provider = Provider::replying("I see.");
    let mut command = programs::client_command(home, &provider, &["--recall", "all", "--lines"]);
    let mut client = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = client.stdin.take().unwrap();
    let mut lines = BufReader::new(client.stdout.take().unwrap()).lines();

    let mut numbers = 0..;
    let outcome = measure(&mut || {
        let number = numbers.next().unwrap();
        let turn = time(|| {
            writeln!(input, "{}", question(number)).unwrap();
            lines.find(|line| line.as_ref().unwrap().contains("I see."))
        });
        assert_recalled(&provider, number);
        turn.milliseconds
    });
    drop(input);
    assert!(client.wait().unwrap().success());
    outcome
}

pub(super) fn compare(what: &str, few: &mut dyn FnMut() -> f64, many: &mut dyn FnMut() -> f64) {
    let [few, many] = alternate(ROUNDS, "ms", [("among 2,000 chats", few), ("among 20,000", many)]);
    at_most(&format!("{what}, at 20,000 chats against 2,000"), many / few, MOST_RATIO);
}

pub fn run(options: &Options) {
    for (label, store) in STORES {
        let [few, many] = few_and_many(options, store);
        with_running_client(&few, |few| {
            with_running_client(&many, |many| {
                compare(&format!("{label}: a turn in a running client"), few, many)
            });
        });
        // On a folder it must look at each file.
        if store != "sessions" {
            compare(
                &format!("{label}: a one-shot turn"),
                &mut one_shot_turns(&few),
                &mut one_shot_turns(&many),
            );
        }
    }
}
