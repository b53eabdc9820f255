//! `POST /v1/responses`, and other people's clients.

use super::served::{KEY, SESSION, Served, texts_in};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::{Value, json};
use testkit::{
    Run, interop,
    provider::{Script, event, words},
};

/// The response, and its chat.
#[track_caller]
fn respond(served: &Served, request: Value) -> (Value, String) {
    let reply = served.respond(&request);
    assert_eq!(reply.status(), 200, "{}", reply.text());
    (reply.json(), reply.header(SESSION).to_owned())
}

fn after(previous: &Value, input: &str) -> Value {
    json!({"input": input, "previous_response_id": previous["id"]})
}

fn weather_or_dog(body: &Value) -> Script {
    let last = body["messages"].as_array().unwrap().last().unwrap();
    let text = last["content"].as_str().unwrap();
    let thought = event(json!({"reasoning_content": "Hm."}));
    let function = json!({"name": "weather", "arguments": r#"{"city":"Oslo"}"#});
    let call = event(json!({"tool_calls": [{"index": 0, "id": "call_0", "function": function}]}));
    match text {
        _ if last["role"] == "tool" => Script::text("It rains"),
        _ if text.ends_with("Weather?") => {
            Script::finished([vec![thought], words("Let me look."), vec![call]].concat())
        }
        _ if text.ends_with("my dog called?") && text.contains("Biscuit") => {
            Script::text("Biscuit")
        }
        _ => Script::text("Hello there"),
    }
}

#[test]
fn the_usual_clients_each_hold_one_chat_with_a_tool_and_share_a_memory() {
    let client = ClientFixture::answering(weather_or_dog);
    let served = Served::new(&client, &["--recall", "all"]);
    let Some(python) = interop::python(&client.home, "interop/api_clients.py") else { return };
    let Some(node) = interop::node_script(&client.home, "interop/api_clients.js") else { return };
    let printed = [python, node]
        .map(|mut run| Run::of(run.args([&served.url("/v1"), KEY]), "").ok().out)
        .concat();

    let chats = Vec::from_iter(client.home.session_ids().iter().map(|id| texts_in(&client, id)));
    assert_eq!(printed.lines().count(), 16);
    for name in printed.lines() {
        let own = Vec::from_iter(
            chats.iter().filter(|chat| chat.first().is_some_and(|first| first == name)),
        );
        assert_eq!(own, [&[name, "Hello there", "Weather?", "Let me look.", "rain", "It rains"]]);
    }
}

#[test]
fn a_previous_response_names_its_chat_exactly_and_an_older_one_begins_a_branch() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &[]);
    let (first, id) = respond(&served, json!({"input": "Hi", "instructions": "Only this once."}));
    let (twin, twins_id) = respond(&served, json!({"input": "Hi"}));
    drop(served);

    let served = Served::new(&client, &[]);
    let (second, same) = respond(&served, after(&first, "My PIN is 7431"));
    assert_eq!((&same, &second["previous_response_id"]), (&id, &first["id"]));
    assert_lacks(&client.sent_system(), "Only this once.");
    assert_eq!(respond(&served, after(&twin, "Who am I?")).1, twins_id);
    assert_eq!(client.sent("user"), ["Hi", "Who am I?"]);

    let (_, branch) = respond(&served, after(&first, "Another way"));
    assert_eq!(client.sent("user"), ["Hi", "Another way"]);
    assert_eq!(texts_in(&client, &branch), ["Hi", "ok", "Another way", "ok"]);
    assert_eq!(respond(&served, after(&second, "On")).1, id);
    assert_eq!(client.sent("user"), ["Hi", "My PIN is 7431", "On"]);

    let mut unstored = after(&second, "Off the record");
    unstored["store"] = false.into();
    let (unstored, nowhere) = respond(&served, unstored);
    assert_eq!((client.sent("user").len(), nowhere.as_str()), (3, ""));
    assert!(client.home.files_holding("Off the record").is_empty());
    assert_eq!(
        served.respond(&after(&unstored, "More")).json()["error"]["code"],
        "previous_response_not_found"
    );
}

#[test]
fn a_request_that_failed_is_sent_again_into_the_same_chat() {
    let client = ClientFixture::playing([Script::text("ok"), Script::error(400, "Not now")]);
    let served = Served::new(&client, &[]);
    let (first, id) = respond(&served, json!({"input": "Hi"}));
    assert_eq!(served.respond(&after(&first, "Two")).status(), 400);

    assert_eq!(respond(&served, after(&first, "Two")).1, id);
    assert_eq!(texts_in(&client, &id), ["Hi", "ok", "Two", "ok"]);
}

