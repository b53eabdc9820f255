//! Turns, sessions and settings.

use crate::{Desk, started_processes};
use serde_json::json;
use std::{io::Read, process::Stdio, time::Duration};
use testkit::{
    Mcp, Run, Signal,
    provider::{Script, contents, tool_names, words},
};

#[test]
fn a_turn_is_stored_and_picked_up_again() {
    let desk = Desk::playing([Script::text("Hello Ada")]);
    let first = Run::of(&mut desk.command(&["-s", "be brief", "I am"]), "Ada\n").ok();
    assert_eq!((first.out.as_str(), first.err.as_str()), ("Hello Ada\n", ""));
    assert_eq!(desk.provider.last()["model"], "gpt-4o-mini");
    assert_eq!(
        tool_names(&desk.provider.last()),
        ["add_system_note", "list_sessions", "end_session", "search_messages"]
    );
    let id = desk.only_session();
    desk.server().text(
        "add_message",
        json!({"sessionId": id, "role": "user", "content": "from another host"}),
    );

    let second = desk.run(&["-c", "--json", "who am I?"]).ok().json();
    assert_eq!(
        second,
        json!({"sessionId": id, "reply": "ok", "usage": {"promptTokens": 11, "completionTokens": 7}})
    );
    assert_eq!(desk.sent("user"), ["I am\n\nAda", "from another host\n\nwho am I?"]);
    assert!(desk.sent("system")[0].contains("be brief"));
    let bodies = desk.provider.bodies();
    assert_eq!(
        bodies[0]["messages"].as_array().unwrap()[..],
        bodies[1]["messages"].as_array().unwrap()[..2],
        "the start must not change"
    );
    assert_eq!(desk.stored()[2]["model"], "gpt-4o-mini");
}

#[test]
fn commands_run_over_mcp_and_stay_out_of_the_transcript() {
    let desk = Desk::playing([
        Script::calls(&[
            ("add_system_note", json!({"note": "likes tea", "sessionId": "other"})),
            ("list_sessions", json!("")),
        ]),
        Script::text("Noted"),
        Script::call("end_session", json!({})),
        Script::text("Bye now"),
    ]);
    let run = desk.lines(&["-v"], "remember tea\nwe are done\nnever read\n").ok();
    let id = desk.only_session();
    assert!(
        desk.sent("system")[0].contains("likes tea")
            && desk.sent("tool")[1].contains(&id)
            && desk.sent("tool")[1].contains("remember tea")
    );
    assert!(
        run.err.contains(&format!("-r {id}")) && run.err.contains("marked for termination"),
        "{}",
        run.err
    );
    assert!(!started_processes(&run.err).into_iter().any(testkit::is_running));
    let plain = json!([{"role": "system", "content": "likes tea"}, {"role": "assistant", "content": "Noted"}, {"role": "assistant", "content": "Bye now"}]);
    assert_eq!(desk.server().call("get_transcript", json!({"sessionId": id})), plain);
}

#[test]
fn leaving_needs_no_model_and_removes_an_empty_session() {
    let desk = Desk::playing([]);
    for word in ["quit\nhello\n", " Exit \r\n", "stop", "/quit\n", ""] {
        assert!(desk.lines(&["-v"], word).ok().err.contains("marked for termination"));
    }
    desk.run(&[]).fails(2, "the prompt is empty");
    assert_eq!((desk.provider.count(), desk.home.session_ids().len()), (0, 0));
}

#[test]
fn sessions_are_found_by_id_prefix_or_title() {
    let desk = Desk::playing([]);
    let [apples, pears] = ["about apples", "about pears"].map(|text| {
        desk.run(&["--json", text]).ok().json()["sessionId"].as_str().unwrap().to_owned()
    });
    for name in [&apples[..8], "APPLES", &apples.to_uppercase()] {
        assert_eq!(desk.run(&["-r", name, "--json", "more"]).ok().json()["sessionId"], apples);
    }
    desk.run(&["-r", "about", "x"]).fails(1, &apples).fails(1, &pears);
    desk.run(&["-r", "plums", "x"]).fails(1, "not found").fails(1, &pears);
    assert_eq!(desk.run(&["sessions", "--json"]).ok().json()[0]["count"], 8);
    assert!(desk.run(&["show", "pears"]).ok().out.contains("about pears\n"));
    desk.run(&["delete", &apples]).ok();
    assert_eq!(desk.only_session(), pears);
}

