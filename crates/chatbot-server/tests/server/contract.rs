//! What every store must do. Each test runs once for each store.

use crate::{Site, UNKNOWN, contents, said};
use serde_json::{Value, json};
use std::time::Duration;
use testkit::{Mcp, Rpc, Signal};

macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {
        mod json {
            $(#[test] fn $test() { super::$test(&crate::Site::default()) })*
        }
        mod sqlite {
            $(#[test] fn $test() { super::$test(&crate::Site::sqlite()) })*
        }
        mod postgres {
            $(#[test] fn $test() { crate::Site::postgres().iter().for_each(super::$test) })*
        }
    };
}

on_every_store!(
    classic_tools_answer_with_their_exact_texts,
    bad_input_is_named_and_adds_nothing,
    any_text_and_any_field_round_trip,
    eight_processes_lose_nothing,
    pipelined_appends_keep_their_order,
    kill_9_loses_no_acknowledged_message,
    browsing_pages_by_last_use,
    context_is_notes_summary_and_tail,
    users_never_see_each_other,
    a_query_is_words_never_syntax,
    search_sees_other_processes_and_filters,
    delete_and_forget_leave_no_trace,
    it_matches_a_plain_model,
    prune_says_what_it_will_remove_and_asks,
);

fn classic_tools_answer_with_their_exact_texts(site: &Site) {
    let mut server = site.serve();
    let id = server.text("start_session", json!({}));
    let session = json!({"sessionId": id});
    assert_eq!(
        server.text("end_session", session.clone()),
        format!("Session {id} marked for termination by client.")
    );
    assert_eq!(
        server.text("add_message", json!({"sessionId": id, "role": "user", "content": "hi"})),
        "Message added successfully."
    );
    assert_eq!(
        server.text("add_system_note", json!({"sessionId": id, "note": "be brief"})),
        "System note added successfully."
    );
    assert_eq!(
        server.call("get_transcript", session),
        json!([said("hi"), {"role": "system", "content": "be brief"}])
    );
    assert_eq!(server.call("list_sessions", json!({})), json!([id]));
    for unknown in [UNKNOWN, "../../etc/passwd"] {
        assert_eq!(
            server.error("get_transcript", json!({"sessionId": unknown})),
            format!("Error: Session with ID {unknown} not found.")
        );
    }
}

fn bad_input_is_named_and_adds_nothing(site: &Site) {
    let mut server = site.serve();
    let id = server.session([]);
    for (tool, mut arguments, expected) in [
        ("add_message", json!({"role": "system", "content": "x"}), "user or assistant"),
        ("add_message", json!({"role": "user", "content": ""}), "not empty"),
        ("add_message", json!({"role": "user", "content": "x".repeat(7 << 20)}), "limit"),
        ("add_system_note", json!({}), "\"note\" is missing"),
        (
            "append_messages",
            json!({"messages": [said("fine"), {"role": "robot", "content": "x"}]}),
            "message 1",
        ),
        ("append_messages", json!({"messages": vec![said("x"); 1_001]}), "at most 1000"),
        ("rename_session", json!({"title": "x".repeat(501)}), "limit"),
        ("search_messages", json!({"query": "x", "since": "soon"}), "\"since\" must be"),
    ] {
        arguments["sessionId"] = id.as_str().into();
        let error = server.error(tool, arguments);
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(server.messages(&id), [] as [Value; 0]);
}

fn any_text_and_any_field_round_trip(site: &Site) {
    let mut server = site.serve();
    let many_words: String = (0..200_000).map(|n| format!("w{n} ")).collect();
    let odd = json!({"role": "tool", "content": "nul\0 ]\"\\ 😀", "id": "a", "createdAt": "2026-03-01T10:30:00+01:00", "x": {"\0": [1.5]}, "index": 0});
    let id = server.session([odd.clone(), said(&many_words), said("\0 title")]);
    let messages = site.serve().messages(&id);
    assert_eq!(messages[0], odd);
    assert_eq!(messages[1]["content"], many_words);
    assert_eq!(server.found(json!({"query": "w199999"}), "sessionId"), [id]);
}

fn eight_processes_lose_nothing(site: &Site) {
    // They also race to create the store.
    let servers: Vec<Rpc> = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| site.serve())).map(|thread| thread.join().unwrap()).into()
    });
    let id = &site.serve().session([]);
    std::thread::scope(|scope| {
        for (writer, mut server) in servers.into_iter().enumerate() {
            scope.spawn(move || (0..100).for_each(|n| drop(server.text("add_message", json!({"sessionId": id, "role": "user", "content": format!("{writer} {n}")})))));
        }
    });
    let messages = site.serve().messages(id);
    assert_eq!(messages.len(), 800);
    for writer in 0..8 {
        let own: Vec<_> = contents(&messages)
            .into_iter()
            .filter(|text| text.starts_with(&format!("{writer} ")))
            .collect();
        assert_eq!(own, Vec::from_iter((0..100).map(|n| format!("{writer} {n}"))));
    }
}

