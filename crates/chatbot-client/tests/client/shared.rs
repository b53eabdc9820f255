//! The client on a shared server, and on a database that goes away.

use crate::Desk;
use serde_json::json;
use std::process::Stdio;
use testkit::{
    Daemon, Pty, Run,
    postgres::Postgres,
    provider::{Script, contents},
};

#[test]
fn two_people_share_a_session_even_in_the_middle_of_a_tool_round() {
    let desk = Desk::answering(|body| match contents(body, "user").last().unwrap().as_str() {
        "run the slow tool" => Script::call("s__sleep", json!({"steps": 600})),
        _ => Script::text("ok"),
    });
    desk.configure(json!({"s": crate::fake_server(&[])}));
    let server = Daemon::http(
        desk.bare(&["--as-server", "--store", "sqlite:team.db"]).env("RUST_LOG", "off"),
    );
    let [ada, bob] = ["ada", "bob"].map(|name| {
        Run::of(
            &mut desk.bare(&[
                "--as-server",
                "token",
                "add",
                name,
                "--user",
                "support",
                "--store",
                "sqlite:team.db",
            ]),
            "",
        )
        .ok()
        .out
    });
    let as_holder = |token: &str, arguments: &[&str]| {
        let mut command = desk.command(&[arguments, &["--server", &server.url()]].concat());
        command.env("CHATBOT_TOKEN", token);
        command
    };
    let mut waiting =
        as_holder(&ada, &["-y", "run the slow tool"]).stdin(Stdio::null()).spawn().unwrap();
    testkit::wait_until("the call is stored", || {
        Run::of(&mut as_holder(&bob, &["sessions", "--json"]), "").ok().json()[0]["count"] == 2
    });
    Run::of(&mut as_holder(&bob, &["-c", "any news?"]), "").ok();
    assert_eq!(desk.sent("user"), ["ada: run the slow tool", "bob: any news?"]);
    waiting.kill().unwrap();
    waiting.wait().unwrap();
    assert!(Run::of(&mut as_holder(&ada, &["search", "news"]), "").ok().out.contains("bob"));
    Run::of(&mut as_holder("wrong", &["sessions"]), "").fails(1, "CHATBOT_TOKEN");
    assert!(desk.home.session_ids().is_empty());
}

#[test]
fn it_warns_before_a_token_goes_over_plain_http() {
    let desk = Desk::playing([]);
    // The proxy is a closed loopback port, so nothing leaves this machine.
    let mut command = desk.command(&["sessions", "--server", "http://chat.invalid/mcp"]);
    command
        .env("CHATBOT_TOKEN", "t")
        .env("HTTP_PROXY", format!("http://127.0.0.1:{}", testkit::http::free_port()));
    Run::of(&mut command, "").fails(1, "over plain HTTP");
}

#[test]
fn what_is_typed_during_an_outage_is_sent_again() {
    let Some(database) = Postgres::start() else { return };
    let desk = Desk::playing([]);
    let mut terminal = Pty::spawn(desk.command(&[]).env("CHATBOT_STORE", database.url()));
    terminal.expect("New session");
    database.crash();
    terminal.enter("do not lose this");
    terminal.expect("Your message is kept");
    database.up("");
    terminal.enter("/retry");
    terminal.enter("quit");
    assert_eq!((terminal.finish(), desk.sent("user")), (0, vec!["do not lose this".into()]));
    assert_eq!(database.sql("SELECT count(*) FROM chatbot_messages"), "2");
}
