//! Whole requests as snapshots, so that a change to a prompt is a diff that can be read.
//! `INSTA_UPDATE=always cargo test requests::` rewrites them.

use crate::fixture::{ClientFixture, FORMATS, fake_server};
use insta::assert_snapshot;
use serde_json::{Value, json};
use session_core::SessionId;
use testkit::{
    Mcp, Run,
    provider::{Script, contents},
};

const EARLIER_CHAT: &str = "11111111-1111-4111-8111-111111111111";
const SCHEMA: &str = r#"{"type": "object", "required": ["dish"]}"#;

/// As YAML, in which a prompt has its own line breaks.
fn outline(value: &Value, indent: &str) -> String {
    let deeper = format!("{indent}  ");
    match value {
        Value::Object(fields) if !fields.is_empty() => fields
            .iter()
            .map(|(name, value)| format!("\n{indent}{name}:{}", outline(value, &deeper)))
            .collect(),
        Value::Array(items) if items.iter().any(Value::is_object) => items
            .iter()
            .map(|item| format!("\n{indent}- {}", outline(item, &deeper).trim_start()))
            .collect(),
        Value::String(text) if text.contains('\n') => {
            let lines =
                text.split('\n').map(|line| format!("{indent}{line}").trim_end().to_owned());
            format!(" |\n{}", Vec::from_iter(lines).join("\n"))
        }
        other => format!(" {other}"),
    }
}

/// Each request so far, without what differs from run to run.
fn requests(client: &ClientFixture) -> Vec<String> {
    let today = jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date();
    let mut requests = Vec::new();
    for request in client.provider.take_requests() {
        let mut text = outline(&request.json(), "");
        for id in client.home.session_ids().iter().filter(|id| *id != EARLIER_CHAT) {
            text = text.replace(id, "SESSION");
        }
        let text = text.replace(&today.strftime("%A, %Y-%m-%d").to_string(), "WEEKDAY, TODAY");
        requests.push(text.replace(&today.to_string(), "TODAY").trim_start().to_owned());
    }
    requests
}

fn chat(client: &ClientFixture, arguments: &[&str], lines: &str) -> Vec<String> {
    Run::of(client.command(arguments).env("TZ", "UTC"), lines).ok();
    requests(client)
}

fn add_history(client: &ClientFixture) {
    let said = |role, content| json!({"role": role, "content": content, "createdAt": "2026-03-01T12:00:00Z"});
    let messages = json!([
        said("user", "I am allergic to peanuts."),
        said("assistant", "Noted."),
        said("user", "The best dinner in Oslo was the halibut,\nwith brown butter."),
    ]);
    client.home.write(&format!("sessions/{EARLIER_CHAT}.json"), messages.to_string());

    let mut memory = said("system", "Cooks dinner on an induction hob");
    memory["id"] = "a1b2c3".into();
    client
        .home
        .write(&format!("sessions/{}.json", SessionId::MEMORIES), json!([memory]).to_string());
}

#[test]
fn a_turn_with_a_call_in_each_format() {
    for api in FORMATS {
        let call = Script::call("add_system_note", json!({"note": "Rhyme"}));
        let client = ClientFixture::playing([call]).speaking(api, json!({}));
        let [_, after_the_call] = chat(&client, &["Always rhyme"], "").try_into().unwrap();
        assert_snapshot!(format!("format_{api}"), after_the_call);
    }
}

#[test]
fn a_turn_with_all_that_can_be_in_view() {
    let client =
        ClientFixture::playing([Script::text("Soup"), Script::text(r#"{"dish": "Soup"}"#)]);
    add_history(&client);
    client.configure(json!({
        "mcpServers": {"kitchen": fake_server(&["tools=echo", "instructions=Echo first.\nThen answer."])},
        "agents": {
            "cook": {"system": "You are a cook.", "servers": ["kitchen"], "delegates": ["buyer"]},
            "buyer": {"description": "It knows prices."},
        },
    }));
    let flags =
        ["--recall", "all", "-a", "cook", "-s", "Be brief", "-s", "Use grams", "--schema", SCHEMA];
    let arguments = [&flags[..], &["Suggest a dinner like the one in Oslo"]].concat();

    let [_, after_a_misfit] = chat(&client, &arguments, "").try_into().unwrap();
    assert_snapshot!(after_a_misfit);
}

#[test]
fn a_summary_and_the_turn_after_it() {
    let replies =
        ["Lisbon", "Three days", "They plan Lisbon.", "Yes", "They plan Lisbon, by train."];
    let client = ClientFixture::playing(replies.map(Script::text));
    let lines = "Where to?\nHow long?\n/compact\nBy train?\n/compact\nThanks\n";

    let [.., summary, turn] = &chat(&client, &["--lines", "--recall", "off"], lines)[..] else {
        panic!("too few requests");
    };
    assert_snapshot!("summary", summary);
    assert_snapshot!("turn_after_a_summary", turn);
}

#[test]
fn going_on_with_a_cut_reply() {
    let client = ClientFixture::new();
    client.server().session([
        json!({"role": "user", "content": "Count to five"}),
        json!({"role": "assistant", "content": "One, two", "incomplete": true}),
    ]);
    assert_snapshot!(chat(&client, &["-c", "--lines", "--recall", "off"], "/continue\n").concat());
}

#[test]
fn learning_memories() {
    let client = ClientFixture::new();
    add_history(&client);
    client.run(&["memory", "learn", "--yes"]).ok();
    let [reading] = client.provider.reading_bodies().try_into().unwrap();
    assert_snapshot!(
        [contents(&reading, "system"), contents(&reading, "user")].concat().join("\n\n")
    );
}
