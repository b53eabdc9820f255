//! A chat does not read back what it has written, and still sees all that others do.

use crate::fixture::{EngineFixture, options, say};
use chatbot_engine::{Chat, ServerCommand, Transcripts};
use session_core::{Source, erasure::Target};
use testkit::{Daemon, Run, postgres::Postgres, provider::Provider};

async fn sees_additions_and_erasures(fixture: &EngineFixture, store: &str) {
    let transcripts = fixture.transcripts_in(store, "ada");
    let mut ours = Chat::start(&fixture.engine, &transcripts, options()).await.unwrap();
    say(&mut ours, "hunter2").await;

    let mut theirs = ours.open_another(ours.id()).await.unwrap();
    say(&mut theirs, "from elsewhere").await;
    say(&mut ours, "second").await;
    assert_eq!(fixture.sent("user"), ["hunter2", "from elsewhere", "second"], "{store}");

    // The length stays, so only the revision shows this.
    let target = Target::Message(Source::new(ours.id(), 0));
    let preview = transcripts.preview_erasure(&target, None).await.unwrap();
    theirs.erase(&target, &preview).await.unwrap();
    say(&mut ours, "third").await;
    assert_eq!(fixture.sent("user")[1..], ["from elsewhere", "second", "third"], "{store}");
    assert!(!fixture.provider.last().to_string().contains("hunter2"), "{store}");
    transcripts.close().await;
}

#[tokio::test]
async fn what_others_add_or_erase_is_seen_on_every_store() {
    let fixture = EngineFixture::new(Provider::playing([]));
    let folder = fixture.home.path("sessions").display().to_string();
    sees_additions_and_erasures(&fixture, &folder).await;
    sees_additions_and_erasures(&fixture, &format!("sqlite:{folder}.db")).await;
    if let Some(database) = Postgres::start() {
        sees_additions_and_erasures(&fixture, &database.url()).await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_chat_alone_in_its_session_reads_nothing_back() {
    const LOG_REQUESTS: &str = r#"tee "$0" | "$1""#;
    let fixture = EngineFixture::new(Provider::playing([]));
    let log = fixture.home.path("requests");
    let server = testkit::binary("chatbot-server");
    let arguments = ["-c", LOG_REQUESTS, log.to_str().unwrap(), server.to_str().unwrap()];
    let mut command = ServerCommand::new("sh", arguments.map(str::to_owned).into());
    command.store = Some(fixture.home.path("sessions").display().to_string());
    let transcripts = Transcripts::spawn(command);

    let mut chat = Chat::start(&fixture.engine, &transcripts, options()).await.unwrap();
    say(&mut chat, "one").await;
    say(&mut chat, "two").await;
    assert_eq!(fixture.sent("user"), ["one", "two"]);
    transcripts.close().await;

    let requests = std::fs::read_to_string(log).unwrap();
    assert_eq!(requests.matches("append_messages").count(), 4);
    assert!(
        !requests.contains("read_messages") && !requests.contains("read_context"),
        "{requests}"
    );
}

#[tokio::test]
async fn on_a_shared_server_our_own_messages_bear_our_name() {
    let fixture = EngineFixture::new(Provider::playing([]));
    let server_command = || fixture.home.command(testkit::binary("chatbot-server"));
    let server = Daemon::http(&mut server_command());
    let connect = |name: &str| {
        let token = Run::of(server_command().args(["token", "add", name, "--user", "desk"]), "");
        Transcripts::connect(&server.url(), Some(token.ok().out.trim()))
    };

    let mut ada = Chat::start(&fixture.engine, &connect("ada"), options()).await.unwrap();
    say(&mut ada, "one").await;
    let mut bob = Chat::open(&fixture.engine, &connect("bob"), ada.id(), options()).await.unwrap();
    say(&mut bob, "two").await;
    assert_eq!(fixture.sent("user"), ["ada: one", "bob: two"]);
}
