//! Forks, tags, and bringing back what was taken back.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::{Value, json};
use testkit::{postgres::Postgres, provider::Script};

fn replying(texts: &[&str]) -> ClientFixture {
    ClientFixture::playing(texts.iter().map(|text| Script::text(text)).collect::<Vec<_>>())
}

fn titles(sessions: &Value) -> Vec<&str> {
    sessions.as_array().unwrap().iter().map(|session| session["title"].as_str().unwrap()).collect()
}

#[test]
fn forks_have_names_of_their_own_and_stand_beneath_their_originals() {
    let client = ClientFixture::new();
    let run =
        client.run_lines(&[], "Saga\n/fork\nleft\n/fork 2\n/branches 1\n/fork\n/branches\n").ok();
    let tree: Vec<&str> =
        run.out.lines().filter_map(|line| Some(line.split_once("  (")?.0)).collect();
    assert_eq!(
        tree,
        ["  1  Saga", "  2  └ Saga (fork)", "  3    └ Saga (fork 2)", "* 4  └ Saga (fork 3)"]
    );
    assert_contains(&client.run(&["sessions"]).ok().out, "    └ Saga (fork 2)");
}

#[test]
fn tags_and_origins_filter_and_survive_an_export_on_every_store() {
    let postgres = Postgres::start();
    let stores = ["sessions".to_owned(), "sqlite:a.db".to_owned()];
    for store in stores.into_iter().chain(postgres.as_ref().map(Postgres::url)) {
        let client = ClientFixture::new();
        let run = |arguments: &[&str]| client.run(&[arguments, &["--store", &store]].concat()).ok();
        run(&["--tag", "Billing", "router one"]);
        run(&["router two"]);
        let lines = "router three\n/tag vip\n/tag billing\n/fork\n/tag drop #Billing\n";
        client.run_lines(&["--store", &store], lines).ok();

        assert_eq!(
            titles(&run(&["sessions", "--tag", "billing", "--json"]).json()),
            ["router three", "router one"]
        );
        for query in [&["router"][..], &["--since", "2020-01-01"]] {
            let hits = run(&[&["search", "--tag", "BILLING"], query].concat()).out;
            assert_contains(&hits, "router one");
            assert_lacks(&hits, "router two");
        }
        assert_eq!(run(&["search", "router", "--tag", "none", "--json"]).json(), json!([]));

        let exported = run(&["export"]).out;
        assert_contains(&exported, "\"forkedAt\":2");
        client.home.write("all.json", &exported);
        client.run(&["import", "all.json", "--store", "other"]).ok();
        assert_eq!(client.run(&["export", "--store", "other"]).ok().out, exported);

        client.run_lines(&["-y", "--store", &store], "three vip\n/forget vip\n").ok();
        assert_lacks(&run(&["sessions"]).out, "vip");
    }
}

#[test]
fn redo_takes_back_undos_in_turn_until_something_is_said() {
    let client = replying(&["r1", "r2", "r3", "r4"]);
    client.run_lines(&[], "one\ntwo\n/undo\n/undo\n/redo\n/redo\nthree\n").ok();
    assert_eq!(client.sent("user"), ["one", "two", "three"]);
    assert_eq!(client.sent("assistant"), ["r1", "r2"]);
    client.run_lines(&["-c"], "/undo\nfour\n/redo\n").fails(1, "no undo to take back");
}

#[test]
fn a_restored_message_is_erased_with_its_original() {
    let client = ClientFixture::new();
    client.run_lines(&["-y"], "quokka\n/undo\n/redo\n/forget 3\n").ok();
    assert_eq!(client.home.files_holding("quokka").len(), 0);
}

#[test]
fn an_earlier_reply_can_be_chosen() {
    let client = replying(&["first", "second", "third", "end"]);
    let run = client.run_lines(&[], "go\n/retry\n/retry\n/replies 1\n/replies\non\n").ok();
    assert_contains(&run.out, "* 1  first\n  2  second\n  3  third\n");
    assert_eq!(client.sent("assistant"), ["first"]);
}

#[test]
fn continue_asks_for_the_rest_and_stores_no_words_of_ours() {
    let client = replying(&["Once upon", "a time"]);
    client.run_lines(&[], "/continue\n").fails(1, "no reply to go on with");
    client.run_lines(&[], "tell\n/continue\n").ok();
    assert_contains(client.sent("user").last().unwrap(), "where it stopped");
    let stored: Vec<Value> =
        client.stored().iter().map(|message| message["content"].clone()).collect();
    assert_eq!(stored, ["tell", "Once upon", "a time"]);
}

#[test]
fn the_exported_page_is_whole_and_holds_only_text() {
    let client = replying(&["**So** 2*3*4 <img src=x onerror=y>"]);
    client.run(&["</title><script>"]).ok();
    let page = client.run(&["export", "--format", "html"]).ok().out;
    assert_contains(&page, "<strong>So</strong> 2*3*4 &lt;img");
    assert_contains(&page, "<title>&lt;/title&gt;&lt;script&gt;</title>");
    assert_lacks(&page, "<script");
}

#[test]
fn raw_mode_shows_the_source() {
    let client = replying(&["**one**", "**two**"]);
    let mut terminal = client.terminal(&["--raw"]);
    terminal.enter("a");
    terminal.enter("/raw");
    terminal.enter("b");
    terminal.enter("quit");
    assert_eq!(terminal.finish(), 0);
    assert_contains(&terminal.screen(), "**one**");
    assert_contains(&terminal.screen(), "\ntwo\n");
}