fn pipelined_appends_keep_their_order(site: &Site) {
    let mut server = site.serve();
    let id = server.session([]);
    let request = |n| json!({"jsonrpc": "2.0", "id": 100 + n, "method": "tools/call", "params": {"name": "add_message", "arguments": {"sessionId": id, "role": "user", "content": format!("{n}")}}});
    // The last line has no line end, and stdin closes at once.
    server.write(&(0..200).map(|n| request(n).to_string()).collect::<Vec<_>>().join("\n"));
    server.close_input();
    assert_eq!(std::iter::from_fn(|| server.receive()).count(), 200);
    assert!(server.child.wait().unwrap().success());
    assert_eq!(
        contents(&site.serve().messages(&id)),
        Vec::from_iter((0..200).map(|n| n.to_string()))
    );
}

fn kill_9_loses_no_acknowledged_message(site: &Site) {
    let mut random = fastrand::Rng::with_seed(9);
    let id = site.serve().session([]);
    let padding = "x".repeat(5_000);
    let batch = |n: usize| json!({"sessionId": id, "messages": ([0, 1].map(|k| json!({"role": "user", "content": padding, "id": format!("{}", 2 * n + k)})))});
    let mut acknowledged = 0;
    for _ in 0..20 {
        let mut server = site.serve();
        // The batch that was in flight is sent again, as a client would.
        assert_eq!(
            server.call("append_messages", batch(acknowledged))["count"],
            2 * acknowledged + 2
        );
        acknowledged += 1;
        let (pid, delay) = (server.child.id(), Duration::from_micros(random.u64(..20_000)));
        let killer = std::thread::spawn(move || {
            std::thread::sleep(delay);
            testkit::kill(pid, Signal::SIGKILL);
        });
        while let Some(outcome) = server.try_call("append_messages", batch(acknowledged)) {
            outcome.unwrap();
            acknowledged += 1;
        }
        killer.join().unwrap();
    }
    let messages = site.serve().messages(&id);
    assert!(messages.len() >= 2 * acknowledged);
    assert!(
        messages.iter().enumerate().all(|(n, message)| message["id"] == n.to_string().as_str())
    );
    site.run(&["check"]).ok();
}

fn browsing_pages_by_last_use(site: &Site) {
    let mut server = site.serve();
    let ids = ["one", "two", "three"].map(|text| server.session([said(text)]));
    server.text("start_session", json!({"parent": ids[0]}));
    server.call("rename_session", json!({"sessionId": ids[1], "title": "Second\n\u{1b}"}));
    server.call("append_messages", json!({"sessionId": ids[0], "messages": [said("again")]}));
    let (mut titles, mut cursor) = (Vec::new(), Value::Null);
    for _ in 0..2 {
        let page = server.call("browse_sessions", json!({"limit": "2", "cursor": cursor}));
        titles.extend(page["sessions"].as_array().unwrap().iter().map(|session| {
            (
                session["title"].as_str().unwrap().trim().to_owned(),
                session["count"].as_u64().unwrap(),
            )
        }));
        cursor = page["nextCursor"].clone();
    }
    assert_eq!(titles, [("one".into(), 2), ("three".into(), 1), ("Second".into(), 1)]);
    assert_eq!(cursor, Value::Null);
    let cursor = server.call("browse_sessions", json!({"limit": 1}))["nextCursor"].take();
    let with_delegated =
        server.call("browse_sessions", json!({"cursor": cursor, "delegated": true}));
    assert_eq!(with_delegated["sessions"][0]["parent"], ids[0]);
    // A cursor is good on a server that did not give it, and skips what was deleted since.
    let doomed = server.session([said("doomed")]);
    server.session([said("newest")]);
    let next = json!({"limit": 1, "cursor": server.call("browse_sessions", json!({"limit": 1}))["nextCursor"]});
    let mut other = site.serve();
    assert_eq!(other.call("browse_sessions", next.clone())["sessions"][0]["title"], "doomed");
    other.call("delete_session", json!({"sessionId": doomed}));
    assert_eq!(server.call("browse_sessions", next)["sessions"][0]["title"], "one");
    let newest = other.call("list_sessions", json!({}))[0].take();
    other.call("delete_session", json!({"sessionId": newest}));
    server.call("delete_session", json!({"sessionId": ids[0]}));
    assert_eq!(server.call("list_sessions", json!({})), json!([ids[2], ids[1]]));
}

