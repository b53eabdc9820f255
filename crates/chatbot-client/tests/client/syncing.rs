//! Archiving other agents' logs.

use crate::{
    fixture::{ClientFixture, FORMATS, assert_contains, assert_lacks},
    logs::*,
};
use serde_json::json;
use std::fs;

fn text_block(text: &str) -> serde_json::Value {
    json!([{"type": "text", "text": text}])
}

#[test]
fn claude_codes_talk_is_kept_and_all_else_is_counted() {
    let client = ClientFixture::new();
    let key = format!("sk-ant-api03-{}", "aB3".repeat(12));
    let queued = json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Also tests"}});
    let records = [
        with(claude("user", 0, "Caveat"), "/isMeta", true),
        claude("user", 1, format!("<ide_opened_file>a.rs</ide_opened_file>Use {key} now")),
        with(claude("assistant", 2, text_block("Looking")), "/message/id", "m"),
        with(claude("assistant", 3, json!([{"type": "tool_use"}])), "/message/id", "m"),
        claude("user", 4, json!([{"type": "tool_result", "content": "printed"}])),
        with(claude("assistant", 5, text_block("Done")), "/message/id", "m"),
        claude("user", 6, "<command-name>/clear</command-name>"),
        with(claude("user", 7, "Summary"), "/isCompactSummary", true),
        queued,
        json!({"type": "ai-title", "aiTitle": "Keys"}),
        json!({"type": "from-the-future"}),
    ];
    client.log(&claude_log(FIRST), &records);
    let last = claude("user", 8, "Whole").to_string();
    client.log_text(&claude_log(FIRST), &last[..30]);
    let before = client.home.read(&claude_log(FIRST));

    let run = client.run(&["sync"]).ok();
    assert_contains(&run.err, "Found 1 log of Claude Code");
    for line in [
        "Imported 3 new",
        "Masked 1",
        "2: tool calls",
        "4: texts that",
        "1: records of an unknown",
        "1: lines",
    ] {
        assert_contains(&run.out, line);
    }
    assert_eq!(client.talks(), ["Use [REDACTED:OPENAI_KEY] now|Looking\n\nDone|Also tests"]);
    assert_eq!(client.home.files_holding(&key).len(), 1);
    assert_eq!(client.home.read(&claude_log(FIRST)), before);

    let session = &client.listed(&[])[0];
    assert_eq!(session["title"], "Keys");
    assert_eq!(session["createdAt"], at(1));
    assert_eq!(session["source"], "claude-code");
    assert_eq!(session["project"], SHOP);

    client.log_text(&claude_log(FIRST), &format!("{}\n", &last[30..]));
    assert_contains(&client.sync(), "Imported 1 new");
    assert_contains(&client.run(&["sync"]).ok().err, "Nothing is new");
    assert_contains(&client.run(&["sync", "--again"]).ok().out, "Imported 0 new");
    assert_contains(&client.run(&["import", ".claude"]).ok().out, "Imported 0 new");
}

#[test]
fn a_fork_and_a_subagent_give_no_message_twice() {
    for syncs_between in [false, true] {
        let client = ClientFixture::new();
        let shared = [
            claude("user", 1, "one"),
            with(claude("assistant", 2, "two"), "/message/id", "m"),
            with(claude("assistant", 3, "more"), "/message/id", "m"),
        ];
        client.log(&claude_log(FIRST), &shared);
        if syncs_between {
            client.sync();
            fs::remove_file(client.home.path(&claude_log(FIRST))).unwrap();
        }
        client.log(&claude_log(SECOND), &shared);
        client.log(&claude_log(SECOND), &[claude("user", 4, "three")]);
        let subagent = format!(".claude/projects/-shop/{FIRST}/subagents/agent-a1.jsonl");
        client.log(&subagent, &[with(claude("user", 5, "task"), "/isSidechain", true)]);
        client.sync();
        client.run(&["sync", "--again"]).ok();

        assert_eq!(client.talks(), ["one|two\n\nmore", "task", "three"]);
        let [fork, original] = client.listed(&[]).try_into().unwrap();
        assert_eq!(fork["forkedFrom"], original["sessionId"]);
        assert_eq!(fork["forkedAt"], 2);
    }
}

