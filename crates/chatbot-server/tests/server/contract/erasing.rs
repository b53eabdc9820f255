//! Forgetting, deleting and pruning.

use crate::{
    site::Site,
    support::{Calls, UNKNOWN, assert_contains, contents, said, said_with_id},
};
use serde_json::json;
use testkit::{Mcp, Run};

pub fn delete_and_forget_leave_no_trace(site: &Site) {
    let mut server = site.serve();
    let kept = server.session([
        said("my password is xyzzy42"),
        said_with_id("keep this", "k"),
        json!({"role": "system", "content": "they shared xyzzy42", "summary": {"firstKept": "k"}}),
    ]);
    let deleted = server.session([said("plugh77 is the plan")]);
    let quotation = format!("> in another chat ({kept}): …is xyzzy42");
    let lookup =
        server.session([json!({"role": "tool", "name": "search_messages", "content": quotation})]);
    assert_eq!(server.search("xyzzy42 plugh77", "id").len(), 2);
    assert!(site.holds("xyzzy42"));
    assert!(site.holds("plugh77"));

    server.call("forget_message", json!({"sessionId": kept, "index": 0}));
    server.call("delete_session", json!({"sessionId": deleted}));

    assert!(!site.holds("xyzzy42"));
    assert!(!site.holds("plugh77"));
    assert_eq!(server.search("xyzzy42 keep", "content"), ["keep this"]);
    assert_eq!(contents(&server.messages(&kept)), ["", "keep this", ""]);
    assert_eq!(contents(&server.messages(&lookup)), ["(erased)"]);
    assert_eq!(server.sessions()[1]["title"], "keep this");
}

pub fn prune_says_what_it_will_remove_and_asks(site: &Site) {
    let mut server = site.serve();
    let ancient = json!({"id": UNKNOWN, "title": "Ancient", "createdAt": "2001-01-01"});
    server.call("import_session", ancient);
    let recent = server.session([said("recent")]);

    let mut ada = site.serve_user("ada");
    ada.session([said("gryphon")]);
    assert_eq!(ada.search("gryphon", "id").len(), 1);
    assert!(site.holds("gryphon"));
    site.token(&["laptop", "--user", "ada"]);
    site.token(&["bob"]);

    let unconfirmed = site.run(&["prune", "--older-than", "90d"]).fails(1, "nothing was removed");
    assert_contains(&unconfirmed.out, "Ancient");
    site.run(&["prune", "--older-than", "6m"]).fails(2, "6mo");
    Run::of(&mut site.command(&["prune", "--older-than", "90d"]), "yes\n").ok();
    let erased = site.output(&["prune", "--erase-user", "ada", "--yes"]);
    assert_contains(&erased, "1 sessions with 1 messages, and 1 tokens");

    assert_eq!(server.session_ids(), json!([recent]));
    assert_eq!(ada.session_ids(), json!([]));
    assert!(!site.holds("gryphon"));
    let tokens = site.output(&["token", "list"]);
    assert!(tokens.starts_with("bob\tuser bob"), "{tokens}");
    assert_eq!(tokens.lines().count(), 1, "{tokens}");
}