#[test]
fn slash_commands_move_between_sessions_and_manage_notes() {
    let desk = Desk::playing([]);
    let script = "/note first\n/note second\n/notes drop 1\none\n/rename Plans\n/new\ntwo\n/sessions\n/resume Plans\n/etc/hosts is odd\n/history\n/help\n";
    let run = desk.lines(&[], script).ok();
    assert_eq!(desk.sent("user"), ["one", "/etc/hosts is odd"]);
    assert!(desk.sent("system")[0].contains("second") && !desk.sent("system")[0].contains("first"));
    assert!(run.out.contains("Plans  (just now") && run.out.contains("/compact"), "{}", run.out);
    desk.lines(&[], "/hsitory\n").fails(1, "did you mean /history?");
    assert_eq!((desk.provider.count(), desk.home.session_ids().len()), (3, 2));
}

#[test]
fn retry_edit_undo_and_fork_destroy_nothing() {
    let desk = Desk::playing(["r1", "r2", "r3", "r4", "r5"].map(Script::text));
    let run = desk.lines(&[], "q1\n/retry\nq2\n/edit q2b\n/undo\nq3\n/history all\n").ok();
    assert_eq!(
        (desk.sent("user"), desk.sent("assistant")),
        (vec!["q1".into(), "q3".into()], vec!["r2".into()])
    );
    assert_eq!(run.out.matches("retracted").count(), 5, "{}", run.out);
    let (id, before) = (desk.only_session(), desk.stored());
    desk.lines(&["-c"], "/fork 2\nelsewhere\n").ok();
    assert_eq!((desk.sent("assistant"), desk.home.stored(&id)), (vec!["r1".into()], before));
}

#[test]
fn attachments_are_stored_and_bad_ones_refused_by_name() {
    let desk = Desk::playing([]);
    desk.home.write("my notes.txt", "\u{feff}line one\r\n");
    desk.home.write("photo", b"\x89PNG\r\n");
    desk.home.write("tool.bin", b"\x7fELF\0");
    desk.home.write("huge.txt", "x".repeat(5 << 20));
    desk.lines(&["-f", "photo"], "/attach my notes.txt\nlook\n").ok();
    std::fs::remove_file(desk.home.path("photo")).unwrap();
    desk.run(&["-c", "again"]).ok();
    let parts = &desk.provider.last()["messages"][1]["content"];
    assert!(parts[0]["text"].as_str().unwrap().contains("\"my notes.txt\">\nline one\n\n"));
    assert_eq!(parts[1]["image_url"]["url"], "data:image/png;base64,iVBORw0K");
    desk.run(&["-f", "tool.bin", "x"]).fails(1, "tool.bin: it is a binary");
    desk.run(&["-f", "huge.txt", "x"]).fails(1, "huge.txt: it is larger");
}

#[test]
fn a_resumed_session_is_told_the_date_and_the_pause() {
    let desk = Desk::playing([]);
    let then = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(72);
    desk.server().session([
        json!({"role": "assistant", "content": "See you", "createdAt": then.to_string()}),
    ]);
    Run::of(desk.command(&["-c", "back"]).env("TZ", "UTC"), "").ok();
    assert_eq!(desk.sent("user")[1], "[Time since the previous message: 3 days.]\nback");
    assert!(
        desk.sent("system")[0].contains(&jiff::Timestamp::now().strftime("%Y-%m-").to_string())
    );
}

#[test]
fn an_append_whose_answer_is_lost_is_repeated_once() {
    let desk = Desk::playing([]);
    // The first server stores the user's message, and dies in place of saying so.
    let script = format!(
        "S={}; [ -e died ] && exec $S --as-server; touch died\n\
         $S --as-server | while IFS= read -r line; do case $line in *'{{\"count\":1}}'*) kill -9 0;; esac; printf '%s\\n' \"$line\"; done",
        env!("CARGO_BIN_EXE_chatbot-client")
    );
    desk.home.write("flaky.sh", script);
    let run = desk.run(&["-v", "--server", "sh flaky.sh", "hello"]).ok();
    assert_eq!(started_processes(&run.err).len(), 2, "{}", run.err);
    assert_eq!(contents(&json!({"messages": desk.stored()}), "user"), ["hello"]);
}

