//! When a model reads chats for facts, what it is sent, and what becomes of them.

use crate::fixture::{ClientFixture, FORMATS, assert_contains, assert_lacks};
use serde_json::{Value, json};
use std::sync::atomic::{AtomicBool, Ordering};
use testkit::{
    Mcp, Run,
    provider::{Provider, Script},
    wait_until,
};

const SAID: &str = "Mam alergię na orzechy.";
const FACT: [&str; 3] = ["Cannot eat nuts", "alergię na orzechy", "Suggest a dinner"];

fn noticing_client() -> ClientFixture {
    let client = ClientFixture::new();
    client.configure(json!({"recall": "all"}));
    client
        .provider
        .read_with(|_| Script::facts([FACT, ["Is a pilot", "I fly jets", "Suggest a dinner"]]));
    client
}

fn noticed(client: &ClientFixture) -> Vec<Value> {
    serde_json::from_value(client.run(&["memory", "noticed", "--json"]).ok().json()).unwrap()
}

fn sent_for(client: &ClientFixture, message: &str) -> String {
    client.run(&[message]).ok();
    client.provider.last().to_string()
}

#[test]
fn a_one_shot_run_is_read_before_it_exits_and_its_words_come_when_they_matter() {
    for api in FORMATS {
        let client = noticing_client().speaking(api, json!({"recall": "all"}));
        client.run(&[SAID]).ok();

        let [fact] = noticed(&client).try_into().unwrap();
        assert_eq!(
            [&fact["text"], &fact["quote"], &fact["sessionId"]],
            [FACT[0], FACT[1], &client.only_session()]
        );
        assert_eq!(client.run(&["memory", "--json"]).ok().json(), json!([]));

        let run = client.run_lines(&[], "Suggest a dinner\n/context\n").ok();
        assert_contains(&client.sent("user")[0], SAID);
        assert_lacks(&client.provider.last().to_string(), FACT[0]);
        assert_contains(&run.out, "noticed");
        assert_contains(&run.out, "rank 1 by words");
        assert_lacks(&sent_for(&client, "Good morning!"), "orzechy");
    }
}

#[test]
fn a_kept_fact_is_always_sent_and_a_dropped_one_never() {
    for (command, is_sent) in [("keep", true), ("drop", false)] {
        let client = noticing_client();
        client.run(&[SAID]).ok();
        client.run(&["memory", command, noticed(&client)[0]["id"].as_str().unwrap()]).ok();

        assert_eq!(sent_for(&client, "Good morning!").contains(FACT[0]), is_sent);
        assert_eq!(sent_for(&client, "Suggest a dinner").contains(SAID), is_sent);
        client.run(&["memory", "learn", "--again", "--yes", "--no-review"]).ok();
        assert_eq!(noticed(&client).len(), 0);
    }
}

#[test]
fn a_long_chat_takes_one_call_for_ten_messages_and_usage_counts_them() {
    let client = noticing_client();
    let lines = Vec::from_iter((0..25).map(|number| format!("Remark {number}")));
    client.run_lines(&[], &lines.join("\n")).ok();

    let readings = client.provider.readings();
    assert_eq!(readings.concat(), lines);
    assert!(readings.len() <= 3, "{readings:?}");
    let usage = client.run(&["usage", "--json"]).ok().json();
    assert_eq!(usage["noticing"]["promptTokens"], 11 * readings.len(), "{usage}");
    assert_contains(&client.run(&["usage"]).ok().out, "facts");
}

#[test]
fn a_chat_is_read_when_it_is_left_and_the_next_reply_does_not_wait() {
    let client = noticing_client();
    let answer = json!([{"fact": FACT[0], "quote": FACT[1]}]).to_string();
    client.provider.read_with(move |_| Script::pausing(" ", &answer));
    let mut terminal = client.terminal(&[]);
    terminal.enter(SAID);
    terminal.enter("/new");
    wait_until("the chat is read", || client.provider.readings().len() == 1);

    terminal.enter("Hello");
    wait_until("the next turn is asked for", || client.provider.count() == 2);
    assert_eq!(noticed(&client).len(), 0);
    client.provider.resume();
    wait_until("the fact is stored", || noticed(&client).len() == 1);
}

#[test]
fn a_failure_changes_no_result_and_a_later_run_reads_the_chat() {
    let client = noticing_client();
    let has_failed = AtomicBool::new(false);
    client.provider.read_with(move |_| {
        if has_failed.swap(true, Ordering::SeqCst) {
            Script::facts([FACT])
        } else {
            Script::error(500, "busy")
        }
    });
    let run = client.run(&[SAID]).ok();
    assert_lacks(&run.err, "busy");
    assert_eq!(noticed(&client).len(), 0);

    client.run(&["Hello"]).ok();
    assert_eq!(noticed(&client).len(), 1);
}

#[test]
fn nothing_is_read_unless_recall_is_all_and_learning_is_on() {
    let client = noticing_client();
    client.run(&["project", "add", "quiet"]).ok();
    client.run(&["project", "set", "quiet", "learn", "off"]).ok();
    for flags in [
        &["--recall", "session"][..],
        &["--recall", "off"],
        &["--no-save"],
        &["--project", "quiet"],
    ] {
        client.run(&[flags, &[SAID]].concat()).ok();
    }
    Run::of(client.command(&[SAID]).env("CHATBOT_LEARN", "off"), "").ok();
    client.configure(json!({"recall": "all", "agents": {"shy": {"learn": "off"}}}));
    client.run(&["--agent", "shy", SAID]).ok();
    client.configure(json!({"recall": "all", "learn": "off"}));
    client.run(&[SAID]).ok();
    client.configure(json!({"recall": "all"}));

    client.run(&["Hello"]).ok();
    assert_eq!(client.provider.readings(), [["Hello"]]);
}

#[test]
fn no_provider_reads_an_import_or_what_another_held_until_the_user_asks() {
    let client = noticing_client();
    let other = Provider::playing([]);
    other.read_with(|_| Script::error(500, "down"));
    client.server().session([json!({"role": "user", "content": "Imported"})]);
    Run::of(client.command(&[SAID]).env("OPENAI_BASE_URL", other.url()), "").ok();
    client.home.write("cv.txt", "I am a vegan.");

    client.run(&["-f", "cv.txt", "Proofread"]).ok();
    assert_eq!(client.provider.readings(), [["Proofread"]]);

    client.run(&["memory", "learn", "--yes", "--no-review"]).ok();
    assert_eq!(client.provider.readings()[1..], [["Imported", SAID]]);
    assert_eq!(noticed(&client).len(), 1);
    assert_eq!(client.run(&["memory", "--json"]).ok().json(), json!([]));
}

#[test]
fn an_export_and_a_copy_carry_noticed_facts() {
    let source = noticing_client();
    source.run(&[SAID]).ok();
    let target = noticing_client();
    target.home.write("all.json", source.run(&["export"]).ok().out);
    target.run(&["import", "all.json"]).ok();
    assert_contains(&sent_for(&target, "Suggest a dinner"), SAID);

    source.run(&["--as-server", "copy", "--to", "sqlite:chat.db"]).ok();
    source.home.write(".env", "CHATBOT_STORE=sqlite:chat.db\n");
    assert_contains(&source.run(&["memory", "learn", "--yes"]).ok().err, "nothing new");
    assert_contains(&sent_for(&source, "Suggest a dinner"), SAID);
}
