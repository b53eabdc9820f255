//! The question whether to remember the user.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::json;
use testkit::{Mcp, Pty};

const QUESTION: &str = "Should I remember you from one chat to the next?";

fn client_with_history() -> ClientFixture {
    let client = ClientFixture::new();
    client.server().session([json!({"role": "user", "content": "I keep bees."})]);
    client
}

/// Says hello and leaves. Returns the screen.
fn greet(mut terminal: Pty) -> String {
    terminal.enter("hello");
    terminal.enter("/quit");
    assert_eq!(terminal.finish(), 0);
    terminal.screen()
}

fn answer(terminal: &mut Pty, question: &str, line: &str) {
    terminal.expect(&format!("{question} [y/N]"));
    terminal.press(&format!("{line}\r"));
}

#[test]
fn yes_is_saved_beside_the_users_comments_and_holds_at_once() {
    let client = client_with_history();
    client.home.write("config.json", "\u{feff}{\n  // mine\n  \"maxTokens\": 50\n}\n");

    let mut terminal = Pty::spawn(client.command(&[]).env("HF_HUB_OFFLINE", "1"));
    terminal.expect("one more request");
    answer(&mut terminal, QUESTION, "y");
    terminal.enter("Are my bees well?");
    greet(terminal);

    assert_contains(&client.provider.bodies()[0].to_string(), "I keep bees.");
    assert_eq!(client.provider.readings(), [["Are my bees well?", "hello"]]);
    let saved = "{\n  // mine\n  \"maxTokens\": 50,\n  \"recall\": \"all\"\n}\n";
    assert_eq!(client.home.read("config.json"), saved);

    assert_lacks(&greet(Pty::spawn(&client.command(&[]))), QUESTION);
}

#[test]
fn an_earlier_yes_is_asked_once_more_and_a_no_keeps_recall_without_noticing() {
    const AGAIN: &str = "Should I also notice facts, and search by meaning?";
    let client = client_with_history();
    client.configure(json!({"recall": "all"}));

    let mut terminal = Pty::spawn(&client.command(&[]));
    answer(&mut terminal, AGAIN, "n");
    terminal.enter("Are my bees well?");
    greet(terminal);

    assert_contains(&client.provider.bodies()[0].to_string(), "I keep bees.");
    assert_lacks(&greet(Pty::spawn(&client.command(&[]))), AGAIN);
    assert_eq!(client.provider.readings().len(), 0);
}

#[test]
fn no_changes_nothing_and_is_not_asked_again() {
    let client = client_with_history();
    let mut terminal = Pty::spawn(&client.command(&[]));
    answer(&mut terminal, QUESTION, "n");
    greet(terminal);

    assert_lacks(&greet(Pty::spawn(&client.command(&[]))), QUESTION);
    assert_lacks(&client.provider.last().to_string(), "bees");
    assert!(!client.home.path("config.json").exists());
}

#[test]
fn a_message_typed_at_the_question_is_sent_and_the_question_comes_again() {
    let client = ClientFixture::new();
    let mut terminal = Pty::spawn(&client.command(&[]));
    answer(&mut terminal, QUESTION, "What is a quokka?");
    greet(terminal);
    assert_eq!(client.sent("user"), ["What is a quokka?", "hello"]);

    Pty::spawn(&client.command(&[])).expect(QUESTION);
}

#[test]
fn it_is_not_asked_with_a_prompt_a_scope_or_another_server() {
    let client = ClientFixture::new();
    let mut one_turn = Pty::spawn(&client.command(&["hello"]));
    assert_eq!(one_turn.finish(), 0);
    assert_lacks(&one_turn.screen(), QUESTION);
    assert_lacks(&client.run_lines(&[], "hello\n").ok().err, QUESTION);

    let server = format!("'{}' --as-server", crate::fixture::CLIENT);
    for arguments in [["--recall", "session"], ["--server", &server]] {
        assert_lacks(&greet(Pty::spawn(&client.command(&arguments))), QUESTION);
    }
}
