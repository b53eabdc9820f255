//! `testkit::mcp::Fake` on stdio. Each argument turns on one misbehaviour.

use std::{io::Write, sync::Arc, thread, time::Duration};

fn main() {
    let fake = Arc::new(testkit::mcp::Fake::new(std::env::args().skip(1).collect()));
    if fake.has("noisy") {
        println!("Fake server 1.0 is ready");
        (0..20_000).for_each(|line| eprintln!("log line {line}"));
    }
    if fake.has("exit") || fake.has("silent") {
        eprintln!("cannot load the model with {}", std::env::var("SECRET").unwrap_or_default());
    }
    if fake.has("exit") {
        std::process::exit(7);
    }
    thread::sleep(Duration::from_millis(
        fake.value("delay").map_or(0, |millis| millis.parse().unwrap()),
    ));
    let send = |message| drop(std::io::stdout().write_all(format!("{message}\n").as_bytes()));
    for line in std::io::stdin().lines().map_while(Result::ok).filter(|_| !fake.has("silent")) {
        let (fake, message) =
            (fake.clone(), serde_json::from_str::<serde_json::Value>(&line).unwrap());
        match message["params"]["name"].as_str() {
            Some("sleep" | "ask") => drop(thread::spawn(move || fake.handle(&message, &send))),
            _ => fake.handle(&message, &send),
        }
    }
    while fake.has("stubborn") {
        thread::park();
    }
}
