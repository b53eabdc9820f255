//! Kills, stops and stalls, and a session that is deleted from elsewhere.

use crate::fixture::{
    ClientFixture, assert_contains, assert_lacks, fake_server, started_processes,
};
use serde_json::json;
use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::Stdio,
    time::Duration,
};
use testkit::{
    Mcp, Run, Signal, is_running, kill,
    provider::{Script, event, words},
    wait_until,
};

const BEGUN: &str = "Once upon a time";

fn spooled(client: &ClientFixture) -> bool {
    client.home.files_holding(BEGUN).iter().any(|path| path.starts_with(client.home.path("state")))
}

#[test]
fn a_reply_that_kill_9_cuts_off_is_kept_once_and_the_model_sees_it() {
    for is_server_killed_too in [false, true] {
        let client = ClientFixture::playing([Script::Stall(words(BEGUN))]);
        let mut command = client.command(&["-v", "A story"]);
        let mut running = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(running.stderr.take().unwrap()).lines();
        let server = log.find_map(|line| started_processes(&line.unwrap()).pop()).unwrap();
        wait_until("the reply is on disk", || spooled(&client));

        // While its writer lives, nobody else stores it.
        client.run(&["sessions"]).ok();
        assert_eq!(client.stored().len(), 1);

        kill(running.id(), Signal::SIGSTOP);
        if is_server_killed_too {
            kill(server, Signal::SIGKILL);
        }
        running.kill().unwrap();
        running.wait().unwrap();
        wait_until("the server is gone", || !is_running(server));

        client.run(&["-c", "Go on"]).ok();
        assert_eq!(client.sent("assistant"), [BEGUN]);
        let stored = client.stored();
        assert_eq!(stored.len(), 4);
        assert_eq!(stored[1]["incomplete"], true);
        assert!(!spooled(&client));
    }
}

#[test]
fn a_slow_reply_that_is_stopped_with_ctrl_c_is_one_message() {
    let client = ClientFixture::playing([Script::Stall(words(BEGUN))]);
    let mut terminal = client.terminal(&[]);
    terminal.enter("A story");
    wait_until("the reply is on disk", || spooled(&client));
    terminal.press("\x03");
    terminal.enter("/quit");
    terminal.finish();

    assert!(!spooled(&client));
    assert_eq!(client.stored().len(), 2);
}

#[test]
fn a_client_that_was_stopped_for_longer_than_its_limits_gets_the_whole_reply() {
    let client = ClientFixture::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let mut command =
        client.command(&["--base-url", &url, "--timeout", "2", "--max-time", "3", "Hi"]);
    let running =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();

    let (mut stream, _) = listener.accept().unwrap();
    testkit::http::Message::read(&mut BufReader::new(&stream)).unwrap();
    write!(stream, "HTTP/1.1 200 OK\r\n\r\n{}", event(json!({"content": BEGUN}))).unwrap();
    wait_until("the reply has begun", || spooled(&client));

    kill(running.id(), Signal::SIGSTOP);
    std::thread::sleep(Duration::from_secs(4));
    kill(running.id(), Signal::SIGCONT);
    std::thread::sleep(Duration::from_millis(300));
    let Script::Stream(rest) = Script::text(", the end.") else { unreachable!() };
    stream.write_all(rest.concat().as_bytes()).unwrap();

    let run = Run::from(running.wait_with_output().unwrap()).ok();
    assert_eq!(run.out, "Once upon a time, the end.\n");
}

fn lock_store(client: &ClientFixture) -> rusqlite::Connection {
    let outsider = rusqlite::Connection::open(client.home.path("chat.db")).unwrap();
    outsider.execute_batch("BEGIN IMMEDIATE").unwrap();
    outsider
}

#[test]
fn a_stalled_store_is_announced_and_ctrl_c_and_sigterm_keep_the_input() {
    let client = ClientFixture::new();
    let mut terminal = client.terminal(&["--store", "sqlite:chat.db"]);
    terminal.enter("first");
    terminal.expect("ok");
    terminal.enter("");
    let _lock = lock_store(&client);

    terminal.enter("precious words");
    terminal.expect("Still waiting for the store");
    terminal.press("\x03");
    terminal.expect("Your message is kept");

    terminal.enter("and more");
    kill(terminal.pid(), Signal::SIGTERM);
    assert_eq!(terminal.finish(), 130);
    terminal.expect("What could not be stored is in");
    let [saved] = client.home.files_holding("precious words\n\nand more").try_into().unwrap();
    assert!(saved.starts_with(client.home.path("state/unsent")));
}

#[test]
fn piped_input_is_kept_when_no_session_could_be_started() {
    let client = ClientFixture::new();
    client.run(&["sessions", "--store", "sqlite:chat.db"]).ok();
    let _lock = lock_store(&client);

    let mut command = client.command(&["--store", "sqlite:chat.db", "Sum up"]);
    let mut running = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    running.stdin.take().unwrap().write_all(b"piped words").unwrap();
    let mut log = BufReader::new(running.stderr.take().unwrap()).lines();
    assert_contains(&log.next().unwrap().unwrap(), "Still waiting for the store");

    kill(running.id(), Signal::SIGTERM);
    assert_eq!(running.wait().unwrap().code(), Some(130));
    assert_eq!(client.home.files_holding("Sum up\n\npiped words").len(), 1);
}

#[test]
fn a_chat_whose_session_was_deleted_goes_on_in_a_new_one() {
    let client = ClientFixture::new();
    let mut terminal = client.terminal(&[]);
    terminal.enter("first");
    terminal.enter("");
    let deleted = client.only_session();
    client.server().call("delete_session", json!({"sessionId": deleted}));

    terminal.enter("second");
    terminal.enter("third");
    terminal.enter("");
    terminal.expect("goes on in a new one");
    assert_lacks(&terminal.screen(), "/retry");
    assert_ne!(client.only_session(), deleted);
    assert_eq!(client.sent("user"), ["second", "third"]);
}

#[test]
fn a_yes_that_was_typed_ahead_answers_no_approval() {
    let (typed, has_typed) = std::sync::mpsc::channel();
    let has_typed = std::sync::Mutex::new(has_typed);
    let client = ClientFixture::answering(move |body| {
        if body["messages"].as_array().unwrap().last().unwrap()["role"] == "tool" {
            return Script::text("So be it.");
        }
        has_typed.lock().unwrap().recv().unwrap();
        Script::call("fake__echo", json!({"text": "ran"}))
    });
    client.configure(json!({"mcpServers": {"fake": fake_server(&[])}}));

    let mut terminal = client.terminal(&[]);
    terminal.enter("Go");
    terminal.press("yes\r");
    std::thread::sleep(Duration::from_millis(100));
    typed.send(()).unwrap();
    terminal.expect("Allow this call?");
    terminal.press("n\r");
    terminal.expect("So be it.");
    assert_contains(&client.sent("tool")[0], "refused");
}
