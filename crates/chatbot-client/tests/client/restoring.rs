//! What was erased stays erased, by whichever way it is offered again.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::json;
use std::process::Stdio;
use testkit::{Daemon, Home, provider::Script, wait_until};

fn export_to(home: &Home, name: &str, client: &ClientFixture) -> String {
    home.write(name, client.run(&["export"]).ok().out).display().to_string()
}

#[test]
fn a_deleted_chat_stays_out_of_an_import_of_any_size_until_it_is_restored() {
    for (length, has_ids) in [(2, true), (2, false), (2_500, true), (2_500, false)] {
        let (client, elsewhere) = (ClientFixture::new(), Home::default());
        let message =
            |number: usize| json!({"role": "user", "content": format!("hunter2 {number}")});
        let file = elsewhere
            .write("chat.json", json!(Vec::from_iter((0..length).map(message))).to_string());
        client.run(&["import", file.to_str().unwrap()]).ok();
        let id = client.only_session();
        let mut file = file.display().to_string();
        if has_ids {
            let mut export = client.run(&["export"]).ok().json();
            for (number, message) in
                export[0]["messages"].as_array_mut().unwrap().iter_mut().enumerate()
            {
                message["id"] = number.to_string().into();
            }
            file = elsewhere.write("export.json", export.to_string()).display().to_string();
        }
        client.run(&["delete", &id]).ok();

        let report = client.run(&["import", &file]).ok().out;
        assert_contains(&report, &format!("Skipped {length}: messages that you erased here"));
        assert_eq!(client.session_count(), 0);
        assert_eq!(client.home.files_holding("hunter2").len(), 0);

        assert_contains(
            &client.run(&["import", "--restore", &file]).ok().out,
            &format!("Imported {length} new"),
        );
        client.run_lines(&["-y", &format!("--resume={id}")], "/forget 1\n").ok();
        client.run(&["import", &file]).ok();
        assert_eq!(client.stored()[1]["content"], "");
        client.run(&["import", "--restore", &file]).ok();
        client.run(&["sessions"]).ok();
        assert_eq!(client.stored().len(), length);
        assert_eq!(client.stored()[1]["content"], "hunter2 1");
    }
}

#[test]
fn the_record_travels_in_an_export_and_holds_no_text() {
    let (laptop, elsewhere) = (ClientFixture::new(), Home::default());
    laptop.run(&["My password is hunter2"]).ok();
    let id = laptop.only_session();
    laptop.run(&["Another chat"]).ok();
    let old = export_to(&elsewhere, "old.json", &laptop);
    laptop.run(&["delete", &id]).ok();
    let new = export_to(&elsewhere, "new.json", &laptop);

    let elements = laptop.run(&["export"]).ok().json();
    assert!(elements[0]["sessionId"].is_string() && elements[1]["sessionId"].is_null());
    assert_lacks(&elsewhere.read("new.json"), "hunter2");
    assert_eq!(laptop.run(&["export", "Another chat"]).ok().json().as_array().unwrap().len(), 1);

    for (order, said) in
        [([&new, &old], "that you erased here"), ([&old, &new], "Erased 1 conversations")]
    {
        let desktop = ClientFixture::new();
        desktop.run(&["import", order[0]]).ok();
        assert_contains(&desktop.run(&["import", order[1]]).ok().out, said);
        assert_eq!(desktop.session_count(), 1);
        assert_eq!(desktop.home.files_holding("hunter2").len(), 0);
    }
}

#[test]
fn a_reply_that_is_arriving_is_not_stored_if_it_holds_the_text_or_was_given_it() {
    let mut late_call = vec![testkit::provider::PAUSE.to_owned()];
    let call = json!({"name": "add_system_note", "arguments": r#"{"note": "hunter2"}"#});
    late_call.push(testkit::provider::event(
        json!({"tool_calls": [{"index": 0, "id": "1", "function": call}]}),
    ));

    for (question, reply) in [
        ("Make a password up", Script::pausing("Use hunter2 ", "today")),
        ("Is hunter2 strong?", Script::pausing("No, ", "hunter2 is not")),
        ("Note hunter2", Script::finished(late_call)),
    ] {
        let client = ClientFixture::playing([reply]);
        let mut command = client.command(&[question]);
        let turn = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let is_spooled =
            || {
                client.home.path("state/replies").read_dir().is_ok_and(|mut all| {
                    all.any(|file| file.unwrap().metadata().unwrap().len() > 0)
                })
            };
        wait_until("the reply has begun", || {
            client.provider.count() == 1 && (question.starts_with("Note") || is_spooled())
        });

        client.run_lines(&["-y"], "/forget hunter2\n").ok();
        client.provider.resume();
        let said = String::from_utf8(turn.wait_with_output().unwrap().stderr).unwrap();
        assert!(said.contains("was erased while it was arriving"), "{said}");
        client.run(&["sessions"]).ok();
        assert_eq!(client.home.files_holding("hunter2").len(), 0, "{question}");
    }
}

#[test]
fn a_killed_reply_goes_when_what_it_answers_was_erased_from_another_machine() {
    for is_whole_chat in [false, true] {
        // A server of the client's own would store the reply as soon as the client is gone.
        let elsewhere = ClientFixture::new();
        let server = Daemon::http(&mut elsewhere.bare_command(&["--as-server", "--no-auth"]));
        let client = ClientFixture::playing([Script::pausing("No, hunter2 ", "is not")]);
        let mut command = client.command(&["--server", &server.url(), "Is hunter2 strong?"]);
        let mut turn = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
        wait_until("the reply is on disk", || !client.home.files_holding("hunter2").is_empty());
        turn.kill().unwrap();
        turn.wait().unwrap();

        if is_whole_chat {
            elsewhere.run(&["delete", &elsewhere.only_session()]).ok();
        } else {
            elsewhere.run_lines(&["-y"], "/forget hunter2\n").ok();
        }
        client.run(&["--server", &server.url(), "sessions"]).ok();
        for machine in [client, elsewhere] {
            assert_eq!(machine.home.files_holding("hunter2").len(), 0);
        }
    }
}
