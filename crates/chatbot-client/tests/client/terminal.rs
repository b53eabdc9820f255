//! The chat in a real pseudo-terminal.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks, fake_server};
use serde_json::json;
use testkit::provider::{Script, words};

const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

#[test]
fn a_reply_renders_as_it_streams_and_ctrl_c_keeps_it() {
    let reply = "**Bold** start\x1b]0;owned\x07\n- item\n```rust\nfn main() {}\n```\nunfinished";
    let client = ClientFixture::playing([Script::Stall(words(reply))]);
    let mut terminal = client.terminal(&[]);

    terminal.enter("hi");
    terminal.expect("Bold start]0;owned\n• item\n```rust\nfn main() {}\n```\nunfinished");
    assert_contains(&terminal.raw(), "\x1b[1mBold");
    assert_contains(&terminal.raw(), "\x1b[35mfn");
    assert_lacks(&terminal.raw(), "\x1b]0");

    terminal.press(CTRL_C);
    terminal.at_prompt(&format!("thrown away{CTRL_C}"));
    terminal.enter("go on");
    terminal.at_prompt(CTRL_D);
    assert_eq!(terminal.finish(), 0);
    assert_eq!(client.sent("user"), ["hi", "go on"]);
    assert_eq!(client.sent("assistant"), [reply]);
    assert_eq!(client.stored()[1]["incomplete"], true);
}

/// Whether the text after a control sequence's `ESC [` sets a colour or a style.
fn sets_style(sequence: &str) -> bool {
    sequence.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m')
}

#[test]
fn no_color_holds() {
    let client = ClientFixture::playing([Script::text("# Title\n`code`")]);
    let mut terminal = client.terminal_for(client.command(&[]).env("NO_COLOR", "1"));

    terminal.enter("hi");
    terminal.enter("quit");
    assert_eq!(terminal.finish(), 0);
    assert_contains(&terminal.screen(), "Title\ncode");
    assert_eq!(terminal.raw().split("\x1b[").skip(1).find(|rest| sets_style(rest)), None);
}

#[test]
fn several_lines_can_be_one_message() {
    const PASTE: &str = "\x1b[200~pasted\rquit\rblock\x1b[201~";
    const ALT_ENTER: &str = "\x1b\r";
    let client = ClientFixture::new();
    client.home.write("editor.sh", r#"printf 'from\nthe editor\n' > "$1""#);
    let mut terminal = client.terminal_for(client.command(&[]).env("EDITOR", "sh editor.sh"));

    terminal.enter(PASTE);
    terminal.enter(&format!("one{ALT_ENTER}two"));
    terminal.enter("/edito\t");
    terminal.enter("/edit");
    terminal.expect("Change it and press Enter");
    terminal.expect("> from\nthe editor");
    terminal.press(", changed\r");

    terminal.enter("exit");
    assert_eq!(terminal.finish(), 0);
    let messages = ["pasted\nquit\nblock", "one\ntwo", "from\nthe editor, changed"];
    assert_eq!(client.sent("user"), messages);
}

#[test]
fn tab_completes_models_paths_and_sessions() {
    let client = ClientFixture::new();
    client.run(&["Gardening plans"]).ok();
    client.home.write("shopping.txt", "leeks");
    let mut terminal = client.terminal(&[]);

    for keys in ["/resume gard\t", "/model lar\t", "/attach shop\t", "go", "quit"] {
        terminal.enter(keys);
    }
    assert_eq!(terminal.finish(), 0);

    // `/resume gard` would find the session even if Tab did nothing.
    assert_contains(&terminal.screen(), "> /resume Gardening plans");
    assert_eq!(client.provider.last()["model"], "large");
    let asked = client.sent("user");
    assert_eq!(asked[0], "Gardening plans");
    assert_contains(&asked[1], "leeks");
}

#[test]
fn a_call_waits_for_yes_no_or_always() {
    let call = Script::call("s__count", json!({"why": "because"}));
    let client = ClientFixture::playing(vec![call; 4]);
    client.configure(json!({"s": fake_server(&[])}));
    let mut terminal = client.terminal(&["go"]);

    for (answered, answer) in ["n", "y", "a"].into_iter().enumerate() {
        testkit::wait_until("it asks", || {
            terminal.screen().matches("Allow this call?").count() > answered
        });
        terminal.press(&format!("{answer}\r"));
    }
    assert_eq!(terminal.finish(), 0);

    assert_eq!(terminal.screen().matches(r#"? s__count {"why":"because"}"#).count(), 3);
    let refusal = "Error: the user refused this call, so it was not run.";
    assert_eq!(client.sent("tool"), [refusal, "1", "2", "3"]);
}

#[test]
fn ctrl_c_cancels_calls_and_kills_no_server() {
    let client = ClientFixture::playing([
        Script::calls(&[
            ("s__count", json!({})),
            ("s__sleep", json!({"steps": 600, "progress": true})),
        ]),
        Script::calls(&[("s__count", json!({})), ("s__cancelled", json!({}))]),
    ]);
    client.configure(json!({"s": fake_server(&[])}));
    let mut terminal = client.terminal(&["-y"]);

    terminal.enter("go");
    terminal.expect("working");
    terminal.press(CTRL_C);
    terminal.enter("again");
    terminal.enter("quit");
    assert_eq!(terminal.finish(), 0);

    let results = client.sent("tool");
    assert_contains(&results[1], "cancelled");
    // The same server counts on, and it has heard of one cancellation.
    assert_eq!(results[2..], ["2", "1"]);
}

#[test]
fn a_servers_question_is_put_to_the_user() {
    let client = ClientFixture::playing([Script::call("s__ask", json!({}))]);
    client.configure(json!({"s": fake_server(&[])}));
    let mut terminal = client.terminal(&["-y", "go"]);

    for (prompt, answer) in [
        ("Answer it?", "y"),
        ("age (", "old"),
        ("not a valid integer.\nage (", "36"),
        ("city (", ""),
    ] {
        terminal.expect(prompt);
        terminal.press(&format!("{answer}\r"));
    }
    assert_eq!(terminal.finish(), 0);

    let answer = json!({"action": "accept", "content": {"age": 36, "city": "Oslo"}});
    assert_eq!(client.sent("tool"), [answer.to_string()]);
}

#[test]
fn the_picker_filters_and_the_resume_shows_the_last_turns() {
    let client = ClientFixture::playing(["Prune in March", "Use a bishop"].map(Script::text));
    client.run_lines(&[], "Rose care\n/new\nChess endings\n").ok();
    let mut terminal = client.terminal(&["-r"]);

    terminal.expect("Chess endings  (just now, 2 messages)");
    terminal.press("rsec\r");
    terminal.expect("Prune in March");

    terminal.enter("and then?");
    terminal.enter("stop");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(client.sent("user"), ["Rose care", "and then?"]);
}
