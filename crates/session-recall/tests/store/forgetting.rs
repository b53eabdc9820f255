//! Erasing one message, and whatever was made from it.

use crate::fixture::*;
use serde_json::json;

#[test]
fn no_byte_of_a_forgotten_message_is_left_and_the_rest_is_whole() {
    on_each_store(|fixture| {
        let id = fixture.start([user("before"), assistant(SECRET), user("after")]);
        let before = fixture.entries(id);
        fixture.assert_secret_is_stored();

        fixture.sessions.forget(id, 1).unwrap();
        fixture.assert_secret_is_gone();

        let after = fixture.entries(id);
        assert_eq!(contents_of(&after), ["before", "", "after"]);
        assert_eq!(after[0], before[0]);
        assert_eq!(after[2], before[2]);
        assert_eq!(fixture.find("after"), ["after"]);

        assert_eq!(fixture.append(id, [user("later")]), 4);
        assert!(fixture.store.check(None).unwrap().findings.is_empty());
    });
}

#[test]
fn forgetting_changes_the_revision_and_neither_date() {
    on_each_store(|fixture| {
        let id = fixture.start([user("title"), user(SECRET)]);
        let info = fixture.sessions.info(id).unwrap();
        let revision = fixture.revision(id);

        fixture.sessions.forget(id, 1).unwrap();
        assert_eq!(fixture.sessions.info(id).unwrap(), info);
        assert_ne!(fixture.revision(id), revision);
    });
}

#[test]
fn a_marker_keeps_only_what_holds_the_transcript_together() {
    on_each_store(|fixture| {
        let call = json!({
            "role": "assistant", "content": SECRET, "id": "a", "createdAt": "2020-01-01T00:00:00Z",
            "name": SECRET, "mood": SECRET, "retracts": ["gone"],
            "attachments": [{"name": SECRET, "mediaType": "text/plain", "text": SECRET}],
            "toolCalls": [{"id": "call", "name": "login", "arguments": SECRET, "x": SECRET}],
        });
        let id = fixture.start_on("2020-01-01", [message(call), tool_result("login", SECRET)]);
        fixture.sessions.forget(id, 0).unwrap();
        fixture.sessions.forget(id, 1).unwrap();

        let call_marker = json!({
            "role": "assistant", "content": "", "id": "a", "createdAt": "2020-01-01T00:00:00Z",
            "forgotten": true, "retracts": ["gone"],
            "toolCalls": [{"id": "call", "name": "login", "arguments": "{}"}],
        });
        let result_marker =
            json!({"role": "tool", "content": "(erased)", "toolCallId": "call", "forgotten": true});
        let entries = fixture.entries(id);
        assert_eq!(entries[0].message, message(call_marker));
        assert_eq!(entries[1].message, message(result_marker));
    });
}

#[test]
fn only_the_summaries_that_cover_it_go() {
    on_each_store(|fixture| {
        let id = fixture.start([
            user("first"),
            summary("earlier", "#1"),
            with_id("target"),
            with_id("next"),
            summary("stops just short", "target"),
            summary("just covers it", "next"),
            summary("names nothing, so covers all", "unknown"),
            note("a note"),
        ]);
        fixture.sessions.forget(id, 2).unwrap();

        let left = ["first", "earlier", "", "next", "stops just short", "", "", "a note"];
        assert_eq!(fixture.contents(id), left);

        let context = fixture.sessions.context(id, usize::MAX, u64::MAX).unwrap();
        assert_eq!(context.summary.unwrap().index, 4);
    });
}

#[test]
fn only_the_lookups_that_came_after_it_go() {
    on_each_store(|fixture| {
        let id = fixture.start([
            lookup("earlier"),
            user(SECRET),
            lookup("later"),
            tool_result("sky", "rain"),
        ]);
        fixture.sessions.forget(id, 1).unwrap();
        assert_eq!(fixture.contents(id), ["earlier", "", "(erased)", "rain"]);
    });
}

#[test]
fn an_earlier_lookup_stays_even_if_it_names_its_own_session() {
    on_each_store(|fixture| {
        let id = fixture.start([]);
        fixture.append(id, [lookup(&id.to_string()), user(SECRET)]);
        fixture.sessions.forget(id, 1).unwrap();
        assert_eq!(fixture.contents(id), [id.to_string(), String::new()]);
    });
}

#[test]
fn lookups_in_other_sessions_go_if_they_name_its_session() {
    on_each_store(|fixture| {
        let id = fixture.start([user(SECRET)]);
        let name = id.to_string();
        let other =
            fixture.start([lookup(&format!("{name} {SECRET}")), lookup("else"), user(&name)]);
        let unrelated = fixture.start([lookup("else")]);
        let revision = fixture.revision(unrelated);
        fixture.assert_secret_is_stored();

        fixture.sessions.forget(id, 0).unwrap();
        fixture.assert_secret_is_gone();
        assert_eq!(fixture.contents(other), ["(erased)", "else", &name]);
        assert_eq!(fixture.revision(unrelated), revision);
    });
}

#[test]
fn a_session_that_was_last_used_before_it_was_said_cannot_quote_it() {
    on_each_store(|fixture| {
        let said = json!({"role": "user", "content": SECRET, "createdAt": noon("2020-06-01")});
        let id = fixture.start_on("2020-01-01", [message(said)]);
        let name = id.to_string();
        let day_before = fixture.start_on("2020-05-31", [lookup(&name)]);
        let same_moment = fixture.start_on("2020-06-01", [lookup(&name)]);

        fixture.sessions.forget(id, 0).unwrap();
        assert_eq!(fixture.contents(day_before), [name]);
        assert_eq!(fixture.contents(same_moment), ["(erased)"]);
    });
}

#[test]
fn a_title_that_came_from_it_gives_way_to_the_next_message() {
    on_each_store(|fixture| {
        for session in [session_store::NewSession::new(), titled(&format!("{SECRET} (fork)"))] {
            let id = fixture.start_as(session, [user(SECRET), assistant("no"), user("next")]);
            fixture.assert_secret_is_stored();

            fixture.sessions.forget(id, 0).unwrap();
            fixture.assert_secret_is_gone();
            assert_eq!(fixture.title(id), "next");
        }
    });
}

#[test]
fn a_title_of_its_own_stays() {
    on_each_store(|fixture| {
        let id = fixture.start_as(titled("Plans"), [user(SECRET)]);
        fixture.sessions.forget(id, 0).unwrap();
        assert_eq!(fixture.title(id), "Plans");
    });
}

#[test]
fn it_reaches_to_the_end_of_a_long_session() {
    on_each_store(|fixture| {
        let id = fixture.start([user(SECRET)]);
        for _ in 0..2 {
            fixture.append(id, vec![user("7"); 1_000]);
        }
        fixture.append(id, [lookup(SECRET)]);
        fixture.assert_secret_is_stored();

        fixture.sessions.forget(id, 0).unwrap();
        fixture.assert_secret_is_gone();
    });
}

#[test]
fn an_index_beyond_the_end_is_refused() {
    on_each_store(|fixture| {
        let id = fixture.start([user("a"), user("b")]);
        assert_invalid(fixture.sessions.forget(id, 2), "no message 2; the session has 2");
        assert_eq!(fixture.contents(id), ["a", "b"]);
    });
}
