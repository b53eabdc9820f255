//! `/forget`, `delete` and `prune`, as far as they reach into the home.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::json;
use std::path::PathBuf;
use testkit::{Daemon, Home, Run, provider::Script};

const SECRET: &str = "swordfish";

#[track_caller]
fn assert_gone(client: &ClientFixture) {
    assert_eq!(client.home.files_holding(SECRET), Vec::<PathBuf>::new());
}

/// Types the lines into a new chat, and leaves it.
fn type_lines(client: &ClientFixture, flags: &[&str], lines: &[&str]) {
    let mut terminal = client.terminal(flags);
    for line in lines {
        terminal.enter(line);
    }
    terminal.enter("/quit");
    assert_eq!(terminal.finish(), 0);
}

#[test]
fn forgetting_a_text_shows_it_asks_and_keeps_no_trace_of_the_command() {
    let client = ClientFixture::new();
    type_lines(&client, &[], &["My password is SwordFish.", "/search swordfish", "Nice day"]);
    let mut terminal = client.terminal(&[]);
    terminal.enter("Is swordfish safe?");

    terminal.enter("/forget swordfish");
    terminal.expect("My password is SwordFish.");
    terminal.expect("user: Is swordfish safe?");
    terminal.expect("[y/N]");
    terminal.press("n\r");
    terminal.enter("/history");
    assert_lacks(&client.home.read("history"), "/forget");
    assert!(!client.home.files_holding("SwordFish").is_empty());

    terminal.enter("/FORGET \"swordfish\"");
    testkit::wait_until("it asks again", || terminal.screen().matches("[y/N]").count() == 2);
    terminal.press("y\r");
    terminal.expect("The text is erased");
    terminal.enter("And now?");
    terminal.enter("/quit");
    terminal.finish();

    assert_gone(&client);
    assert_eq!(client.home.files_holding("SwordFish").len(), 0);
    assert_contains(&client.home.read("history"), "Nice day");
    assert_contains(&client.provider.last().to_string(), "And now?");
    assert_lacks(&client.provider.last().to_string(), SECRET);
}

#[test]
fn a_number_is_an_index_unless_it_is_quoted_and_a_script_needs_yes() {
    let client = ClientFixture::new();
    client.run(&["My pin is 7431"]).ok();
    client.run_lines(&["-c", "-y"], "/forget 7431\n").fails(1, "put it in quotes");
    client.run_lines(&["-c"], "/forget \"7431\"\n").fails(1, "pass --yes");
    assert_eq!(client.stored()[0]["content"], "My pin is 7431");

    client.run_lines(&["-c", "-y"], "/forget \"7431\"\n").ok();
    assert_eq!(client.stored()[0]["content"], "");
}

#[test]
fn an_edited_message_takes_its_first_version_and_its_searches() {
    let searching = Script::call("search_messages", json!({"query": SECRET}));
    let client = ClientFixture::playing([searching]);
    let lines = ["Is swordfish safe?", "/edit Is that safe?", "/forget #5", "Next"];
    type_lines(&client, &["-y"], &lines);

    assert_gone(&client);
    assert_contains(&client.provider.last().to_string(), "Next");
    assert_lacks(&client.provider.last().to_string(), SECRET);
}

#[test]
fn deleting_a_session_takes_its_typed_lines_and_unsent_input() {
    let client = ClientFixture::new();
    type_lines(&client, &[], &["swordfish", "/note Mind the swordfish", "/rename Of swordfish"]);
    let id = client.only_session();
    client.home.write(&format!("state/unsent/{id}-1.txt"), "more on swordfish");
    type_lines(&client, &[], &["Something else"]);

    assert_contains(&client.run(&["delete", &id]).ok().err, "Deleted");
    assert_gone(&client);
    assert_contains(&client.home.read("history"), "Something else");
}

#[test]
fn with_a_shared_server_the_files_on_this_machine_are_reached_too() {
    let client = ClientFixture::new();
    let elsewhere = Home::default();
    let server =
        Daemon::http(elsewhere.command(crate::fixture::CLIENT).args(["--as-server", "--no-auth"]));
    let url = server.url();
    type_lines(&client, &["--server", &url], &["Mind the swordfish"]);
    assert_eq!(client.home.files_holding(SECRET), [client.home.path("history")]);

    client.run(&["delete", "Mind the", "-y", "--server", &url]).ok();
    assert_gone(&client);
    assert_eq!(elsewhere.files_holding(SECRET).len(), 0);
}

#[test]
fn erasing_a_user_takes_all_of_theirs_and_nothing_of_another() {
    let client = ClientFixture::new();
    type_lines(
        &client,
        &["--user", "ada"],
        &["swordfish", "/remember swordfish", "/nosuch swordfish"],
    );
    type_lines(&client, &[], &["otter"]);
    client.home.write("sessions/users/ada/.tmpAb12Cd", SECRET);

    Run::of(&mut client.bare_command(&["--as-server", "prune", "--erase-user", "ada", "-y"]), "")
        .ok();
    assert_gone(&client);
    assert_contains(&client.home.read("history"), "otter");
    assert_eq!(client.stored()[0]["content"], "otter");
}

#[test]
fn it_does_not_say_erased_while_a_reader_keeps_the_text_in_the_log() {
    let client = ClientFixture::new();
    let store = ["--store", "sqlite:chat.db"];
    client.run(&[&store[..], &[SECRET]].concat()).ok();
    let reader = rusqlite::Connection::open(client.home.path("chat.db")).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM chatbot_messages").unwrap();

    let run =
        client.run_lines(&[&store[..], &["-c"]].concat(), "/forget 0\n").fails(1, "not gone yet");
    assert_contains(&run.err, "chat.db or its WAL");
    assert_lacks(&run.err, "erased");

    reader.execute_batch("COMMIT").unwrap();
    client.run(&[&["sessions"], &store[..]].concat()).ok();
    assert_gone(&client);
}
