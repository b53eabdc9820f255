//! Search by words.

use crate::{
    site::Site,
    support::{Calls, assert_contains, said},
};
use serde_json::{Value, json};
use testkit::Mcp;

pub fn a_query_is_words_never_syntax(site: &Site) {
    let queries_and_answers = [
        ("c++", "I write C++ at work"),
        ("c#", "C# is next"),
        ("foo-bar", "the foo-bar option"),
        ("don't", "I don’t know"),
        ("ERR_4012", "it failed with err_4012."),
        ("gpt-4o", "we tried GPT-4o"),
        ("\"open", "the door is open"),
        ("AND", "salt and pepper"),
        ("北京", "我们下周去北京开会"),
        ("狗", "我的狗叫小白"),
        ("STRASSE cafe", "Ein Café in der Straße"),
        ("running dogs*", "my dog ran"),
    ];
    let decoys = ["plain C only", "a bar near foo", "it failed with ERR_4013", "东京很大"];

    let mut server = site.serve();
    for (_, answer) in queries_and_answers {
        server.session([said(answer)]);
    }
    for decoy in decoys {
        server.session([said(decoy)]);
    }

    for (query, answer) in queries_and_answers {
        let found = server.search(query, "content");
        assert_eq!(found.first().map(String::as_str), Some(answer), "{query}");
    }
    assert_eq!(server.search("(*) ^:", "content").len(), 0);
}

fn said_in_march(day: u8, text: &str) -> Value {
    json!({"role": "user", "content": text, "createdAt": format!("2026-03-{day:02}T12:00:00Z")})
}

pub fn search_sees_other_processes_and_filters(site: &Site) {
    let mut reader = site.serve();
    let mut writer = site.serve();
    let id = writer.session([said_in_march(1, "early otter"), said_in_march(2, "unrelated")]);
    assert_eq!(reader.search("otter", "content"), ["early otter"]);

    writer.append(&id, &[said_in_march(20, "late otter")]);
    writer.session([said_in_march(25, "other otter")]);
    let early = json!({"query": "otter", "until": "2026-03-01"});
    assert_eq!(reader.found(early, "content"), ["early otter"]);
    let late = json!({"query": "otter", "since": "2026-03-02", "sessionId": id});
    assert_eq!(reader.found(late, "snippet"), ["late «otter»"]);

    assert_contains(&site.output(&["index"]), "4 messages in 2 sessions");
    assert_eq!(reader.search("otter", "content").len(), 3);
}

pub fn a_query_that_is_being_typed_finds_the_words_that_it_begins(site: &Site) {
    let mut server = site.serve();
    server.session([said("a kingfisher dived"), said("50% of the kin")]);
    assert_eq!(server.search("kingf", "content").len(), 0);

    let mut typed = |query| server.found(json!({"query": query, "partial": true}), "snippet");
    assert_eq!(typed("kingf"), ["a «kingfisher» dived"]);
    assert_eq!(typed("kingf ").len() + typed("ki%").len() + typed("k_n").len(), 0);
}
