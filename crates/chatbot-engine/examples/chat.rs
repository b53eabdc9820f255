//! A stored chat, one line a turn, that goes on where the last one ended. It uses the model that
//! `chatbot-client` is set up with: `cargo run -p chatbot-engine --example chat`.

use chatbot_engine::{
    CancellationToken, Chat, ChatOptions, Config, Ending, Engine, EngineOptions, Event,
    ServerCommand, Settings, Transcripts, UserInput,
};
use std::{process::ExitCode, sync::Arc};
use tokio::io::{AsyncBufReadExt, BufReader};

fn main() -> anyhow::Result<ExitCode> {
    // The program is its own transcript server, so nothing else need be installed.
    if std::env::args().nth(1).as_deref() == Some("--as-server") {
        return Ok(chatbot_server::run(std::env::args_os().skip(2), &["--as-server"]));
    }
    tokio::runtime::Runtime::new()?.block_on(chat())
}

async fn chat() -> anyhow::Result<ExitCode> {
    let settings = Settings::load()?;
    let config = Config::load(None, &settings)?;
    let engine = Engine::new(settings, config, EngineOptions::default());
    let transcripts = Transcripts::spawn(ServerCommand::this_program("--as-server")?);
    let mut chat = match transcripts.last_session().await? {
        Some(id) => Chat::open(&engine, &transcripts, id, ChatOptions::default()).await?,
        None => Chat::start(&engine, &transcripts, ChatOptions::default()).await?,
    };

    let cancel = CancellationToken::new();
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        let outcome = chat.send(UserInput::new(line), Arc::new(show), &cancel).await;
        if let Ending::Failed(error) = outcome.ending {
            eprintln!("error: {error}");
        }
    }
    chat.leave().await;
    tokio::join!(transcripts.close(), engine.close());
    Ok(ExitCode::SUCCESS)
}

fn show(event: Event) {
    match event {
        Event::Text { text, .. } => print!("{}", session_core::text::printable(&text)),
        Event::Finished { .. } => println!(),
        _ => {}
    }
}