fn context_is_notes_summary_and_tail(site: &Site) {
    let mut server = site.serve();
    let with_id = |role, text| json!({"role": role, "content": text, "id": text});
    let id = server.session([
        with_id("system", "kept note"),
        with_id("system", "dropped note"),
        with_id("user", "old"),
        with_id("user", "recent"),
        json!({"role": "system", "content": "gist", "summary": {"firstKept": "recent"}}),
        with_id("assistant", "undone"),
        json!({"role": "system", "content": "", "retracts": ["undone", "dropped note"]}),
        with_id("assistant", "latest"),
    ]);
    let context = server.call("read_context", json!({"sessionId": id}));
    assert_eq!(contents(context["notes"].as_array().unwrap()), ["kept note"]);
    assert_eq!(context["summary"]["content"], "gist");
    assert_eq!(contents(context["messages"].as_array().unwrap()), ["recent", "latest"]);
    assert_eq!(server.call("read_context", json!({"sessionId": id, "maxBytes": 1}))["start"], 7);
    assert_eq!(
        server.found(json!({"query": "undone gist old"}), "content"),
        ["old", "recent", "kept note"]
    );
}

fn users_never_see_each_other(site: &Site) {
    let mut ada = Rpc::start(&mut site.command(&["--user", "../Ada"]));
    let id = ada.session([said("private zebra")]);
    for user in ["../ada", "default"] {
        let mut other = Rpc::start(&mut site.command(&["--user", user]));
        assert_eq!(other.call("list_sessions", json!({})), json!([]));
        assert!(other.error("read_messages", json!({"sessionId": id})).contains("not found"));
        assert!(other.found(json!({"query": "zebra"}), "id").is_empty());
    }
    assert_eq!(ada.found(json!({"query": "zebra"}), "sessionId"), [id]);
}

