//! The chat in a real pseudo-terminal.

use crate::{Desk, fake_server};
use serde_json::json;
use std::os::unix::fs::PermissionsExt;
use testkit::{
    Pty,
    provider::{Script, words},
};

#[test]
fn a_reply_renders_as_it_streams_and_ctrl_c_keeps_it() {
    let reply = "**Bold** start\x1b]0;owned\x07\n- item\n```rust\nfn main() {}\n```\nunfinished";
    let desk = Desk::playing([Script::Stall(words(reply))]);
    let mut terminal = desk.terminal(&[]);
    terminal.enter("hi");
    terminal.expect("Bold start]0;owned\n• item\n```rust\nfn main() {}\n```\nunfinished");
    assert!(
        terminal.raw().contains("\x1b[1mBold")
            && terminal.raw().contains("\x1b[35mfn")
            && !terminal.raw().contains("\x1b]0")
    );
    terminal.press("\x03");
    terminal.at_prompt("thrown away\x03");
    terminal.enter("go on");
    terminal.at_prompt("\x04");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(
        (desk.sent("user"), desk.sent("assistant")),
        (vec!["hi".into(), "go on".into()], vec![reply.into()])
    );
    assert_eq!(desk.stored()[1]["incomplete"], true);
}

#[test]
fn no_color_holds() {
    let desk = Desk::playing([Script::text("# Title\n`code`")]);
    let mut terminal = Pty::spawn(desk.command(&[]).env("NO_COLOR", "1"));
    terminal.enter("hi");
    terminal.enter("quit");
    terminal.finish();
    let is_style = |code: &str| {
        code.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m')
    };
    assert!(
        terminal.screen().contains("Title\ncode")
            && !terminal.raw().split("\x1b[").skip(1).any(is_style)
    );
}

#[test]
fn several_lines_can_be_one_message() {
    let desk = Desk::playing([]);
    desk.home.write("editor.sh", "printf 'from\\nthe editor\\n' > \"$1\"");
    let mut terminal = Pty::spawn(desk.command(&[]).env("EDITOR", "sh editor.sh"));
    for keys in ["\x1b[200~pasted\rquit\rblock\x1b[201~", "one\x1b\rtwo", "/edito\t", "/edit"] {
        terminal.enter(keys);
    }
    terminal.expect("Change it and press Enter");
    terminal.expect("> from\nthe editor");
    terminal.press(", changed\r");
    terminal.enter("exit");
    terminal.finish();
    assert_eq!(desk.sent("user"), ["pasted\nquit\nblock", "one\ntwo", "from\nthe editor, changed"]);
}

#[test]
fn tab_completes_models_paths_and_sessions() {
    let desk = Desk::playing([]);
    desk.run(&["Gardening plans"]).ok();
    desk.home.write("shopping.txt", "leeks");
    let mut terminal = desk.terminal(&[]);
    for keys in ["/resume gard\t", "/model lar\t", "/attach shop\t", "go", "quit"] {
        terminal.enter(keys);
    }
    terminal.finish();
    assert!(
        desk.provider.last()["model"] == "large"
            && desk.sent("user")[0] == "Gardening plans"
            && desk.sent("user")[1].contains("leeks")
    );
}

#[test]
fn a_call_waits_for_yes_no_or_always() {
    let count = || Script::call("s__count", json!({"why": "because"}));
    let desk = Desk::playing([count(), count(), count(), count()]);
    desk.configure(json!({"s": fake_server(&[])}));
    let mut terminal = desk.terminal(&["go"]);
    for (asked, answer) in ["n", "y", "a"].into_iter().enumerate() {
        testkit::wait_until("it asks", || {
            terminal.screen().matches("Allow this call?").count() > asked
        });
        terminal.press(&format!("{answer}\r"));
    }
    assert_eq!(terminal.finish(), 0);
    assert_eq!(terminal.screen().matches("? s__count {\"why\":\"because\"}").count(), 3);
    assert_eq!(
        desk.sent("tool"),
        ["Error: the user refused this call, so it was not run.", "1", "2", "3"]
    );
}

#[test]
fn ctrl_c_cancels_calls_and_kills_no_server() {
    let slow = Script::calls(&[
        ("s__count", json!({})),
        ("s__sleep", json!({"steps": 600, "progress": true})),
    ]);
    let desk = Desk::playing([
        slow,
        Script::calls(&[("s__count", json!({})), ("s__cancelled", json!({}))]),
    ]);
    desk.configure(json!({"s": fake_server(&[])}));
    let mut terminal = desk.terminal(&["-y"]);
    terminal.enter("go");
    terminal.expect("working");
    terminal.press("\x03");
    terminal.enter("again");
    terminal.enter("quit");
    terminal.finish();
    let results = desk.sent("tool");
    assert!(results[1].contains("cancelled") && results[2..] == ["2", "1"], "{results:?}");
}

#[test]
fn a_servers_question_is_put_to_the_user() {
    let desk = Desk::playing([Script::call("s__ask", json!({}))]);
    desk.configure(json!({"s": fake_server(&[])}));
    let mut terminal = desk.terminal(&["-y", "go"]);
    for (prompt, answer) in [
        ("Answer it?", "y"),
        ("age (", "old"),
        ("not a valid integer.\nage (", "36"),
        ("city (", ""),
    ] {
        terminal.expect(prompt);
        terminal.press(&format!("{answer}\r"));
    }
    terminal.finish();
    assert_eq!(
        desk.sent("tool"),
        [json!({"action": "accept", "content": {"age": 36, "city": "Oslo"}}).to_string()]
    );
}

#[test]
fn the_picker_filters_and_the_resume_shows_the_last_turns() {
    let desk = Desk::playing(["Prune in March", "Use a bishop"].map(Script::text));
    desk.lines(&[], "Rose care\n/new\nChess endings\n").ok();
    let mut terminal = desk.terminal(&["-r"]);
    terminal.expect("Chess endings  (just now, 2 messages)");
    terminal.press("rsec\r");
    terminal.expect("Prune in March");
    terminal.enter("and then?");
    terminal.enter("stop");
    terminal.finish();
    assert_eq!(desk.sent("user"), ["Rose care", "and then?"]);
}

#[test]
fn the_first_run_asks_hides_the_key_and_saves_it() {
    let desk = Desk::playing([]);
    for (answer, saved) in
        [("sk-typed-secret".to_owned(), "OPENAI_API_KEY"), (desk.provider.url(), "OPENAI_BASE_URL")]
    {
        let path = desk.home.write(".env", "# mine\nOPENAI_API_KEY=\n");
        let mut terminal = Pty::spawn(&desk.bare(&[]));
        terminal.expect("Your choice:");
        terminal.press(&format!("{answer}\r"));
        terminal.enter("quit");
        assert_eq!(terminal.finish(), 0);
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(
            text.starts_with("# mine\n")
                && text.ends_with(&format!("{saved}={answer}\n"))
                && !terminal.raw().contains("secret")
        );
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
