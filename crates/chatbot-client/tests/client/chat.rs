//! Turns, sessions and settings.

use crate::fixture::{
    CLIENT, ClientFixture, OWN_TOOLS, assert_contains, assert_lacks, fake_server, started_processes,
};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use std::{
    fs::Permissions,
    io::Read,
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
    time::Duration,
};
use testkit::{
    Mcp, Run, Signal,
    http::Message,
    provider::{Script, contents, words},
};

#[test]
fn a_turn_is_stored_and_picked_up_again() {
    let client = ClientFixture::playing([Script::text("Hello Ada")]);

    let first = Run::of(&mut client.command(&["-s", "be brief", "I am"]), "Ada\n").ok();
    assert_eq!(first.out, "Hello Ada\n");
    assert_eq!(first.err, "");
    assert_eq!(client.provider.last()["model"], "gpt-4o-mini");
    assert_eq!(client.offered_tools(), OWN_TOOLS);

    let id = client.only_session();
    let message = json!({"sessionId": id, "role": "user", "content": "from another host"});
    client.server().text("add_message", message);

    let second = client.run(&["-c", "--json", "who am I?"]).ok().json();
    let usage = json!({"promptTokens": 11, "completionTokens": 7});
    assert_eq!(second, json!({"sessionId": id, "reply": "ok", "usage": usage}));
    assert_eq!(client.sent("user"), ["I am\n\nAda", "from another host\n\nwho am I?"]);
    assert_contains(&client.sent_system(), "be brief");
    assert_eq!(client.stored()[2]["model"], "gpt-4o-mini");

    let bodies = client.provider.bodies();
    let first_messages = bodies[0]["messages"].as_array().unwrap();
    let second_messages = bodies[1]["messages"].as_array().unwrap();
    assert_eq!(first_messages[..], second_messages[..2], "the start must not change");
}

#[test]
fn commands_run_over_mcp_and_stay_out_of_the_transcript() {
    let client = ClientFixture::playing([
        Script::calls(&[
            ("add_system_note", json!({"note": "likes tea", "sessionId": "other"})),
            ("list_sessions", json!("")),
        ]),
        Script::text("Noted"),
        Script::call("end_session", json!({})),
        Script::text("Bye now"),
    ]);

    let run = client.run_lines(&["-v"], "remember tea\nwe are done\nnever read\n").ok();
    let id = client.only_session();
    assert_contains(&client.sent_system(), "likes tea");
    let listing = &client.sent("tool")[1];
    assert_contains(listing, &id);
    assert_contains(&run.err, &format!("-r {id}"));
    assert_contains(&run.err, "marked for termination");

    let [server] = started_processes(&run.err).try_into().expect("one server was started");
    assert!(!testkit::is_running(server));

    let transcript = json!([
        {"role": "system", "content": "likes tea"},
        {"role": "assistant", "content": "Noted"},
        {"role": "assistant", "content": "Bye now"},
    ]);
    assert_eq!(client.server().call("get_transcript", json!({"sessionId": id})), transcript);
}

#[test]
fn leaving_needs_no_model_and_removes_an_empty_session() {
    let client = ClientFixture::new();

    for input in ["quit\nhello\n", " Exit \r\n", "stop", "/quit\n", ""] {
        assert_contains(&client.run_lines(&["-v"], input).ok().err, "marked for termination");
    }
    client.run(&[]).fails(2, "the prompt is empty");

    assert_eq!(client.provider.count(), 0);
    assert_eq!(client.session_count(), 0);
}

/// Holds one turn, and returns the id of its session.
fn session_of_turn(client: &ClientFixture, arguments: &[&str]) -> String {
    let report = Run::of(client.command(arguments).arg("--json"), "").ok().json();
    report["sessionId"].as_str().unwrap().to_owned()
}

#[test]
fn sessions_are_found_by_id_prefix_or_title() {
    let client = ClientFixture::new();
    let apples = session_of_turn(&client, &["about apples"]);
    let pears = session_of_turn(&client, &["about pears"]);

    for name in [&apples[..8], "APPLES", &apples.to_uppercase()] {
        assert_eq!(session_of_turn(&client, &["-r", name, "more"]), apples);
    }
    client.run(&["-r", "about", "x"]).fails(1, &apples).fails(1, &pears);
    client.run(&["-r", "plums", "x"]).fails(1, "not found").fails(1, &pears);
    assert_eq!(client.run(&["sessions", "--json"]).ok().json()[0]["count"], 8);
    assert_contains(&client.run(&["show", "pears"]).ok().out, "about pears\n");

    client.run(&["delete", &apples]).ok();
    assert_eq!(client.only_session(), pears);
}

