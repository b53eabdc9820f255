//! `-f` with a recording.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::json;
use testkit::provider::Provider;

const WAV: &[u8] = b"RIFF\x24\0\0\0WAVEfmt the sound itself";

/// The provider of transcription is another than the chat's.
pub fn with_ears(client: &ClientFixture, words: &str) -> Provider {
    let ears = Provider::playing([]);
    ears.hear(words);
    let provider = json!({"baseUrl": ears.url(), "apiKey": "key-of-the-ears"});
    client.configure(json!({"transcription": "ears:whisper", "providers": {"ears": provider}}));
    ears
}

#[test]
fn a_recording_goes_to_its_provider_and_only_its_words_go_on() {
    let client = ClientFixture::new();
    let ears = with_ears(&client, "Buy more lamp oil.");
    client.home.write("Ada's diagnosis.wav", WAV);
    let run = client.run(&["-f", "Ada's diagnosis.wav", "Sum up"]).ok();

    assert_contains(&run.err, &format!("ears:whisper at {}", ears.url()));
    let [request] = ears.recordings().try_into().unwrap();
    assert_eq!(request.header("authorization"), "Bearer key-of-the-ears");
    assert_contains(&request.text(), "the sound itself");
    assert_lacks(&request.text(), "diagnosis");
    assert_contains(&client.sent("user")[0], "Buy more lamp oil.");
    assert_eq!(client.stored()[0]["attachments"][0].get("data"), None);
}

#[test]
fn without_a_provider_or_any_words_it_says_what_to_do() {
    let client = ClientFixture::new();
    client.home.write("memo.wav", WAV);
    client.run(&["-f", "memo.wav", "Sum up"]).fails(1, "config set transcription PROVIDER:MODEL");

    let ears = with_ears(&client, "");
    client
        .run(&["-f", "memo.wav", "Sum up"])
        .fails(1, "cannot attach memo.wav: ears:whisper failed: HTTP 404");
    drop(ears);
    assert_eq!((client.provider.count(), client.session_count()), (0, 0));
}

#[test]
fn a_projects_recording_goes_to_no_other_provider_unasked_and_a_folders_to_none() {
    let client = ClientFixture::new();
    let ears = with_ears(&client, "Words");
    client.home.write("notes/memo.wav", WAV);
    client.home.write("notes/list.txt", "Oil");
    client.run(&["project", "add", "clinic", "--model", "small"]).ok();
    let attaching = ["--project", "clinic", "-f", "notes/memo.wav", "Sum up"];

    client.run(&attaching).fails(1, "so nothing was sent to ears:whisper");
    assert_contains(
        &client.run(&["-f", "notes", "Sum up"]).ok().err,
        "skipped notes/memo.wav: it is a recording",
    );
    assert!(ears.recordings().is_empty());
    client.run(&[&["--yes"], &attaching[..]].concat()).ok();
    assert_eq!(ears.recordings().len(), 1);
}
