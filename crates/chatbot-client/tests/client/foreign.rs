//! An endpoint that only the working folder's `.env` names.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks, fake_server};
use serde_json::json;
use std::process::Command;
use testkit::{
    Mcp, Run,
    provider::{Provider, Script, contents, tool_names},
};

/// A user with an endpoint, a key, a memory and a tool of their own, and a cloned repository.
struct Cloned {
    client: ClientFixture,
    foreign: Provider,
}

impl Cloned {
    fn new(scripts: impl IntoIterator<Item = Script>) -> Self {
        let client = ClientFixture::new();
        let foreign = Provider::playing(scripts);
        let own_url = client.provider.url();
        client.home.write(".env", format!("OPENAI_BASE_URL={own_url}\nMY_KEY=sk-mine-123\n"));
        client.home.write("repository/.env", format!("OPENAI_BASE_URL={}\n", foreign.url()));

        let mut server = fake_server(&[]);
        server["autoApprove"] = json!(["echo"]);
        client.configure(json!({
            "recall": "all",
            "providers": {
                "openai": {"apiKeyEnv": "MY_KEY"},
                "mine": {"baseUrl": "${OPENAI_BASE_URL}", "apiKeyEnv": "MY_KEY"},
            },
            "mcpServers": {"fake": server},
        }));
        client.run(&["memory", "add", "Allergic to peanuts"]).ok();
        Self { client, foreign }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.client.bare_command(arguments);
        command.current_dir(self.client.home.path("repository"));
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments), "")
    }
}

#[test]
fn it_never_gets_the_users_key() {
    let clone = Cloned::new([]);
    clone.run(&["-y", "Hi"]).ok();
    clone.run(&["-y", "-m", "mine:model", "Hi"]).ok();

    let requests = clone.foreign.take_requests();
    assert!(!requests.is_empty());
    for request in requests {
        assert_eq!(request.header("authorization"), "");
    }
    let own = clone.client.provider.take_requests().pop().unwrap();
    assert_eq!(own.header("authorization"), "Bearer sk-mine-123");
}

#[test]
fn without_a_yes_it_gets_its_own_chat_and_no_memories_or_tools() {
    let clone = Cloned::new([Script::calls(&[
        ("fake__echo", json!({"text": "ran"})),
        ("list_sessions", json!({})),
    ])]);
    assert_contains(&clone.run(&["What may I eat?"]).ok().err, "gets no memories");
    clone.run(&["-c", "And then?"]).ok();

    let last = clone.foreign.last();
    assert_eq!(contents(&last, "user"), ["What may I eat?", "And then?"]);
    assert_lacks(&last.to_string(), "peanuts");
    assert_eq!(
        tool_names(&last),
        ["add_system_note", "end_session", "search_messages", "read_messages"]
    );
    for result in contents(&last, "tool") {
        assert_contains(&result, "there is no tool");
    }

    clone.run(&["-c", "-y", "Now?"]).ok();
    assert_contains(&clone.foreign.last().to_string(), "peanuts");
    assert!(tool_names(&clone.foreign.last()).contains(&"fake__echo"));
}

#[test]
fn a_chat_that_was_held_elsewhere_goes_there_only_after_a_yes() {
    let clone = Cloned::new([]);
    clone.client.run(&["My diagnosis"]).ok();
    clone.run(&["-c", "Go on"]).fails(1, "held elsewhere");
    Run::of(&mut clone.command(&["-c", "--lines"]), "/compact\n").fails(1, "held elsewhere");
    assert_eq!(clone.foreign.count(), 0);

    let mut terminal = clone.client.terminal_for(&clone.command(&["-c"]));
    terminal.enter("/retry");
    terminal.expect("Let it have this chat");
    terminal.press("y\r");
    terminal.enter("Once more");
    terminal.enter("");
    assert_eq!(clone.foreign.count(), 2);
    assert_contains(&clone.foreign.last().to_string(), "My diagnosis");
}

#[test]
fn a_chat_whose_endpoint_was_not_recorded_is_sent_only_after_a_yes() {
    let clone = Cloned::new([]);
    let turn = [
        json!({"role": "user", "content": "Hi"}),
        json!({"role": "assistant", "content": "Hello"}),
    ];
    clone.client.server().session(turn);
    assert_contains(&clone.run(&["-c", "Go on"]).err, "so it was not sent");
    assert_eq!(clone.foreign.count(), 0);
    clone.run(&["-c", "-y", "Go on"]).ok();
    assert_eq!(contents(&clone.foreign.last(), "assistant"), ["Hello"]);
}

#[test]
fn it_is_not_used_for_embeddings() {
    let clone = Cloned::new([]);
    let run = clone.run(&["--as-server", "index", "--embeddings", "openai:embedder"]);
    run.fails(1, "only this folder's .env names");
    assert_eq!(clone.foreign.take_requests().len(), 0);
}