#[test]
fn slash_commands_move_between_sessions_and_manage_notes() {
    let client = ClientFixture::new();
    let lines = "/note first\n/note second\n/notes drop 1\none\n/rename Plans\n\
        /new\ntwo\n/sessions\n\
        /resume Plans\n/etc/hosts is odd\n/history\n/help\n";

    let run = client.run_lines(&[], lines).ok();
    assert_eq!(client.sent("user"), ["one", "/etc/hosts is odd"]);
    assert_contains(&client.sent_system(), "second");
    assert_lacks(&client.sent_system(), "first");
    assert_contains(&run.out, "Plans  (just now");
    // Piped input is not echoed, so only `/history` can have shown this.
    assert_contains(&run.out, "/etc/hosts is odd");
    assert_contains(&run.out, "/compact");

    client.run_lines(&[], "/hsitory\n").fails(1, "did you mean /history?");
    assert_eq!(client.provider.count(), 3);
    assert_eq!(client.session_count(), 2);
}

#[test]
fn retry_edit_undo_and_fork_destroy_nothing() {
    let client = ClientFixture::playing(["r1", "r2", "r3", "r4", "r5"].map(Script::text));

    let run = client.run_lines(&[], "q1\n/retry\nq2\n/edit q2b\n/undo\nq3\n/history all\n").ok();
    assert_eq!(client.sent("user"), ["q1", "q3"]);
    assert_eq!(client.sent("assistant"), ["r2"]);
    assert_eq!(run.out.matches("retracted").count(), 5, "{}", run.out);

    let original = client.only_session();
    let before = client.stored();
    client.run_lines(&["-c"], "/fork 2\nelsewhere\n").ok();
    assert_eq!(client.sent("assistant"), ["r1"]);
    assert_eq!(client.home.stored(&original), before);
}

#[test]
fn attachments_are_stored_and_bad_ones_refused_by_name() {
    let client = ClientFixture::new();
    client.home.write("my notes.txt", "\u{feff}line one\r\n");
    let photo = client.home.write("photo", crate::fixture::PNG);
    client.home.write("tool.bin", b"\x7fELF\0");
    client.home.write("huge.txt", "x".repeat(5 << 20));

    client.run_lines(&["-f", "photo"], "/attach my notes.txt\nlook\n").ok();
    std::fs::remove_file(photo).unwrap();
    client.run(&["-c", "again"]).ok();
    let parts = &client.provider.last()["messages"][1]["content"];
    assert_contains(parts[0]["text"].as_str().unwrap(), "\"my notes.txt\">\nline one\n\n");
    assert_contains(
        parts[1]["image_url"]["url"].as_str().unwrap(),
        "data:image/png;base64,iVBORw0K",
    );

    client.run(&["-f", "tool.bin", "x"]).fails(1, "tool.bin: it is a binary");
    client.run(&["-f", "huge.txt", "x"]).fails(1, "huge.txt: it is larger");
}

#[test]
fn a_resumed_session_is_told_the_date_and_the_pause() {
    let client = ClientFixture::new();
    let then = Timestamp::now() - SignedDuration::from_hours(72);
    let farewell = json!({"role": "assistant", "content": "See you", "createdAt": then});
    client.server().session([farewell]);

    Run::of(client.command(&["-c", "back"]).env("TZ", "UTC"), "").ok();
    assert_eq!(client.sent("user")[1], "[Time since the previous message: 3 days.]\nback");
    assert_contains(&client.sent_system(), &Timestamp::now().strftime("%Y-%m-").to_string());
}

/// The first server stores the user's message, and dies in place of saying so.
const FLAKY_SERVER: &str = r#"
[ -e died ] && exec "$CLIENT" --as-server
touch died
"$CLIENT" --as-server | while IFS= read -r line; do
    case $line in *'{"count":1,'*) kill -9 0;; esac
    printf '%s\n' "$line"
done
"#;

#[test]
fn an_append_whose_answer_is_lost_is_repeated_once() {
    let client = ClientFixture::new();
    client.home.write("flaky.sh", format!("CLIENT='{CLIENT}'{FLAKY_SERVER}"));

    let run = client.run(&["-v", "--server", "sh flaky.sh", "hello"]).ok();
    assert_eq!(started_processes(&run.err).len(), 2, "{}", run.err);
    assert_eq!(contents(&json!({"messages": client.stored()}), "user"), ["hello"]);
}

/// Answers "resume" at once. Anything else gets a round of calls, and then a reply with no end.
fn work_without_end(body: &Value) -> Script {
    if contents(body, "user").last().unwrap().ends_with("resume") {
        return Script::text("fine");
    }
    let last_message = body["messages"].as_array().unwrap().last().unwrap();
    if last_message["role"] == "tool" {
        return Script::Stall(words("half a reply"));
    }
    Script::calls(&[
        ("s__sleep", json!({"steps": 1})),
        ("add_system_note", json!({"note": "n"})),
        ("s__echo", json!({})),
    ])
}

