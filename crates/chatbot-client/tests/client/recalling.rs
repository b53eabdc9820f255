//! What reaches the model from large files and other days, and search by meaning from the client.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::{Value, json};
use testkit::{
    Mcp, Run, http,
    provider::{Provider, Script, contents},
};

const NEEDLE: &str = "The quokka may be kept on the balcony.";
const AFTER_NEEDLE: &str = "Clause 503 settles";

fn lease() -> String {
    let clause =
        |n| format!("Clause {n} settles matter{n} between the parties.\n").repeat(9) + "\n";
    let mut clauses: Vec<String> = (0..1_000).map(clause).collect();
    clauses[500] += NEEDLE;
    clauses.concat()
}

#[test]
fn a_file_or_a_pipe_larger_than_the_window_is_answered_from_its_passages() {
    let client = ClientFixture::new();
    client.home.write("lease.txt", lease());
    let arguments = ["--context-tokens", "4000", "May I keep a quokka?"];

    client.run(&[&["-f", "lease.txt"], &arguments[..]].concat()).ok();
    assert_contains(&client.sent("user")[0], NEEDLE);
    assert!(client.sent("user")[0].len() < 12_000);

    Run::of(&mut client.command(&arguments), lease()).ok();
    assert_contains(&client.sent("user")[0], NEEDLE);

    client.run(&["-c", "--context-tokens", "4000", "And what of matter777?"]).ok();
    assert_contains(&client.sent("user").concat(), "Clause 777 settles");
}

/// Reads on from where the first quotation is.
fn read_on(body: &Value) -> Script {
    if !contents(body, "tool").is_empty() {
        return Script::text("ok");
    }
    let asked = contents(body, "user").concat();
    let before_needle = asked.split(NEEDLE).next().unwrap();
    let (_, mark) = before_needle.rsplit_once("#0@").unwrap();
    let offset = mark.split(':').next().unwrap();
    Script::call("read_messages", json!({"from": 0, "offset": offset}))
}

#[test]
fn the_model_reads_on_from_a_quotation() {
    let client = ClientFixture::answering(read_on);
    client.home.write("lease.txt", lease());
    client.run(&["--context-tokens", "12000", "-f", "lease.txt", "May I keep a quokka?"]).ok();

    let read = client.sent("tool").concat();
    assert_contains(&read, AFTER_NEEDLE);
    assert_contains(&read, "[To read on: from 0, offset ");
}

#[test]
fn the_model_reads_another_chat_only_under_all_and_that_is_erased_with_it() {
    let client = ClientFixture::answering(|body| {
        if !contents(body, "tool").is_empty() {
            return Script::text("ok");
        }
        let session = contents(body, "user").pop().unwrap();
        Script::call("read_messages", json!({"sessionId": session.lines().last(), "from": 0}))
    });
    let other = client.server().session([json!({"role": "assistant", "content": "hunter2000"})]);

    client.run(&[&other]).ok();
    assert_contains(&client.sent("tool")[0], "only this chat can be read");
    assert_lacks(&client.provider.last().to_string(), "hunter2000");

    client.run(&["--recall", "all", &other[..8]]).ok();
    assert_contains(&client.sent("tool")[0], "hunter2000");

    client.server().call("forget_message", json!({"sessionId": other, "index": 0}));
    assert_eq!(client.home.files_holding("hunter2000").len(), 0);
}