#[test]
fn a_turn_cut_at_any_point_resumes_into_a_valid_request() {
    let desk = Desk::answering(|body| {
        match (
            contents(body, "user").last().unwrap().ends_with("resume"),
            body["messages"].as_array().unwrap().last().unwrap()["role"] == "tool",
        ) {
            (true, _) => Script::text("fine"),
            (false, false) => Script::calls(&[
                ("s__sleep", json!({"steps": 1})),
                ("add_system_note", json!({"note": "n"})),
                ("s__echo", json!({})),
            ]),
            (false, true) => Script::Stall(words("half a reply")),
        }
    });
    desk.configure(json!({"mcpServers": {"s": crate::fake_server(&[])}}));
    desk.run(&["resume"]).ok();
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..16 {
        let before = desk.provider.count();
        let mut child = desk
            .command(&["-c", "-y", "work"])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let requests = random.usize(0..3);
        testkit::wait_until("the turn has come that far", || {
            desk.provider.count() >= before + requests
        });
        std::thread::sleep(Duration::from_millis(random.u64(..60)));
        testkit::kill(child.id(), [Signal::SIGINT, Signal::SIGKILL][round % 2]);
        child.wait().unwrap();
        assert_eq!(desk.run(&["-c", "resume"]).ok().out, "fine\n");
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly_with_the_reply_stored() {
    let reply = "many words ".repeat(20_000);
    let desk = Desk::playing([Script::text(&reply)]);
    let mut child = desk
        .command(&["go"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 4]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    assert_eq!(desk.stored()[1]["content"], reply);
}

#[test]
fn input_that_cannot_be_stored_is_kept_beside_the_store() {
    let desk = Desk::playing([]);
    Run::of(&mut desk.command(&[]), "precious\"".repeat(690_000))
        .fails(1, "the limit is")
        .fails(1, "state/unsent");
    assert_eq!(desk.home.files_holding("precious").len(), 1);
    Run::of(&mut desk.command(&[]), "x".repeat(7 << 20)).fails(1, "larger than the limit");
}

#[test]
fn settings_come_in_order_and_a_foreign_env_file_gets_no_key_of_ours() {
    let desk = Desk::playing([]);
    Run::of(&mut desk.bare(&["hi"]), "").fails(2, "OPENAI_API_KEY");
    let url = desk.provider.url();
    desk.configure(json!({"model": "from-config"}));
    desk.home.write(".env", format!("\u{feff}export OPENAI_API_KEY=\"sk-pa$s\" \r\nwhat is this\r\nOPENAI_BASE_URL={url}/chat/completions \r\nOPENAI_MODEL=from-file\r\n"));
    desk.home.write("project/.env", format!("OPENAI_BASE_URL={url}\nCHATBOT_STORE=stolen"));
    let seen = |command: &mut std::process::Command| {
        assert!(Run::of(command, "").ok().err.contains("line 2"));
        let request = desk.provider.take_requests().remove(0);
        format!(
            "{} {} {}",
            request.path(),
            request.json()["model"],
            request.header("authorization")
        )
    };
    assert_eq!(seen(&mut desk.bare(&["hi"])), "/v1/chat/completions \"from-file\" Bearer sk-pa$s");
    assert!(seen(desk.bare(&["hi"]).env("OPENAI_MODEL", "from-env")).contains("from-env"));
    assert!(
        seen(desk.bare(&["-m", "from-flag", "hi"]).env("OPENAI_MODEL", "from-env"))
            .contains("from-flag")
    );
    assert!(
        !seen(
            desk.bare(&["hi"])
                .current_dir(desk.home.path("project"))
                .env("OPENAI_API_KEY", "sk-mine")
        )
        .contains("Bearer")
    );
    assert_eq!(desk.home.session_ids().len(), 4);
}

#[test]
fn copy_hands_the_last_reply_to_the_clipboard() {
    let desk = Desk::playing([Script::text("**as written**")]);
    let tool = desk.home.write("bin/pbcopy", "#!/bin/sh\n/bin/cat > clipboard\n");
    std::fs::set_permissions(tool, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(
        Run::of(desk.command(&["--lines", "-q"]).env("PATH", desk.home.path("bin")), "hi\n/copy\n")
            .ok()
            .err,
        ""
    );
    assert_eq!(std::fs::read_to_string(desk.home.path("clipboard")).unwrap(), "**as written**");
}