#[test]
fn codexs_rollbacks_forks_and_packed_logs_give_no_message_twice() {
    let client = ClientFixture::new();
    let first = [
        codex("user", 1, "<environment_context>x</environment_context>"),
        codex("user", 1, "yes"),
        json!({"type": "event_msg", "payload": {"type": "user_message", "message": "yes"}}),
        codex("user", 2, "undone"),
        codex_rollback(1),
        codex("user", 3, "yes"),
        json!({"type": "compacted", "payload": {"message": "yes"}}),
        codex("user", 4, "later undone"),
    ];
    client.log(&codex_log(FIRST), &[codex_meta(FIRST, 0)]);
    client.log(&codex_log(FIRST), &first);
    client.sync();
    assert_eq!(client.talks(), ["yes|yes|later undone"]);

    let rest = [codex_rollback(1), codex("assistant", 5, "reply")];
    client.log(&codex_log(FIRST), &rest);
    client
        .log(&codex_log(SECOND), &[with(codex_meta(SECOND, 9), "/payload/forked_from_id", FIRST)]);
    client.log(&codex_log(SECOND), &[&first[..], &rest, &[codex("user", 10, "own")]].concat());
    client.sync();
    assert_eq!(client.talks(), ["own", "yes|yes|reply"]);

    client.log(&codex_log(FIRST), &[codex("user", 6, "last")]);
    let packed = zstd::encode_all(client.home.read(&codex_log(FIRST)).as_bytes(), 0).unwrap();
    client.home.write(".codex/archived_sessions/rollout-1.jsonl.zst", packed);
    fs::remove_file(client.home.path(&codex_log(FIRST))).unwrap();
    assert_contains(&client.sync(), "Imported 1 new");
    assert_eq!(client.talks(), ["own", "yes|yes|reply|last"]);
    assert_lacks(&client.run(&["search", "undone"]).ok().out, "undone");
}

#[test]
fn geminis_log_is_replayed_beside_its_older_file() {
    let client = ClientFixture::new();
    let asked =
        gemini("user", 1, json!([{"text": "one"}, {"text": "<hook_context>old</hook_context>"}]));
    let older = with(gemini_header(), "/messages", json!([asked]));
    client.home.write(&GEMINI_LOG.replace(".jsonl", ".json"), format!("{older:#}"));
    client.home.write(".gemini/tmp/shop/.project_root", SHOP);
    client.log(
        GEMINI_LOG,
        &[gemini_header(), asked, gemini("info", 2, "x"), gemini("gemini", 3, "tw")],
    );
    client.sync();
    assert_eq!(client.talks(), ["one|tw"]);

    client.log(
        GEMINI_LOG,
        &[gemini("gemini", 3, json!({"text": "two"})), gemini("user", 4, "undone")],
    );
    client.sync();
    let compaction = [
        json!({"$rewindTo": "g4"}),
        gemini("user", 5, "<state_snapshot>one</state_snapshot>"),
        gemini("gemini", 6, "Got it. Thanks for the additional context!"),
        gemini("gemini", 7, "two"),
        json!({"$patch": {"removeIds": ["g1", "g3"]}}),
        gemini("user", 8, "one"),
        json!({"$set": {"summary": "Counting"}}),
    ];
    client.log(GEMINI_LOG, &compaction);
    client.sync();
    client.run(&["sync", "--again"]).ok();

    assert_eq!(client.talks(), ["one|two|one"]);
    assert_eq!(client.listed(&["--project", "shop"])[0]["title"], "Counting");
}

#[test]
fn what_was_erased_does_not_come_back() {
    for store in ["sessions", "sqlite:chats.db"] {
        let client = ClientFixture::new();
        client.home.write(".env", format!("CHATBOT_STORE={store}"));
        let title = json!({"type": "ai-title", "aiTitle": "On zebras", "sessionId": FIRST});
        let records = [claude("user", 1, "zebras"), claude("user", 2, "walrus"), title.clone()];
        client.log(&claude_log(FIRST), &records);
        client.sync();
        let forgetting = client.run_lines(&["--yes"], "/forget zebra\n").ok();
        assert_contains(&forgetting.err, "Claude Code's own log may still hold it");

        client.log(&claude_log(FIRST), &[title]);
        client.sync();
        client.run(&["sync", "--again"]).ok();
        assert_lacks(&client.run(&["export"]).ok().out, "zebra");

        client.run(&["delete", "--yes", "walrus"]).ok();
        client.log(&claude_log(SECOND), &records[..2]);
        client.log(&claude_log(FIRST), &[claude("user", 3, "afterwards")]);
        // Another store has its own record of how far the logs were read.
        client.run(&["--as-server", "copy", "--to", "other"]).ok();
        client.home.write(".env", "CHATBOT_STORE=other");
        assert_contains(&client.sync(), "2: messages that you erased here");
        assert_eq!(client.talks(), ["afterwards"]);
        assert_lacks(&client.run(&["export"]).ok().out, "zebra");
    }
}

