//! The client on a shared server, and on a database that goes away.

use crate::fixture::{ClientFixture, assert_contains, fake_server};
use serde_json::{Value, json};
use std::process::{Command, Stdio};
use testkit::{
    Daemon, Run, http,
    postgres::Postgres,
    provider::{Script, contents},
};

const TEAM_STORE: &str = "sqlite:team.db";
const SLOW_REQUEST: &str = "run the slow tool";

/// Someone who reaches the shared server with a token.
struct Member<'a> {
    client: &'a ClientFixture,
    server: &'a Daemon,
    token: String,
}

impl<'a> Member<'a> {
    /// Every member's token reaches the sessions of one user.
    fn add(client: &'a ClientFixture, server: &'a Daemon, name: &str) -> Self {
        let mut add = client.bare_command(&["--as-server", "token", "add", name]);
        add.args(["--user", "support", "--store", TEAM_STORE]);
        Self { client, server, token: Run::of(&mut add, "").ok().out }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.client.command(arguments);
        command.args(["--server", &self.server.url()]).env("CHATBOT_TOKEN", &self.token);
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments), "")
    }
}

fn sleep_on_request(body: &Value) -> Script {
    if contents(body, "user").last().unwrap() == SLOW_REQUEST {
        return Script::call("s__sleep", json!({"steps": 600}));
    }
    Script::text("ok")
}

#[test]
fn two_people_share_a_session_even_in_the_middle_of_a_tool_round() {
    let client = ClientFixture::answering(sleep_on_request);
    client.configure(json!({"s": fake_server(&[])}));
    let mut serve = client.bare_command(&["--as-server", "--store", TEAM_STORE]);
    let server = Daemon::http(serve.env("RUST_LOG", "off"));
    let ada = Member::add(&client, &server, "ada");
    let bob = Member::add(&client, &server, "bob");

    let mut waiting = ada.command(&["-y", SLOW_REQUEST]).stdin(Stdio::null()).spawn().unwrap();
    testkit::wait_until("the call is stored", || {
        bob.run(&["sessions", "--json"]).ok().json()[0]["count"] == 2
    });
    bob.run(&["-c", "any news?"]).ok();
    assert_eq!(client.sent("user"), ["ada: run the slow tool", "bob: any news?"]);
    waiting.kill().unwrap();
    waiting.wait().unwrap();

    assert_contains(&ada.run(&["search", "news"]).ok().out, "bob");
    let stranger = Member { token: "wrong".into(), ..ada };
    stranger.run(&["sessions"]).fails(1, "CHATBOT_TOKEN");
    assert_eq!(client.session_count(), 0);
}

#[test]
fn it_warns_before_a_token_goes_over_plain_http() {
    let client = ClientFixture::new();
    // The proxy passes nothing on, so nothing leaves this machine.
    let proxy = http::Server::start(0, |_, stream| http::respond(stream, 403, "", ""));
    let mut command = client.command(&["sessions", "--server", "http://chat.invalid/mcp"]);
    command.env("CHATBOT_TOKEN", "t").env("HTTP_PROXY", proxy.origin());

    Run::of(&mut command, "").fails(1, "over plain HTTP");
}

#[test]
fn what_is_typed_during_an_outage_is_sent_again() {
    let Some(database) = Postgres::start() else { return };
    let client = ClientFixture::new();
    let mut terminal =
        client.terminal_for(client.command(&[]).env("CHATBOT_STORE", database.url()));
    terminal.expect("New session");

    database.crash();
    terminal.enter("do not lose this");
    terminal.expect("Your message is kept");

    database.up("");
    terminal.enter("/retry");
    terminal.enter("quit");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(client.sent("user"), ["do not lose this"]);
    assert_eq!(database.sql("SELECT count(*) FROM chatbot_messages"), "2");
}

#[test]
fn each_token_continues_its_own_case_and_sees_what_colleagues_add() {
    let client = ClientFixture::new();
    let mut serve = client.bare_command(&["--as-server", "--store", TEAM_STORE]);
    let server = Daemon::http(serve.env("RUST_LOG", "off"));
    let [ada, bob, eve] = ["ada", "bob", "eve"].map(|name| Member::add(&client, &server, name));
    ada.run(&["router"]).ok();
    bob.run(&["printer"]).ok();
    assert_contains(&ada.run(&["sessions"]).ok().out, "last by bob");

    let mut terminal = client.terminal_for(&ada.command(&["-c"]));
    terminal.expect("Resumed: router");
    assert_contains(&eve.run(&["-c", "toner?"]).ok().err, "no session of its own");
    assert_eq!(client.sent("user"), ["bob: printer", "eve: toner?"]);

    bob.run(&["-r", "router", "I rebooted it"]).ok();
    terminal.enter("and now?");
    terminal.enter("thanks");
    terminal.enter("quit");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(terminal.screen().matches("Meanwhile").count(), 2);
    assert_contains(&terminal.screen(), "Meanwhile, bob: I rebooted it");
}
