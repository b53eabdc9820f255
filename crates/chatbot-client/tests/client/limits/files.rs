//! Folders, other programs' files, and a hook's input.

use super::{MIB, pipe_to_capped, run_capped};
use crate::{
    fixture::{ClientFixture, assert_contains},
    logs::{FIRST, claude, claude_log, codex, codex_log, codex_meta, with},
};
use serde_json::json;

#[test]
fn the_files_of_an_attached_folder() {
    let client = ClientFixture::new();
    for number in 0..2_000 {
        client.home.write(&format!("notes/{number}.txt"), "x");
    }
    run_capped(&client, &["-f", "notes", "hi"]).ok();
    assert_eq!(client.stored()[0]["attachments"].as_array().unwrap().len(), 2_000);

    client.home.write("notes/more.txt", "x");
    run_capped(&client, &["-f", "notes", "hi"]).fails(1, "limit of 2000 files");
}

#[test]
fn the_text_of_an_attached_folder() {
    let client = ClientFixture::new();
    for number in 0..4 {
        client.home.write(&format!("notes/{number}.txt"), "x".repeat(MIB));
    }
    run_capped(&client, &["-f", "notes", "hi"]).ok();
    assert_eq!(client.stored()[0]["attachments"].as_array().unwrap().len(), 4);

    for number in 4..40 {
        client.home.write(&format!("notes/{number}.txt"), "x".repeat(MIB));
    }
    run_capped(&client, &["-f", "notes", "hi"]).fails(1, "limit of 4");
}

#[test]
fn the_depth_of_an_imported_folder() {
    let client = ClientFixture::new();
    for depth in [6, 7, 200] {
        let chat = json!([{"role": "user", "content": format!("at {depth}")}]);
        client.home.write(&format!("chats/{}a.json", "d/".repeat(depth)), chat.to_string());
    }
    run_capped(&client, &["import", "chats"]).ok();
    assert_eq!(client.talks(), ["at 6"]);
}

#[test]
fn a_line_of_an_agents_log() {
    let padded =
        |minute, bytes| with(claude("user", minute, "Kept"), "/padding", "x".repeat(bytes));
    let client = ClientFixture::new();
    let records = [padded(1, 32 * MIB - 1_000), padded(2, 70 * MIB), claude("user", 3, "After")];
    client.log(&claude_log(FIRST), &records);

    assert_contains(&run_capped(&client, &["sync"]).ok().out, "1: lines that");
    assert_eq!(client.talks(), ["Kept|After"]);
}

#[test]
fn a_hooks_input() {
    let client = ClientFixture::new();
    client.run(&["We chose the quokka as our mascot."]).ok();
    let hook =
        |input| pipe_to_capped(&client, &["hook", "prompt", "-v", "--project", "none"], input).ok();

    let filler = "x ".repeat(20_000);
    for prompt in [format!("Which mascot? {filler}"), format!("{filler} Which mascot?")] {
        assert_contains(&hook(json!({"prompt": prompt}).to_string()).out, "quokka");
    }

    let refused = hook(" ".repeat(65 * MIB));
    assert_eq!(refused.out, "");
    assert_contains(&refused.err, "larger than the limit");
}

/// Each takes some dozens of bytes once it is read, and two in the file.
#[test]
fn the_values_in_a_log() {
    let zeros = |count| format!("[{}0]", "0,".repeat(count));
    let line = |minute, count| {
        let field = "/payload/internal_chat_message_metadata_passthrough";
        let record = with(codex("user", minute, &format!("With {count}")), field, "ZEROS");
        format!("{record}\n").replace("\"ZEROS\"", &zeros(count))
    };
    let client = ClientFixture::new();
    client.log(&codex_log(FIRST), &[codex_meta(FIRST, 0)]);
    client.log_text(&codex_log(FIRST), &(line(1, 3_999_000) + &line(2, 16_000_000)));
    run_capped(&client, &["sync"]).ok();
    assert_eq!(client.talks(), ["With 3999000"]);

    let older =
        format!(r#"{{"sessionId":"1","projectHash":"0","messages":{}}}"#, zeros(17_000_000));
    client.home.write("session.json", older);
    run_capped(&client, &["import", "session.json"]).fails(1, "16,000,000 values");
}
