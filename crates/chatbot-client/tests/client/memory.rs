//! Compaction, recall, search and forgetting.

use crate::Desk;
use serde_json::{Value, json};
use testkit::{
    Mcp,
    provider::{Script, contents, tool_names},
};

fn is_summary_request(body: &Value) -> bool {
    contents(body, "system")[0].starts_with("You summarise")
}

/// A provider's count: one token for each four bytes of the whole request.
fn tokens(body: &Value) -> usize {
    (body["messages"].to_string().len() + body["tools"].to_string().len()) / 4
}

fn summarising(body: &Value) -> Script {
    Script::text(if is_summary_request(body) { "They chatted." } else { "I see what you mean." })
}

fn chatter(n: usize) -> String {
    format!("This is remark number {n}, on the weather and other small matters of the day")
}

fn long_session(desk: &Desk, length: usize) -> String {
    desk.server().session(
        (0..length).map(|n| json!({"role": (["user", "assistant"][n % 2]), "content": chatter(n)})),
    )
}

#[test]
fn two_thousand_turns_fit_a_small_window_and_forget_nothing() {
    const FACT: &str = "My locker code at the climbing gym is 4-8-15, reversed on Sundays";
    let desk = Desk::answering(summarising);
    let turns: String =
        (1..2_000).map(|n| if n == 3 { FACT.into() } else { chatter(n) } + "\n").collect();
    desk.lines(
        &["--context-tokens", "4000", "-s", "Answer in rhyme"],
        &format!("{turns}What was the code for my locker again?\n"),
    )
    .ok();
    let bodies = desk.provider.bodies();
    assert!(bodies.iter().all(|body| tokens(body) <= 4_000));
    assert!((10..200).contains(&bodies.iter().filter(|body| is_summary_request(body)).count()));
    assert!(
        desk.sent("system")[0].contains("Answer in rhyme")
            && desk.sent("system")[0].contains("They chatted.")
    );
    let asked = desk.sent("user").pop().unwrap();
    assert!(asked.contains(&format!("user: \"{FACT}\"")) && asked.ends_with("again?"), "{asked}");
    assert_eq!(
        desk.server()
            .call("get_transcript", json!({"sessionId": desk.only_session()}))
            .as_array()
            .unwrap()
            .len(),
        4_001
    );
}

#[test]
fn a_long_import_answers_after_a_bounded_number_of_calls() {
    let desk = Desk::answering(summarising);
    long_session(&desk, 20_000);
    desk.run(&["-c", "--recall", "off", "--context-tokens", "2000", "hello"]).ok();
    assert!(desk.provider.count() <= 4 && desk.sent("user").concat().contains(&chatter(19_998)));
}

#[test]
fn an_overflow_compacts_retries_and_is_remembered() {
    for wording in ["This model's maximum context length is 1500 tokens", "the prompt is too long"]
    {
        let desk = Desk::answering(move |body| {
            if tokens(body) > 1_500 { Script::error(400, wording) } else { summarising(body) }
        });
        long_session(&desk, 100);
        desk.run(&["-c", "hello"]).ok();
        desk.provider.take_requests();
        long_session(&desk, 100);
        desk.run(&["-c", "hello"]).ok();
        assert!(desk.provider.bodies().iter().all(|body| tokens(body) <= 1_500));
    }
}

#[test]
fn the_window_is_the_one_that_the_provider_reports() {
    let desk = Desk::answering(summarising);
    desk.provider.report_window(1_200);
    long_session(&desk, 100);
    assert!(
        desk.lines(&["-c", "-m", "small"], "hello\n/usage\n")
            .ok()
            .out
            .contains("of 1200 tokens (reported by the provider)")
    );
    assert!(desk.provider.bodies().iter().all(|body| tokens(body) <= 1_200));
}

