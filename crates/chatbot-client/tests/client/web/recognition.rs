//! Where the API files a history that names no chat, and what the model is then sent.

use super::served::{SESSION, Served, history, texts_in};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::{Value, json};
use testkit::provider::Script;

/// With its reply, it is more than two people would have in common by chance.
const LONG: &str = "My order of two oak chairs and a reading lamp was due on the ninth of March. \
    The tracking page has said that it is at the depot in Leeds ever since, and nobody there \
    answers the telephone. My PIN is 7431.";

fn with_system(prompt: &str, texts: &[&str]) -> Value {
    let mut request = history(texts);
    let system = json!({"role": "system", "content": prompt});
    request["messages"].as_array_mut().unwrap().insert(0, system);
    request
}

#[test]
fn a_resent_history_is_stored_once_and_an_edited_one_is_a_branch() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &[]);
    let id = served.filed_in(&history(&[LONG]));
    assert_eq!(served.filed_in(&history(&[LONG, "ok", "Two"])), id);
    assert_eq!(
        served.filed_in(&with_system("It is noon.", &[LONG, "ok", "Two", "ok", "Three"])),
        id
    );

    let branch = served.filed_in(&history(&[LONG, "ok", "Other"]));
    assert_eq!(texts_in(&client, &id), [LONG, "ok", "Two", "ok", "Three", "ok"]);
    assert_eq!(texts_in(&client, &branch), [LONG, "ok", "Other", "ok"]);
    assert_eq!(client.sent("user"), [LONG, "Other"]);
    assert_contains(&served.get(&format!("/s/{id}/details")).text(), &branch);
    assert_eq!(served.filed_in(&history(&[LONG, "ok", "Other", "ok", "More"])), branch);

    assert_ne!(served.filed_in(&history(&[LONG])), id);
    assert_eq!(client.session_count(), 3);
}

#[test]
fn only_a_long_history_replaces_a_reply() {
    for (first, is_replaced) in [(LONG, true), ("Hi", false)] {
        let client = ClientFixture::playing(["ok", "First try", "Second try"].map(Script::text));
        let served = Served::new(&client, &[]);
        let id = served.filed_in(&history(&[first]));
        served.filed_in(&history(&[first, "ok", "Two"]));

        assert_eq!(served.filed_in(&history(&[first, "ok", "Two"])) == id, is_replaced);
        assert_eq!(client.sent("assistant"), ["ok"]);
        let shown = client.run(&["show", &id]).ok().out;
        assert_eq!(shown.contains("First try"), !is_replaced);
    }
}

#[test]
fn a_short_tail_joins_nothing_and_a_long_one_brings_the_model_nothing() {
    let client = ClientFixture::new();
    client.run_lines(&[], "In the terminal my PIN is 1188\nThanks\n").ok();
    let served = Served::new(&client, &["--recall", "session"]);
    let id = served.filed_in(&history(&["My password is hunter2"]));
    served.filed_in(&history(&["My password is hunter2", "ok", "Thanks"]));

    assert_ne!(served.filed_in(&history(&["Thanks", "ok", "What is my PIN?"])), id);
    assert_eq!(client.sent("user"), ["Thanks", "What is my PIN?"]);
    assert_eq!(client.session_count(), 3);

    served.filed_in(&history(&["My password is hunter2", "ok", "Thanks", "ok", LONG]));
    assert_eq!(served.filed_in(&history(&[LONG, "ok", "What is my password?"])), id);
    assert_lacks(&client.provider.last().to_string(), "hunter2");
    assert!(!client.offered_tools().contains(&"read_messages".to_owned()));
}

#[test]
fn a_greeting_joins_only_the_one_chat_of_the_same_user_and_system_prompt() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &[]);
    let of_user = |user: &str, texts: &[&str]| {
        let mut request = with_system("Desk", texts);
        request["user"] = user.into();
        served.filed_in(&request)
    };
    let adas = of_user("ada@example.com", &["Hi"]);
    let bobs = of_user("bob@example.com", &["Hi"]);
    assert_eq!(of_user("ada@example.com", &["Hi", "ok", "I am Ada"]), adas);
    assert_ne!(of_user("cy@example.com", &["Hi", "ok", "I am Cy"]), bobs);

    let shops = served.filed_in(&with_system("The shop's own prompt", &["Hi"]));
    assert_ne!(served.filed_in(&with_system("A bank", &["Hi", "ok", "My balance?"])), shops);
    assert_eq!(client.home.files_holding("own prompt").len(), 0);
    assert_contains(&client.run(&["project"]).ok().out, "user:ada@example.com");

    let twin = served.filed_in(&with_system("The shop's own prompt", &["Hi"]));
    let third = served.filed_in(&with_system("The shop's own prompt", &["Hi", "ok", "PIN 7431"]));
    assert!(third != shops && third != twin);
    served.complete_in(&twin, &history(&["Who am I?"]));
    assert_eq!(client.sent("user"), ["Hi", "Who am I?"]);
}

#[test]
fn a_retry_or_an_edit_after_a_greeting_does_not_join_anothers_greeting() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &[]);
    served.filed_in(&history(&["Hi"]));
    served.filed_in(&history(&["Hi", "ok", "My PIN is 7431"]));
    let anothers = served.filed_in(&history(&["Hi"]));

    for again in ["My PIN is 7431", "My PIN is 7432"] {
        assert_ne!(served.filed_in(&history(&["Hi", "ok", again])), anothers);
    }
}

