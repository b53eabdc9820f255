//! Compaction, recall, search and forgetting.

use crate::fixture::{
    ClientFixture, MODEL_STATE_FILE, assert_contains, assert_ends_with, assert_lacks,
    assert_starts_with,
};
use serde_json::{Value, json};
use std::path::PathBuf;
use testkit::{
    Mcp,
    provider::{Script, contents, tool_names},
};

fn is_summary_request(body: &Value) -> bool {
    contents(body, "system")[0].starts_with("You summarise")
}

fn summary_requests(client: &ClientFixture) -> usize {
    client.provider.bodies().into_iter().filter(is_summary_request).count()
}

/// A provider's count: one token for each four bytes of the whole request.
fn tokens(body: &Value) -> usize {
    (body["messages"].to_string().len() + body["tools"].to_string().len()) / 4
}

/// The tokens of the largest request so far.
#[track_caller]
fn largest_request(client: &ClientFixture) -> usize {
    client.provider.bodies().iter().map(tokens).max().expect("a request was made")
}

#[track_caller]
fn assert_every_request_fits(client: &ClientFixture, window: usize) {
    let largest = largest_request(client);
    assert!(largest <= window, "a request had {largest} tokens");
}

fn summarise_or_agree(body: &Value) -> Script {
    if is_summary_request(body) {
        return Script::text("They chatted.");
    }
    Script::text("I see what you mean.")
}

fn remark(number: usize) -> String {
    format!("This is remark number {number}, on the weather and other small matters of the day")
}

fn store_long_session(client: &ClientFixture, length: usize) {
    let roles = ["user", "assistant"];
    let messages = (0..length).map(|n| json!({"role": roles[n % 2], "content": remark(n)}));
    client.server().session(messages);
}

#[test]
fn two_thousand_turns_fit_a_small_window_and_forget_nothing() {
    const FACT: &str = "My locker code at the climbing gym is 4-8-15, reversed on Sundays";
    let client = ClientFixture::answering(summarise_or_agree);
    let mut lines: Vec<_> = (1..2_000).map(remark).collect();
    lines[2] = FACT.into();
    lines.push("What was the code for my locker again?\n".into());

    let arguments = ["--context-tokens", "4000", "-s", "Answer in rhyme"];
    client.run_lines(&arguments, &lines.join("\n")).ok();

    assert_every_request_fits(&client, 4_000);
    let summaries = summary_requests(&client);
    assert!((10..200).contains(&summaries), "there were {summaries} summaries");
    assert_contains(&client.sent_system(), "Answer in rhyme");
    assert_contains(&client.sent_system(), "They chatted.");

    let asked = client.sent("user").pop().unwrap();
    assert_contains(&asked, &format!("user: \"{FACT}\""));
    assert_ends_with(&asked, "again?");

    let session = json!({"sessionId": client.only_session()});
    let transcript = client.server().call("get_transcript", session);
    assert_eq!(transcript.as_array().unwrap().len(), 4_001);
}

#[test]
fn a_long_import_answers_after_a_bounded_number_of_calls() {
    let client = ClientFixture::answering(summarise_or_agree);
    store_long_session(&client, 20_000);

    client.run(&["-c", "--recall", "off", "--context-tokens", "2000", "hello"]).ok();
    assert!(client.provider.count() <= 4);
    assert_contains(&client.sent("user").concat(), &remark(19_998));
}

#[test]
fn an_overflow_compacts_retries_and_is_remembered() {
    const WINDOW: usize = 1_500;
    for wording in ["This model's maximum context length is 1500 tokens", "the prompt is too long"]
    {
        let client = ClientFixture::answering(move |body| {
            if tokens(body) > WINDOW {
                return Script::error(400, wording);
            }
            summarise_or_agree(body)
        });

        store_long_session(&client, 100);
        client.run(&["-c", "hello"]).ok();
        assert!(largest_request(&client) > WINDOW, "there was no overflow");
        assert_contains(&client.sent_system(), "They chatted.");
        assert!(client.home.path(MODEL_STATE_FILE).exists());

        client.provider.take_requests();
        store_long_session(&client, 100);
        client.run(&["-c", "hello"]).ok();
        assert_every_request_fits(&client, WINDOW);
    }
}

#[test]
fn the_window_is_the_one_that_the_provider_reports() {
    let client = ClientFixture::answering(summarise_or_agree);
    client.provider.report_window(1_200);
    store_long_session(&client, 100);

    let run = client.run_lines(&["-c", "-m", "small"], "hello\n/usage\n").ok();
    assert_contains(&run.out, "of 1200 tokens (reported by the provider)");
    assert_every_request_fits(&client, 1_200);
}