#[test]
fn days_are_those_of_the_users_time_zone() {
    let day = json!({"since": "2026-04-21", "until": "2026-04-21"});
    let client = ClientFixture::playing([Script::call("search_messages", day), Script::text("ok")]);
    for (time, content) in
        [("2026-04-20T16:00:00Z", "Explain escrow"), ("2026-04-21T16:00:00Z", "Explain tides")]
    {
        client.server().session([json!({"role": "user", "content": content, "createdAt": time})]);
    }
    let in_tokyo =
        |arguments: &[&str]| Run::of(client.command(arguments).env("TZ", "JST-9"), "").ok();

    in_tokyo(&["--recall", "all", "What did we talk about on 21 April 2026?"]);
    assert_contains(&client.sent("user")[0], "> 2026-04-21, user, in another chat");
    assert_contains(&client.sent("tool")[0], "Explain escrow");
    assert_lacks(&client.provider.last().to_string(), "tides");

    for search in [
        &["search", "--since", "2026-04-21", "--until", "2026-04-21"][..],
        &["search", "2026-04-21"],
    ] {
        let found = in_tokyo(search).out;
        assert_contains(&found, "Explain escrow");
        assert_lacks(&found, "tides");
    }
    client.run(&["search"]).fails(2, "QUERY");
}

fn embed_pets(body: &Value) -> Script {
    let mut rows = Vec::new();
    for text in body["input"].as_array().unwrap() {
        let is_pet = ["dog", "beagle"].iter().any(|word| text.as_str().unwrap().contains(word));
        rows.push(json!({"embedding": if is_pet { [1, 0] } else { [0, 1] }}));
    }
    Script::Status(200, http::JSON, json!({"data": rows}).to_string())
}

#[test]
fn once_meaning_is_on_an_import_is_embedded_whole() {
    let client = ClientFixture::new();
    let embedder = Provider::answering(embed_pets);
    client.configure(json!({"providers": {"p": {"baseUrl": embedder.url()}}}));
    assert_contains(&client.run(&["memory", "embeddings", "-m", "p:pets"]).ok().err, "is on");

    let reply = |content: String| json!({"role": "assistant", "content": content});
    let mut messages: Vec<_> = (0..900).map(|number| reply(format!("Filler {number}"))).collect();
    messages.push(reply("The beagle is Rex".into()));
    client.home.write("old.json", json!(messages).to_string());
    client.run(&["import", "old.json"]).ok();

    embedder.take_requests();
    let run = client.run_lines(&["--recall", "all"], "What is the dog called?\n/context\n").ok();
    assert_contains(&client.sent("user")[0], "The beagle is Rex");
    assert_contains(&run.out, "because it is close to your message in meaning");
    assert_lacks(&json!(embedder.bodies()).to_string(), "Filler");
    assert_lacks(&run.err, "still reading your chats");
}

#[test]
fn what_is_not_embedded_yet_is_not_missed_in_silence() {
    let client = ClientFixture::new();
    let embedder = Provider::answering(embed_pets);
    client.configure(json!({"providers": {"p": {"baseUrl": embedder.url()}}}));
    client
        .server()
        .session((0..900).map(|n| json!({"role": "user", "content": format!("Item {n}")})));
    client.home.write("sessions/.chatbot/embeddings", "p:pets");

    assert_contains(&client.run(&["--recall", "all", "dog"]).ok().err, "still reading your chats");
    client.run(&["memory", "embeddings"]).ok();
    assert_lacks(&client.run(&["--recall", "all", "dog"]).ok().err, "still reading your chats");
}

#[test]
fn a_large_folder_with_no_cache_is_recalled_from_at_once_and_indexed_meanwhile() {
    let client = ClientFixture::new();
    let planted = ["The code of the boathouses is 7431.", "The boathouse has a red door."];
    for number in 0..3_100 {
        let text = planted
            .get(number)
            .map_or(format!("Some code, number {number}"), |text| (*text).into());
        let name = format!("sessions/11111111-1111-4111-8111-{number:012}.json");
        client.home.write(&name, json!([{"role": "user", "content": text}]).to_string());
    }

    let run = client.run(&["--recall", "all", "What is the boathouse code?"]).ok();
    assert_contains(&run.err, "being indexed");
    for text in planted {
        assert_contains(&client.provider.last().to_string(), text);
    }

    let mut server = client.server();
    testkit::wait_until("all is indexed", || {
        testkit::Mcp::call(&mut server, "recall_details", json!({"query": "boathouse"}))["unindexed"]
            == 0
    });
}
