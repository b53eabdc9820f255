//! How much a user may keep, and how much of it one answer gives.

use super::{MIB, capped};
use crate::{
    site::Site,
    support::{assert_contains, items_of, said, said_with_id},
};
use serde_json::json;
use session_core::SessionId;
use testkit::{Mcp, Rpc};

#[test]
fn tags() {
    let site = Site::default();
    let mut server = Rpc::start(&mut capped(&site));
    let id = server.session([]);
    for number in 0..32 {
        server.call("file_session", json!({"sessionId": id, "tag": format!("t{number}")}));
    }
    let refusal = server.error("file_session", json!({"sessionId": id, "tag": "more"}));
    assert_contains(&refusal, "at most 32 tags");
}

#[test]
fn memories_and_what_is_recalled_of_them() {
    let site = Site::default();
    let memory = |number| {
        let text = format!("Otter {number} {}", "swims ".repeat(160));
        json!({"role": "system", "id": format!("m{number}"), "content": text})
    };
    let stored = json!(Vec::from_iter((1..5_000).map(memory)));
    site.home.write(&format!("sessions/{}.json", SessionId::MEMORIES), stored.to_string());

    let mut server = Rpc::start(&mut capped(&site));
    server.call("remember", json!({"text": "The last that fits"}));
    assert_contains(&server.error("remember", json!({"text": "One more"})), "5000 memories");
    server.call("remember", json!({"text": "In place of another", "replaces": "m1"}));

    let small_talk = server.text("recall", json!({"query": "Thanks"}));
    assert_contains(&small_talk, "In place of another");
    assert!(small_talk.len() <= 2_500, "{}", small_talk.len());
}

#[test]
fn the_size_of_a_recollection() {
    let site = Site::default();
    let mut server = Rpc::start(&mut capped(&site));
    let own_words = |number| String::from_iter((0..100).map(|word| format!(" w{number}x{word}")));
    server.session((0..500).map(|number| said(&format!("Otters swim{}", own_words(number)))));

    let mut bytes_with = |most: Option<usize>| {
        server.text("recall", json!({"query": "Do otters swim?", "maxBytes": most})).len()
    };
    assert!((7_000..=8_800).contains(&bytes_with(None)));
    assert!((100_000..=MIB).contains(&bytes_with(Some(MIB))));
    assert!((100_000..=MIB).contains(&bytes_with(Some(usize::MAX))));
}

#[test]
fn the_messages_that_an_erasure_shows_and_those_that_it_erases() {
    for count in [100, 2_000] {
        let site = Site::default();
        let mut server = Rpc::start(&mut capped(&site));
        server.session(vec![said("The code is swordfish"); count]);

        let preview = server.call("preview_erasure", json!({"text": "swordfish"}));
        assert_eq!(items_of(&preview["found"]).len(), 100);
        assert_eq!(preview["erasure"]["messages"], count);

        server.call("forget_text", json!({"text": "swordfish"}));
        assert!(site.home.files_holding("swordfish").is_empty());
    }
}

/// Past what an erasure looks for elsewhere, the session itself still goes whole.
#[test]
fn erasing_a_session_of_more_words_than_are_looked_for() {
    for count in [190, 1_000] {
        let site = Site::default();
        let mut server = Rpc::start(&mut capped(&site));
        let codes =
            |number| String::from_iter((0..1_000).map(|word| format!("pw{number}x{word} ")));
        let id = server.session([]);
        for first in (0..count).step_by(100) {
            let messages =
                Vec::from_iter((first..count.min(first + 100)).map(|number| said(&codes(number))));
            server.call("append_messages", json!({"sessionId": id, "messages": messages}));
        }

        server.call("delete_session", json!({"sessionId": id}));
        assert!(site.home.files_holding("pw7x7").is_empty());
    }
}

#[test]
fn a_page_of_messages() {
    let site = Site::default();
    let mut server = Rpc::start(&mut capped(&site));
    let id = SessionId::random();
    let messages = Vec::from_iter((0..30_000).map(|number| said_with_id("x", &number.to_string())));
    site.home.write(&format!("sessions/{id}.json"), json!(messages).to_string());

    for limit in [20_000, usize::MAX] {
        let arguments = json!({"sessionId": id, "limit": limit, "maxBytes": 6 * MIB});
        assert_eq!(items_of(&server.call("read_messages", arguments)["messages"]).len(), 20_000);
    }
}

#[test]
fn a_word_at_the_end_of_the_longest_message_is_found() {
    let site = Site::default();
    let mut server = Rpc::start(&mut capped(&site));
    let text = "A short paragraph.\n\n".repeat(MIB / 4) + "Quokka";
    let id = server.session([said(&text)]);

    assert_eq!(server.found(json!({"query": "quokka"}), "sessionId"), [id]);
}