#[test]
fn the_turn_goes_through_when_things_do_not_fit_or_summarising_fails() {
    let client = ClientFixture::answering(|body| {
        if is_summary_request(body) { Script::error(500, "no") } else { Script::text("fine") }
    });
    store_long_session(&client, 100);
    let notes: String = (0..60).map(|n| format!("/note {}\n", remark(n))).collect();
    let huge = format!("start {}end", "word ".repeat(9_000));

    let lines = format!("{notes}{huge}\n");
    let run = client.run_lines(&["-c", "--context-tokens", "2000"], &lines).ok();
    assert_contains(&run.err, "could not summarise");
    assert_contains(&run.err, "only the newest are sent");
    assert_contains(&run.err, "stored whole, and sent cut");

    assert!(tokens(&client.provider.last()) <= 2_000);
    assert_contains(&client.sent_system(), &remark(59));
    assert_ends_with(&client.sent("user").pop().unwrap(), "word end");
    assert_eq!(client.stored()[160]["content"], huge);
}

fn search_once_if_offered(body: &Value) -> Script {
    let has_searched = !contents(body, "tool").is_empty();
    if has_searched || !tool_names(body).contains(&"search_messages") {
        return Script::text("ok");
    }
    Script::call("search_messages", json!({"query": "invoice", "sessionId": null}))
}

#[test]
fn recall_and_the_models_search_stay_in_their_scope() {
    let client = ClientFixture::answering(search_once_if_offered);
    client.server().session([json!({
        "role": "user",
        "content": "My invoice number is 77-ALPHA",
        "createdAt": "2026-01-05T10:00:00Z",
    })]);

    client.run(&["--recall", "session", "which invoice?"]).ok();
    assert!(tool_names(&client.provider.last()).contains(&"search_messages"));
    // A search that failed would not show the number either.
    assert_lacks(&client.sent("tool")[0], "Error");
    assert_lacks(&client.provider.last().to_string(), "77-ALPHA");

    client.run(&["--recall", "off", "which invoice?"]).ok();
    assert!(!tool_names(&client.provider.last()).contains(&"search_messages"));
    assert_lacks(&client.provider.last().to_string(), "77-ALPHA");

    client.configure(json!({"recall": "all"}));
    let run = client.run_lines(&[], "what is my invoice number?\n/context\n").ok();
    assert_contains(&run.out, "77-ALPHA");
    assert_contains(&client.sent("user")[0], "> 2026-01-05, user, in another chat");
    assert_contains(&client.sent("tool")[0], "77-ALPHA");

    for unrelated in ["tell me a joke about penguins", "what is it?"] {
        client.run(&[unrelated]).ok();
        assert_eq!(client.sent("user"), [unrelated]);
    }

    let hits = client.run(&["search", "alpha"]).ok().out;
    assert_contains(&hits, "2026-01-05");
    assert_contains(&hits, "--from 0");
}

#[test]
fn forget_erases_the_message_its_summary_and_the_input_history() {
    const SECRET: &str = "hunter2000";
    let client = ClientFixture::answering(|body| {
        Script::text(if is_summary_request(body) { "They said hunter2000." } else { "ok" })
    });
    let input_history = client.home.path("history");
    let mut terminal = client.terminal(&["-y"]);

    for line in ["my password is hunter2000", "something else", "/compact", "/search hunter2000"] {
        terminal.enter(line);
    }
    assert_contains(&json!(client.stored()).to_string(), "They said hunter2000.");
    assert!(client.home.files_holding(SECRET).contains(&input_history));

    for line in ["/forget 0", "next", "/quit"] {
        terminal.enter(line);
    }
    assert_eq!(terminal.finish(), 0);
    assert!(summary_requests(&client) > 0);
    assert_ends_with(&client.sent("user").pop().unwrap(), "next");
    assert_lacks(&client.provider.last().to_string(), SECRET);
    assert_eq!(client.home.files_holding(SECRET), Vec::<PathBuf>::new());
    assert!(client.home.files_holding("something else").contains(&input_history));
}

#[test]
fn the_client_exports_and_imports_over_mcp() {
    let source = ClientFixture::new();
    store_long_session(&source, 1_500);
    let exported = source.run(&["export", "remark"]).ok();

    let target = ClientFixture::new();
    target.home.write("one.json", &exported.out);
    assert_starts_with(&target.run(&["import", "one.json"]).ok().out, "Imported 1500 new");
    assert_eq!(target.run(&["export"]).ok().json(), exported.json());
}

/// Ollama cuts a long prompt without an error, whatever the model could take.
#[test]
fn ollama_gets_no_more_than_its_own_default_window() {
    let client = ClientFixture::answering(summarise_or_agree);
    client.configure(json!({"providers": {"ollama": {"baseUrl": client.provider.url()}}}));
    store_long_session(&client, 600);

    client.run(&["-c", "-m", "ollama:gpt-oss:20b", "hello"]).ok();
    assert_eq!(client.provider.last()["model"], "gpt-oss:20b");
    assert_every_request_fits(&client, 4_096);
}