#[test]
fn a_store_that_was_removed_is_filled_again() {
    let client = ClientFixture::new();
    client.log(&claude_log(FIRST), &[claude("user", 1, "one")]);
    client.sync();
    fs::remove_dir_all(client.home.path("sessions")).unwrap();
    assert_contains(&client.sync(), "Imported 1 new");
}

#[test]
fn a_synced_session_goes_on_here_in_every_format_and_in_its_log() {
    for api in FORMATS {
        let client = ClientFixture::new().speaking(api, json!({}));
        let records =
            [claude("assistant", 1, "a"), claude("assistant", 2, "b"), claude("user", 3, "c")];
        client.log(&claude_log(FIRST), &records);
        client.sync();
        client.run(&["-c", "here"]).ok();
        client.log(&claude_log(FIRST), &[claude("user", 4, "there")]);
        client.run(&["sync", "--again"]).ok();
        assert_eq!(client.talks(), ["a|b|c|here|ok|there"]);
    }
}

#[test]
fn sessions_and_search_filter_by_program_and_project() {
    let client = ClientFixture::new();
    client.run(&["heron here"]).ok();
    client.log(
        &claude_log(FIRST),
        &[with(claude("user", 1, "heron blog"), "/cwd", "/home/ada/blog")],
    );
    client.log(&codex_log(FIRST), &[codex_meta(FIRST, 0), codex("user", 1, "heron shop")]);
    client.sync();

    for (flags, title) in [
        (["--source", "codex"], "heron shop"),
        (["--source", "chatbot"], "heron here"),
        (["--project", "/home/ada/code"], "heron shop"),
        (["--project", "blog"], "heron blog"),
    ] {
        let [session] = client.listed(&flags).try_into().unwrap();
        assert_eq!(session["title"], title);
        let hits = client.run(&["search", "heron", "--json", flags[0], flags[1]]).ok().json();
        assert_eq!(hits.as_array().unwrap().len(), 1);
        assert_eq!(hits[0]["content"], title);
    }
}

#[test]
fn no_logs_is_no_error_and_a_file_that_is_not_understood_is_named() {
    let client = ClientFixture::new();
    assert_contains(&client.run(&["sync"]).ok().err, "Found no logs");

    client.home.write("elsewhere/projects/p/odd.jsonl", "{\"new\": 1}\nnot json\n");
    client.log("moved/sessions/rollout-1.jsonl", &[codex_meta(FIRST, 0), codex("user", 1, "one")]);
    let mut command = client.command(&["sync"]);
    command.env("CLAUDE_CONFIG_DIR", "elsewhere").env("CODEX_HOME", "moved");
    assert_contains(&testkit::Run::of(&mut command, "").ok().out, "odd.jsonl: nothing in it");
    assert_eq!(client.talks(), ["one"]);

    assert_eq!(client.run(&["sync", "my", "calendar"]).ok().out, "ok\n");
}

#[test]
fn the_first_sync_asks_on_a_terminal_and_watching_keeps_at_it() {
    let client = ClientFixture::new();
    client.log(&claude_log(FIRST), &[claude("user", 1, "one")]);
    let mut refusing = client.terminal(&["sync"]);
    refusing.expect("[y/N]");
    refusing.press("n\r");
    refusing.finish();
    assert_eq!(client.session_count(), 0);

    let mut watching = client.terminal(&["sync", "--watch"]);
    watching.expect("[y/N]");
    watching.press("y\r");
    watching.expect("Imported 1 new");
    client.log(&claude_log(FIRST), &[claude("user", 2, "two"), claude("user", 3, "three")]);
    watching.expect("Imported 2 new");
    watching.press("\x03");
    assert_eq!(watching.finish(), 130);
    assert_eq!(client.talks(), ["one|two|three"]);
}

