//! `testkit::mcp::Fake` on stdio. Each argument turns on one misbehaviour.

use serde_json::Value;
use std::{io::Write, sync::Arc, thread, time::Duration};
use testkit::mcp::Fake;

fn main() {
    let fake = Arc::new(Fake::new(std::env::args().skip(1).collect()));
    start_up(&fake);

    for line in std::io::stdin().lines().map_while(Result::ok) {
        if !fake.has("silent") {
            dispatch(&fake, serde_json::from_str(&line).unwrap());
        }
    }

    while fake.has("stubborn") {
        thread::park();
    }
}

fn start_up(fake: &Fake) {
    if fake.has("noisy") {
        println!("Fake server 1.0 is ready");
        for line in 0..20_000 {
            eprintln!("log line {line}");
        }
    }
    if fake.has("exit") || fake.has("silent") {
        eprintln!("cannot load the model with {}", std::env::var("SECRET").unwrap_or_default());
    }
    if fake.has("exit") {
        std::process::exit(7);
    }
    if let Some(milliseconds) = fake.value("delay") {
        thread::sleep(Duration::from_millis(milliseconds.parse().unwrap()));
    }
}

/// A call that waits gets a thread, so that the messages it waits for can still be read.
fn dispatch(fake: &Arc<Fake>, message: Value) {
    let waits = matches!(message["params"]["name"].as_str(), Some("sleep" | "ask"));
    if waits {
        let fake = fake.clone();
        thread::spawn(move || fake.handle(&message, &send));
    } else {
        fake.handle(&message, &send);
    }
}

fn send(message: Value) {
    // The client is free to hang up first.
    let _ = std::io::stdout().write_all(format!("{message}\n").as_bytes());
}