#[test]
fn the_turn_goes_through_when_things_do_not_fit_or_summarising_fails() {
    let desk = Desk::answering(|body| {
        if is_summary_request(body) { Script::error(500, "no") } else { Script::text("fine") }
    });
    long_session(&desk, 100);
    let (huge, notes) = (
        "word ".repeat(9_000),
        (0..60).map(|n| format!("/note {}\n", chatter(n))).collect::<String>(),
    );
    let run =
        desk.lines(&["-c", "--context-tokens", "2000"], &format!("{notes}start {huge}end\n")).ok();
    for warning in ["could not summarise", "only the newest are sent", "stored whole, and sent cut"]
    {
        assert!(run.err.contains(warning), "{}", run.err);
    }
    assert!(
        tokens(&desk.provider.last()) <= 2_000
            && desk.sent("system")[0].contains(&chatter(59))
            && desk.sent("user").pop().unwrap().ends_with("word end")
    );
    assert_eq!(desk.stored()[160]["content"], format!("start {huge}end"));
}

#[test]
fn recall_and_the_models_search_stay_in_their_scope() {
    let desk = Desk::answering(|body| {
        match contents(body, "tool").is_empty() && tool_names(body).contains(&"search_messages") {
            true => Script::call("search_messages", json!({"query": "invoice", "sessionId": null})),
            false => Script::text("ok"),
        }
    });
    desk.server().session([json!({"role": "user", "content": "My invoice number is 77-ALPHA", "createdAt": "2026-01-05T10:00:00Z"})]);
    for scope in ["session", "off"] {
        desk.run(&["--recall", scope, "which invoice?"]).ok();
        assert!(!desk.provider.last().to_string().contains("77-ALPHA"));
        assert_eq!(
            tool_names(&desk.provider.last()).contains(&"search_messages"),
            scope == "session"
        );
    }
    desk.configure(json!({"recall": "all"}));
    assert!(
        desk.lines(&[], "what is my invoice number?\n/context\n").ok().out.contains("77-ALPHA")
    );
    assert!(
        desk.sent("user")[0].contains("> 2026-01-05, user, in another chat")
            && desk.sent("tool")[0].contains("77-ALPHA")
    );
    for unrelated in ["tell me a joke about penguins", "what is it?"] {
        desk.run(&[unrelated]).ok();
        assert_eq!(desk.sent("user"), [unrelated]);
    }
    let listed = desk.run(&["search", "alpha"]).ok().out;
    assert!(listed.contains("2026-01-05") && listed.contains("--from 0"), "{listed}");
}

#[test]
fn forget_erases_the_message_its_summary_and_the_input_history() {
    let desk = Desk::answering(|body| {
        Script::text(if is_summary_request(body) { "They said hunter2000." } else { "ok" })
    });
    let mut terminal = desk.terminal(&["-y"]);
    for line in [
        "my password is hunter2000",
        "something else",
        "/compact",
        "/search hunter2000",
        "/forget 0",
        "next",
        "/quit",
    ] {
        terminal.enter(line);
    }
    assert_eq!(terminal.finish(), 0);
    assert!(
        desk.provider.bodies().iter().any(is_summary_request)
            && !desk.provider.last().to_string().contains("hunter2000")
    );
    assert_eq!(desk.home.files_holding("hunter2000"), [] as [std::path::PathBuf; 0]);
    assert!(desk.home.files_holding("something else").contains(&desk.home.path("history")));
}

#[test]
fn the_client_exports_and_imports_over_mcp() {
    let (desk, other) = (Desk::playing([]), Desk::playing([]));
    long_session(&desk, 1_500);
    let exported = desk.run(&["export", "remark"]).ok();
    other.home.write("one.json", &exported.out);
    assert!(other.run(&["import", "one.json"]).ok().out.starts_with("Imported 1500 new"));
    assert_eq!(other.run(&["export"]).ok().json(), exported.json());
}

/// Ollama cuts a long prompt without an error, whatever the model could take.
#[test]
fn ollama_gets_no_more_than_its_own_default_window() {
    let desk = Desk::answering(summarising);
    desk.configure(json!({"providers": {"ollama": {"baseUrl": desk.provider.url()}}}));
    long_session(&desk, 600);
    desk.run(&["-c", "-m", "ollama:gpt-oss:20b", "hello"]).ok();
    assert!(
        desk.provider.last()["model"] == "gpt-oss:20b"
            && desk.provider.bodies().iter().all(|body| tokens(body) <= 4_096)
    );
}