#[test]
fn a_turn_cut_at_any_point_resumes_into_a_valid_request() {
    let client = ClientFixture::answering(work_without_end);
    client.configure(json!({"mcpServers": {"s": fake_server(&[])}}));
    client.run(&["resume"]).ok();

    let mut random = fastrand::Rng::with_seed(4);
    for signal in [Signal::SIGINT, Signal::SIGKILL].repeat(8) {
        let requests = client.provider.count() + random.usize(0..3);
        let mut work = client.command(&["-c", "-y", "work"]);
        work.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = work.spawn().unwrap();

        testkit::wait_until("the turn has come that far", || client.provider.count() >= requests);
        std::thread::sleep(Duration::from_millis(random.u64(..60)));
        testkit::kill(child.id(), signal);
        assert!(!child.wait().unwrap().success(), "the turn was cut");

        assert_eq!(client.run(&["-c", "resume"]).ok().out, "fine\n");
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly_with_the_reply_stored() {
    let reply = "many words ".repeat(20_000);
    let client = ClientFixture::playing([Script::text(&reply)]);
    let mut command = client.command(&["go"]);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();

    let mut pipe = child.stdout.take().unwrap();
    pipe.read_exact(&mut [0; 4]).unwrap();
    drop(pipe);

    let run = Run::from(child.wait_with_output().unwrap()).ok();
    assert_eq!(run.err, "");
    assert_eq!(client.stored()[1]["content"], reply);
}

#[test]
fn input_that_cannot_be_stored_is_kept_beside_the_store() {
    const REPEATS: usize = 690_000;
    let client = ClientFixture::new();

    let run = Run::of(&mut client.command(&[]), "precious\"".repeat(REPEATS));
    run.fails(1, "the limit is").fails(1, "state/unsent");
    let [kept] = client.home.files_holding("precious").try_into().unwrap();
    assert_eq!(std::fs::read_to_string(kept).unwrap().matches("precious").count(), REPEATS);

    Run::of(&mut client.command(&[]), "x".repeat(7 << 20)).fails(1, "larger than the limit");
}

/// Holds one turn, which must warn of the broken line in `.env`, and returns its request.
#[track_caller]
fn request_of_turn(client: &ClientFixture, command: &mut Command) -> Message {
    assert_contains(&Run::of(command, "").ok().err, "line 2");
    let [request] = client.provider.take_requests().try_into().unwrap();
    request
}

#[test]
fn settings_come_in_order_and_a_foreign_env_file_gets_no_key_of_ours() {
    let client = ClientFixture::new();
    Run::of(&mut client.bare_command(&["hi"]), "").fails(2, "OPENAI_API_KEY");

    let url = client.provider.url();
    let own_settings = format!(
        "\u{feff}export OPENAI_API_KEY=\"sk-pa$s\" \r\n\
         what is this\r\n\
         OPENAI_BASE_URL={url}/chat/completions \r\n\
         OPENAI_MODEL=from-file\r\n"
    );
    client.configure(json!({"model": "from-config"}));
    client.home.write(".env", own_settings);
    client.home.write("project/.env", format!("OPENAI_BASE_URL={url}\nCHATBOT_STORE=stolen"));

    let request = request_of_turn(&client, &mut client.bare_command(&["hi"]));
    assert_eq!(request.path(), "/v1/chat/completions");
    assert_eq!(request.json()["model"], "from-file");
    assert_eq!(request.header("authorization"), "Bearer sk-pa$s");

    let mut command = client.bare_command(&["hi"]);
    command.env("OPENAI_MODEL", "from-env");
    assert_eq!(request_of_turn(&client, &mut command).json()["model"], "from-env");
    command.args(["-m", "from-flag"]);
    assert_eq!(request_of_turn(&client, &mut command).json()["model"], "from-flag");

    let mut command = client.bare_command(&["hi"]);
    command.current_dir(client.home.path("project")).env("OPENAI_API_KEY", "sk-mine");
    assert_eq!(request_of_turn(&client, &mut command).header("authorization"), "");
    assert_eq!(client.session_count(), 4);
}

#[test]
fn copy_hands_the_last_reply_to_the_clipboard() {
    let client = ClientFixture::playing([Script::text("**as written**")]);
    let program = client.home.write("bin/pbcopy", "#!/bin/sh\n/bin/cat > clipboard\n");
    std::fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap();

    let mut command = client.command(&["--lines", "-q"]);
    command.env("PATH", client.home.path("bin"));
    assert_eq!(Run::of(&mut command, "hi\n/copy\n").ok().err, "");
    assert_eq!(client.home.read("clipboard"), "**as written**");
}