fn a_query_is_words_never_syntax(site: &Site) {
    let mut server = site.serve();
    let pairs = [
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
    pairs
        .iter()
        .map(|pair| pair.1)
        .chain(decoys)
        .for_each(|text| drop(server.session([said(text)])));
    for (query, expected) in pairs {
        assert_eq!(
            server.found(json!({"query": query}), "content").first().map(String::as_str),
            Some(expected),
            "{query}"
        );
    }
    assert!(server.found(json!({"query": "(*) ^:"}), "content").is_empty());
}

fn search_sees_other_processes_and_filters(site: &Site) {
    let (mut reader, mut writer) = (site.serve(), site.serve());
    let on = |day, text| json!({"role": "user", "content": text, "createdAt": format!("2026-03-{day}T12:00:00Z")});
    let id = writer.session([on("01", "early otter"), on("02", "unrelated")]);
    assert_eq!(reader.found(json!({"query": "otter"}), "content"), ["early otter"]);
    writer.call("append_messages", json!({"sessionId": id, "messages": [on("20", "late otter")]}));
    writer.session([on("25", "other otter")]);
    assert_eq!(
        reader.found(json!({"query": "otter", "until": "2026-03-01"}), "content"),
        ["early otter"]
    );
    assert_eq!(
        reader.found(json!({"query": "otter", "since": "2026-03-02", "sessionId": id}), "snippet"),
        ["late «otter»"]
    );
    assert!(site.run(&["index"]).ok().out.contains("4 messages in 2 sessions"));
    assert_eq!(reader.found(json!({"query": "otter"}), "content").len(), 3);
}

fn delete_and_forget_leave_no_trace(site: &Site) {
    let mut server = site.serve();
    let summary =
        json!({"role": "system", "content": "they shared xyzzy42", "summary": {"firstKept": "k"}});
    let kept = server.session([
        said("my password is xyzzy42"),
        json!({"role": "user", "content": "keep this", "id": "k"}),
        summary,
    ]);
    let deleted = server.session([said("plugh77 is the plan")]);
    let lookup = server.session([json!({"role": "tool", "name": "search_messages", "content": format!("> in another chat ({kept}): …is xyzzy42")})]);
    assert_eq!(server.found(json!({"query": "xyzzy42 plugh77"}), "id").len(), 2);
    server.call("forget_message", json!({"sessionId": kept, "index": 0}));
    server.call("delete_session", json!({"sessionId": deleted}));
    assert_eq!(
        [site.home.files_holding("xyzzy42"), site.home.files_holding("plugh77")].concat(),
        [] as [std::path::PathBuf; 0]
    );
    assert_eq!(server.found(json!({"query": "xyzzy42 keep"}), "content"), ["keep this"]);
    assert_eq!(contents(&server.messages(&kept)), ["", "keep this", ""]);
    assert_eq!(contents(&server.messages(&lookup)), ["(erased)"]);
    assert_eq!(server.call("browse_sessions", json!({}))["sessions"][1]["title"], "keep this");
}

/// Random operations through two processes, against vectors in memory.
fn it_matches_a_plain_model(site: &Site) {
    let mut random = fastrand::Rng::with_seed(21);
    let mut servers = [site.serve(), site.serve()];
    // Last used first; each message is its id, and whether it was forgotten.
    let mut model: Vec<(String, Vec<(u32, bool)>)> = Vec::new();
    for _ in 0..250 {
        let server = &mut servers[random.usize(..2)];
        if model.is_empty() || random.u8(..12) == 0 {
            model.insert(0, (server.session([]), Vec::new()));
        }
        let at = random.usize(..model.len());
        let (id, mut messages) = model[at].clone();
        match random.u8(..12) {
            0 => {
                server.call("delete_session", json!({"sessionId": model.remove(at).0}));
            }
            1 => {
                messages.truncate(random.usize(..8));
                let fork =
                    server.call("fork_session", json!({"sessionId": id, "count": messages.len()}));
                model.insert(0, (fork["sessionId"].as_str().unwrap().into(), messages));
            }
            2 if !messages.is_empty() => {
                let index = random.usize(..messages.len());
                server.call("forget_message", json!({"sessionId": id, "index": index}));
                model[at].1[index].1 = true;
            }
            3 | 4 => {
                let (from, limit) = (random.usize(..6), random.usize(..6));
                let page = server
                    .call("read_messages", json!({"sessionId": id, "from": from, "limit": limit}));
                let expected = messages
                    .iter()
                    .skip(from)
                    .take(limit)
                    .map(|&(n, gone)| if gone { String::new() } else { format!("word{n}") });
                assert_eq!(
                    contents(page["messages"].as_array().unwrap()),
                    Vec::from_iter(expected)
                );
            }
            5 | 6 => {
                let n = random.u32(..20);
                let mut found =
                    server.found(json!({"query": format!("word{n}"), "limit": 200}), "sessionId");
                let mut expected: Vec<_> = model
                    .iter()
                    .filter(|(_, messages)| messages.contains(&(n, false)))
                    .map(|(id, _)| id.clone())
                    .collect();
                found.sort();
                expected.sort();
                assert_eq!(found, expected);
            }
            _ => {
                let batch: Vec<u32> = (0..random.usize(..4)).map(|_| random.u32(..20)).collect();
                for &n in &batch {
                    if !messages.iter().any(|known| known.0 == n) {
                        messages.push((n, false));
                    }
                }
                let batch: Vec<_> = batch.iter().map(|n| json!({"role": "user", "content": format!("word{n}"), "id": n.to_string()})).collect();
                assert_eq!(
                    server.call("append_messages", json!({"sessionId": id, "messages": batch}))["count"],
                    messages.len()
                );
                if messages != model[at].1 {
                    model.remove(at);
                    model.insert(0, (id, messages));
                }
            }
        }
        assert_eq!(
            server.call("list_sessions", json!({})),
            Value::from_iter(model.iter().map(|(id, _)| id.as_str()))
        );
    }
}

fn prune_says_what_it_will_remove_and_asks(site: &Site) {
    let mut server = site.serve();
    server.call(
        "import_session",
        json!({"id": UNKNOWN, "title": "Ancient", "createdAt": "2001-01-01"}),
    );
    let recent = server.session([said("recent")]);
    let mut ada = Rpc::start(&mut site.command(&["--user", "ada"]));
    ada.session([said("gryphon")]);
    assert_eq!(ada.found(json!({"query": "gryphon"}), "id").len(), 1);
    site.token(&["laptop", "--user", "ada"]);
    site.token(&["bob"]);

    assert!(
        site.run(&["prune", "--older-than", "90d"])
            .fails(1, "nothing was removed")
            .out
            .contains("Ancient")
    );
    site.run(&["prune", "--older-than", "6m"]).fails(2, "6mo");
    testkit::Run::of(&mut site.command(&["prune", "--older-than", "90d"]), "yes\n").ok();
    assert!(
        site.run(&["prune", "--erase-user", "ada", "--yes"])
            .ok()
            .out
            .contains("1 sessions with 1 messages, and 1 tokens")
    );
    assert_eq!(
        (server.call("list_sessions", json!({})), ada.call("list_sessions", json!({}))),
        (json!([recent]), json!([]))
    );
    assert!(
        site.home.files_holding("gryphon").is_empty()
            && site.run(&["token", "list"]).ok().out.starts_with("bob\tuser bob")
    );
}
