//! `memory` and its subcommands.

use super::{app::App, args::MemoryCommand, learn, meaning, status::Status};
use crate::{
    erasing::{Consent, Eraser},
    screen::remembered,
};
use anyhow::Result;
use chatbot_engine::{Config, LearningStart, Recall, Transcripts};
use chatbot_env::Settings;
use serde_json::json;
use session_core::{erasure::Target, tools::Remember};

const NOT_IN_VIEW: &str = "A chat sees memories under --recall all. \
                           `chatbot-client config set recall all` makes that the rule.";

pub(super) async fn run(
    app: &App,
    settings: Settings,
    command: Option<MemoryCommand>,
) -> Result<Status> {
    let transcripts = app.connect_transcripts(&settings)?;
    let executing = execute(app, settings, &transcripts, command);
    let outcome = app.signals.shutdown.run_until_cancelled(executing).await;
    transcripts.close().await;
    outcome.unwrap_or(Ok(Status::Interrupted))
}

async fn execute(
    app: &App,
    settings: Settings,
    transcripts: &Transcripts,
    command: Option<MemoryCommand>,
) -> Result<Status> {
    let name = app.project(&settings, transcripts).await?;
    let project = transcripts.project(name.as_deref()).await?;
    match command {
        None | Some(MemoryCommand::List) if app.common.json => {
            app.screen.print_json(&transcripts.memories(project.id).await?)
        }
        None | Some(MemoryCommand::List) => app.screen.list_memories(transcripts, &project).await?,
        Some(MemoryCommand::Add { text, replaces }) => {
            let memory = Remember { replaces, project: name, ..Remember::new(text.join(" ")) };
            add(app, transcripts, memory).await?;
            let config = Config::load(app.common.config.as_deref(), &settings);
            if config.is_ok_and(|config| config.recall() != Some(Recall::All)) {
                app.screen.notice(NOT_IN_VIEW);
            }
        }
        Some(MemoryCommand::Drop { id }) => {
            let consent = if app.common.yes { Consent::Given } else { Consent::Implied };
            Eraser::Store(transcripts).run(&app.screen, &Target::Memory(id), consent).await?;
        }
        Some(MemoryCommand::Learn { again, model }) => {
            let start = if again { LearningStart::Afresh } else { LearningStart::WhereItStopped };
            return learn::run(app, settings, transcripts, name, &model, start).await;
        }
        Some(MemoryCommand::Embeddings { model }) => {
            meaning::set_up(app, transcripts, model.as_deref()).await?;
        }
    }
    Ok(Status::Done)
}

async fn add(app: &App, transcripts: &Transcripts, memory: Remember) -> Result<()> {
    let text = memory.text.clone();
    let id = transcripts.remember(memory).await?;
    if app.common.json {
        app.screen.print_json(&json!({"id": id}));
    } else {
        app.screen.say(&remembered(&id, &text));
    }
    Ok(())
}