#[test]
fn what_was_added_to_a_chat_elsewhere_is_not_sent() {
    let client = ClientFixture::playing([Script::call("search_messages", json!({"query": "x"}))]);
    let served = Served::new(&client, &[]);
    let id = served.filed_in(&history(&["One"]));
    assert_eq!(client.sent("tool").len(), 1);
    client.run_lines(&[&format!("--resume={id}")], "/note An agent's private note\n").ok();

    assert_eq!(served.filed_in(&history(&["One", "ok", "Two"])), id);
    assert_lacks(&client.provider.last().to_string(), "private note");
    assert_eq!(client.sent("tool").len(), 0);
}

#[test]
fn an_erased_message_matches_nothing_and_is_not_stored_again_in_a_named_chat() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &[]);
    let id = served.filed_in(&history(&["My password is hunter2"]));
    client.run_lines(&["-y"], "/forget hunter2\n").ok();

    let newcomers = served.filed_in(&history(&["A newcomer", "ok", "Two"]));
    assert_eq!(texts_in(&client, &newcomers), ["A newcomer", "ok", "Two", "ok"]);
    assert_eq!(client.sent("user"), ["A newcomer", "Two"]);

    let resent = history(&["My password is hunter2", "ok", "Next"]);
    assert_eq!(served.complete_in(&id, &resent).header(SESSION), id);
    assert_lacks(&client.provider.last().to_string(), "hunter2");
    client.run(&["delete", &id]).ok();
    assert_eq!(served.complete_in(&id, &resent).status(), 404);
    assert_eq!(client.home.files_holding("hunter2").len(), 0);
}

#[test]
fn a_long_named_chat_stores_a_repeated_question_again_and_a_failed_one_once() {
    let client = ClientFixture::playing([
        Script::text("ok"),
        Script::text("ok"),
        Script::error(400, "Not now"),
    ]);
    let served = Served::new(&client, &[]);
    let mut texts = ["More", "ok"].repeat(50);
    let id = served.filed_in(&history(&texts[..99]));

    assert_eq!(served.complete_in(&id, &history(&["More"])).status(), 200);
    assert_eq!(served.complete_in(&id, &history(&["Last"])).status(), 400);
    assert_eq!(served.complete_in(&id, &history(&["Last"])).status(), 200);
    texts.extend(["More", "ok", "Last", "ok"]);
    assert_eq!(texts_in(&client, &id), texts);
}

#[test]
fn a_message_whose_indentation_changed_is_a_new_one() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &[]);
    served.filed_in(&history(&[LONG]));
    served.filed_in(&history(&[LONG, "ok", "if x:\nrun()"]));
    let id = served.filed_in(&history(&[LONG, "ok", "if x:\n    run()"]));
    assert_eq!(client.sent("user"), [LONG, "if x:\n    run()"]);
    assert_eq!(texts_in(&client, &id)[2], "if x:\n    run()");
}

#[test]
fn open_webuis_documents_reach_the_model_and_are_stored_as_outside_text() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &[]);
    let mut texts: Vec<&str> = Vec::new();
    for question in ["When is rent due?", "And the deposit?", "Pets?"] {
        let wrapped = format!(
            "### Task:\nAnswer from the context.\n\n<context>\n<source id=\"1\">I am the landlord.\
             </source>\n</context>\n\n{question}"
        );
        served.filed_in(&history(&[&texts[..], &[wrapped.as_str()]].concat()));
        assert_eq!(client.sent("user").last(), Some(&wrapped));
        texts.extend([question, "ok"]);
    }

    assert_eq!(texts_in(&client, &client.only_session()), texts);
    let stored = client.stored();
    assert_contains(stored[4]["attachments"][0]["text"].as_str().unwrap(), "I am the landlord.");
    assert_eq!(stored[5]["outside"], true);
}

#[test]
fn open_webuis_list_of_files_reaches_the_model_and_is_not_stored_as_the_users_words() {
    let client = ClientFixture::new();
    let served = Served::new(&client, &[]);
    let listed = |id: &str| {
        format!(
            "<attached_files>\n<file id=\"{id}\" name=\"lease.txt\"/>\n</attached_files>\n\nWhen is rent due?"
        )
    };
    let first =
        format!("### Task:\n<context>\n<source>Monthly.</source>\n</context>\n\n{}", listed("1"));
    let chat = served.filed_in(&history(&[&first]));
    assert_eq!(served.filed_in(&history(&[&listed("1"), "ok", "Pets?"])), chat);
    assert_eq!(client.sent("user")[0], listed("1"));
    assert_eq!(texts_in(&client, &chat), ["When is rent due?", "ok", "Pets?", "ok"]);

    assert_ne!(served.filed_in(&history(&[&listed("2"), "ok", "Pets?", "ok", "Keys?"])), chat);
}

#[test]
fn the_model_lists_titles_only_where_it_may_recall_those_chats() {
    for (recall, sees_titles) in [("off", false), ("session", false), ("all", true)] {
        let client =
            ClientFixture::playing([Script::text("ok"), Script::call("list_sessions", json!({}))]);
        client.run(&["Another customer's first words"]).ok();
        let other = client.only_session();
        client.run(&["--recall", recall, "List"]).ok();
        assert_contains(&client.sent("tool")[0], &other);
        assert_eq!(client.sent("tool")[0].contains("first words"), sees_titles);
    }
}