#[test]
fn open_webuis_export_and_aichats_sessions_are_imported_once() {
    let client = ClientFixture::new();
    let messages = json!({
        "a": {"parentId": null, "role": "user", "content": "ask"},
        "b": {"parentId": "a", "role": "assistant", "content": "dropped"},
        "c": {"parentId": "a", "role": "assistant", "content": "<details type=\"reasoning\">hm</details>\nkept"},
    });
    let chat = json!({"title": "Asking", "history": {"currentId": "c", "messages": messages}});
    client
        .home
        .write("in/export.json", json!([{"chat": chat, "created_at": 1_750_000_000}]).to_string());
    let said = "- role: user\n  content: no\n- role: assistant\n  content: '1.10'\n";
    client.home.write("in/sessions/work.yaml", format!("model: m\nmessages:\n{said}"));
    client.home.write("in/config.yaml", "model: m\n");
    assert_contains(&client.run(&["import", "in"]).ok().out, "Imported 4 new");

    let summary =
        "- role: system\n  content: 'This is a summary of the chat history as a recap: x'\n";
    let compressed = format!(
        "compressed_messages:\n{said}messages:\n{summary}- {{role: user, content: more}}\n"
    );
    client.home.write("in/sessions/work.yaml", compressed);
    assert_contains(&client.run(&["import", "in"]).ok().out, "Imported 1 new");
    assert_eq!(client.talks(), ["ask|kept", "no|1.10|more"]);
    assert_eq!(client.listed(&["--source", "open-webui"])[0]["createdAt"], "2025-06-15T15:06:40Z");
}

#[test]
fn a_deleted_codex_session_does_not_come_back_through_its_descendants() {
    let client = ClientFixture::new();
    let fork = |id: &str, of: &str, minute, texts: &[&str], own: &str| {
        let mut records = vec![with(codex_meta(id, minute), "/payload/forked_from_id", of)];
        records.extend(texts.iter().map(|text| codex("user", minute, text)));
        records.push(codex("user", minute + 1, own));
        records
    };
    client.log(&codex_log("a"), &[codex_meta("a", 0), codex("user", 1, "secret")]);
    client.sync();
    client.run(&["-c", "said here"]).ok();
    client.log(&codex_log("a"), &[codex("user", 2, "two")]);
    client.log(&codex_log("b"), &fork("b", "a", 3, &["secret", "two"], "child"));
    client.sync();
    assert_eq!(client.talks(), ["child", "secret|said here|ok|two"]);

    client.run(&["delete", "--yes", "secret"]).ok();
    client.log(&codex_log("c"), &fork("c", "b", 5, &["secret", "two", "child"], "grandchild"));
    let mut subagent = fork("d", "a", 7, &["secret"], "task");
    subagent[0]["payload"]["parent_thread_id"] = "a".into();
    subagent[2]["timestamp"] = "2100-01-01T00:00:00Z".into();
    client.log(&codex_log("d"), &subagent);
    client.sync();
    assert_eq!(client.talks(), ["child", "grandchild", "task"]);
}

#[test]
fn a_damaged_session_is_named_holds_up_no_other_and_catches_up_when_repaired() {
    let client = ClientFixture::new();
    client.log(&claude_log(FIRST), &[claude("user", 1, "one")]);
    client.sync();
    let name = format!("sessions/{}.json", client.only_session());
    let whole = client.home.read(&name);
    client.home.write(&name, "[nonsense]");

    let aside = with(claude("user", 2, "aside"), "/isSidechain", true);
    client.log(&claude_log(FIRST), &[aside, claude("user", 3, "two")]);
    client.log(&claude_log(SECOND), &[claude("user", 4, "other")]);
    let report = client.sync();
    assert_contains(&report, "Imported 1 new");
    assert_contains(&report, &name);

    client.home.write(&name, whole);
    client.sync();
    assert_eq!(client.talks(), ["one|two", "other"]);
}

#[test]
fn a_turn_with_no_text_counts_in_a_rollback_and_a_line_with_no_ending_is_stored_once() {
    let client = ClientFixture::new();
    let image = with(codex("user", 2, ""), "/payload/content", json!([{"type": "input_image"}]));
    let records = [codex_meta(FIRST, 0), codex("user", 1, "kept"), image, codex_rollback(1)];
    client.log(&codex_log(FIRST), &records);

    let part = |minute, text| with(claude("assistant", minute, text), "/message/id", "m");
    client.log_text(&claude_log(FIRST), &format!("{}\n{}", part(1, "a"), part(2, "b")));
    client.sync();
    client.log_text(&claude_log(FIRST), "\n");
    client.sync();
    assert_eq!(client.talks(), ["a\n\nb", "kept"]);
}