#[test]
fn system_messages_of_the_input_go_on_to_later_responses_and_to_no_other_chat() {
    let client = ClientFixture::new();
    let input = json!([{"role": "developer", "content": "Speak like a pirate."}, {"role": "user", "content": "Hi"}]);
    let (first, _) = respond(&Served::new(&client, &[]), json!({"input": input}));

    let served = Served::new(&client, &["--recall", "all"]);
    respond(&served, after(&first, "Two"));
    assert!(client.sent_system().starts_with("Speak like a pirate.\nToday"));
    respond(&served, json!({"input": "How does a pirate speak?"}));
    assert_lacks(&client.provider.last().to_string(), "Speak like a pirate");
}

#[test]
fn the_system_messages_that_go_on_are_those_that_the_named_response_had() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &[]);
    let said = |role: &str, text: &str| json!({"role": role, "content": text});
    let rules_after = |previous: &Value| {
        respond(&served, after(previous, "On"));
        client.sent_system().split("\nToday").next().unwrap().to_owned()
    };

    let mut input = vec![
        said("system", "Old rule"),
        said("user", "a"),
        said("assistant", "b"),
        said("user", "c"),
    ];
    let (first, id) = respond(&served, json!({"input": input}));
    input[0] = said("system", "In French");
    input.extend([json!({"id": first["output"][0]["id"]}), said("user", "d")]);
    let (mut latest, same) = respond(&served, json!({"input": input}));
    assert_eq!(same, id);
    for rule in ["In German", "In French"] {
        latest = respond(
            &served,
            json!({"input": [said("system", rule)], "previous_response_id": latest["id"]}),
        )
        .0;
    }
    assert_eq!(rules_after(&latest), "In German\n\nIn French");
    assert_eq!(rules_after(&first), "Old rule");
}

#[test]
fn a_response_ends_before_what_a_later_request_had_the_model_add() {
    let client = ClientFixture::playing(["First", " a time"].map(Script::text));
    let served = Served::new(&client, &[]);
    let (first, _) = respond(&served, json!({"input": "Hi"}));
    let begun = json!([{"role": "assistant", "content": "Once upon"}]);
    respond(&served, json!({"input": begun, "previous_response_id": first["id"]}));

    respond(&served, after(&first, "Another way"));
    assert_eq!(client.sent("assistant"), ["First"]);
}

#[test]
fn a_result_that_answers_no_call_is_refused() {
    let client = ClientFixture::answering(weather_or_dog);
    let served = Served::new(&client, &[]);
    let (first, _) = respond(
        &served,
        json!({"input": "Weather?", "tools": [{"type": "function", "name": "weather"}]}),
    );
    let status = |call: &str, previous: &Value| {
        let input = json!([{"type": "function_call_output", "call_id": call, "output": "rain"}]);
        served.respond(&json!({"input": input, "previous_response_id": previous})).status()
    };
    let call = first["output"].as_array().unwrap().last().unwrap()["call_id"].as_str().unwrap();
    assert_eq!(
        [status("other", &first["id"]), status(call, &Value::Null), status(call, &first["id"])],
        [400, 400, 200]
    );
}

#[test]
fn a_long_chat_keeps_its_first_instructions_until_they_are_erased_and_still_branches() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &[]);
    let input = json!([{"role": "developer", "content": "Speak like a pirate."}, {"role": "user", "content": "Ahoy"}]);
    let (first, id) = respond(&served, json!({"input": input}));
    let mut responses = vec![first];
    for turn in 1..50 {
        let (response, chat) =
            respond(&served, after(&responses[turn - 1], &format!("Turn {turn}")));
        assert_eq!(chat, id);
        assert!(client.sent_system().starts_with("Speak like a pirate.\nToday"));
        responses.push(response);
    }

    let (_, branch) = respond(&served, after(&responses[45], "Another way"));
    assert_eq!(texts_in(&client, &branch)[90..], ["Turn 45", "ok", "Another way", "ok"]);
    let beyond = json!({"id": format!("resp_{id}_500")});
    assert_eq!(served.respond(&after(&beyond, "On")).status(), 404);

    client.run_lines(&["-r", &id, "--yes"], "/forget pirate\n").ok();
    assert_eq!(respond(&served, after(&responses[49], "On")).1, id);
    assert_lacks(&client.sent_system(), "pirate");
}

