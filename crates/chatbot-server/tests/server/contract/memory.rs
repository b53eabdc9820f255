//! Memories and recall, through the tools.

use crate::{
    site::Site,
    support::{Calls, assert_contains, said},
};
use serde_json::{Value, json};
use testkit::{Mcp, Rpc};

fn memories_of(server: &mut Rpc) -> Value {
    server.call("list_memories", json!({}))["memories"].take()
}

pub fn memories_are_superseded_exported_and_erased(site: &Site) {
    let mut server = site.serve();
    let chat = server.session([said("We moved to Zanzibar")]);
    let old = server.call("remember", json!({"text": "Lives in York"}));
    let new =
        json!({"text": "Is an islander", "replaces": old["id"], "sessionId": chat, "index": 0});
    let new = server.call("remember", new);

    let memories = memories_of(&mut server);
    assert_eq!(memories.as_array().unwrap().len(), 1);
    assert_eq!(memories[0]["id"], new["id"]);
    assert_eq!(memories[0]["sources"], json!([{"sessionId": chat, "index": 0}]));
    assert_eq!(server.call("list_sessions", json!({})), json!([chat]));
    assert_eq!(memories_of(&mut site.serve_user("ada")), json!([]));

    site.home.write("all.json", site.output(&["export"]));
    site.run(&["import", "all.json", "--user", "ada"]).ok();
    assert_eq!(memories_of(&mut site.serve_user("ada")), memories);
    site.run(&["prune", "--erase-user", "ada", "--yes"]).ok();

    assert_contains(&server.text("recall", json!({"query": "Hello"})), "Is an islander");
    assert!(site.holds("islander"));
    server.call("forget_memory", new);
    assert_eq!(memories_of(&mut server), json!([]));
    std::fs::remove_file(site.home.path("all.json")).unwrap();
    assert!(!site.holds("islander"));
}

pub fn recall_gives_memories_then_passages_and_days(site: &Site) {
    let mut server = site.serve();
    assert_eq!(server.text("recall", json!({"query": "anything"})), "");

    let filler = "Nothing much happens in this sentence. ".repeat(100);
    let long =
        json!({"role": "assistant", "content": format!("{filler}The quokka naps. {filler}")});
    let dated =
        json!({"role": "user", "content": "Explain escrow", "createdAt": "2026-03-01T23:30:00Z"});
    server.session([said("I am allergic to kiwis"), long, said("Die Rechnungen sind bezahlt")]);
    server.session([dated]);
    server.call("remember", json!({"text": "Rows on Sundays"}));

    let prose = server.text("recall", json!({"query": "Where is the quokka?"}));
    let place_of = |words| prose.find(words).unwrap_or_else(|| panic!("{words}: {prose}"));
    assert!(place_of("Rows on Sundays") < place_of("allergic to kiwis"));
    assert!(place_of("allergic to kiwis") < place_of("The quokka naps."));
    assert!(prose.len() < 3_000, "{prose}");

    let short = server.text("recall", json!({"query": "quokka", "maxBytes": 300}));
    assert!((1..=300).contains(&short.len()), "{short}");
    assert_eq!(server.search("Rechnung", "content"), ["Die Rechnungen sind bezahlt"]);

    let now = "2026-03-03T09:00:00+09:00[Nowhere/Known]";
    let yesterday = json!({"query": "What did we discuss yesterday?", "now": now});
    assert_contains(&server.text("recall", yesterday), "> 2026-03-02, user");
    let that_day = json!({"since": "2026-03-02", "until": "2026-03-02", "now": now});
    assert_eq!(server.found(that_day, "content"), ["Explain escrow"]);
}

pub fn withheld_words_are_not_recalled_until_that_is_undone(site: &Site) {
    let mut server = site.serve();
    let text = "My locker code is 7431.";
    let id = server.session([said(text)]);
    let mut words = json!({"sessionId": id, "index": 0, "offset": 0, "length": text.len()});

    for undo in [false, true, false] {
        words["undo"] = undo.into();
        server.call("withhold_words", words.clone());
        let recalled = server.call("recall_details", json!({"query": "What is my locker code?"}));
        assert_eq!(recalled.to_string().contains("7431"), undo, "{recalled}");
        assert_eq!(server.search("7431", "content"), [text]);
    }
}