#[test]
fn an_end_users_chat_keeps_its_projects_model_until_that_project_is_deleted() {
    let client = ClientFixture::new();
    client.run(&["project", "add", "clinic", "--model", "own-model"]).ok();
    let served = Served::new(&client, &[]);
    let request = json!({"input": "Hi", "user": "ada"}).to_string();
    let first =
        served.send_as(KEY, "X-Chatbot-Project: clinic\r\n", "POST /v1/responses", &request);

    let mut latest = first.json();
    for user in [json!("ada"), Value::Null] {
        latest = respond(
            &served,
            json!({"input": "On", "previous_response_id": latest["id"], "user": user}),
        )
        .0;
        assert_eq!(client.take_last_body()["model"], "own-model");
    }
    client.run(&["--yes", "project", "delete", "clinic"]).ok();
    respond(&served, after(&latest, "On"));
    assert_eq!(client.take_last_body()["model"], "gpt-4o-mini");
}

#[test]
fn no_id_reaches_another_persons_chat_or_one_that_is_deleted() {
    let client = ClientFixture::playing([Script::text("Your PIN is 7431")]);
    let served = Served::new(&client, &[]);
    let (adas, id) = respond(&served, json!({"input": "My PIN?", "user": "ada"}));
    let (bobs, _) = respond(&served, json!({"input": "Hi", "user": "bob"}));
    let reference =
        |response: &Value| json!({"type": "item_reference", "id": response["output"][0]["id"]});
    let question = json!({"role": "user", "content": "Say it again"});

    for mut request in [
        after(&adas, "Say it again"),
        json!({"input": [reference(&adas), question]}),
        json!({"input": [reference(&adas), question, reference(&bobs), question]}),
    ] {
        request["user"] = "bob".into();
        assert_eq!(served.respond(&request).status(), 404, "{request}");
    }
    client.run(&["delete", &id]).ok();
    assert_eq!(served.respond(&after(&adas, "Say it again")).status(), 404);
    assert_eq!(client.provider.count(), 2);
}

#[test]
fn a_history_with_references_is_what_the_model_sees_and_brings_back_nothing_erased() {
    let client = ClientFixture::playing(["First", "Second"].map(Script::text));
    let served = Served::new(&client, &[]);
    let user = |text: &str| json!({"role": "user", "content": text});
    let reference = |response: &Value| json!({"id": response["output"][0]["id"]});
    let (first, id) = respond(&served, json!({"input": "It is hunter2"}));
    let (second, _) =
        respond(&served, json!({"input": [user("It is hunter2"), reference(&first), user("Two")]}));
    assert_eq!(client.sent("assistant"), ["First"]);

    client.run_lines(&["-r", &id, "--yes"], "/forget hunter2\n").ok();
    let mut history = vec![
        user("It is hunter2"),
        reference(&first),
        user("Two"),
        reference(&second),
        user("Three"),
    ];
    let (third, same) = respond(&served, json!({"input": history}));
    assert_eq!(same, id);
    assert_lacks(&client.provider.last().to_string(), "hunter2");
    assert!(client.home.files_holding("hunter2").is_empty());

    let shortened = [user("It is hunter2"), reference(&second), user("Other")];
    for request in [json!({"input": shortened}), json!({"input": history, "store": false})] {
        respond(&served, request);
        assert_eq!(client.sent("user")[1], "Two");
        assert_lacks(&client.provider.last().to_string(), "hunter2");
    }
    assert!(client.home.files_holding("hunter2").is_empty());

    history.extend([reference(&third), user("Four")]);
    assert_eq!(respond(&served, json!({"input": history[4..]})).1, id);
    assert_eq!(client.sent("user"), ["Three", "Four"]);
}

#[test]
fn a_stream_that_breaks_off_or_is_cut_says_so() {
    let cut = json!({"choices": [{"delta": {}, "finish_reason": "length"}]});
    let error = json!({"error": {"message": "It broke"}});
    let client = ClientFixture::playing(
        [cut, error]
            .map(|end| Script::Stream([words("Half"), vec![format!("data: {end}\n\n")]].concat())),
    );
    let served = Served::new(&client, &[]);
    let last_event = |input: &str| served.respond(&json!({"input": input, "stream": true})).json();

    assert_eq!(last_event("One")["response"]["incomplete_details"]["reason"], "max_output_tokens");
    let failed = last_event("Two");
    assert_eq!(failed["type"], "response.failed");
    assert_contains(failed["response"]["error"]["message"].as_str().unwrap(), "It broke");
}
