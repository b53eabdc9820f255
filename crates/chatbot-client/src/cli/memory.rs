//! `memory` and its subcommands.

use super::{
    app::App,
    args::MemoryCommand,
    chat_options::{model_label, model_options},
    learn,
    learn::Review,
    meaning,
    status::Status,
};
use crate::{
    erasing::{Consent, Eraser},
    screen::{DROPPED_FACT, kept, remembered},
};
use anyhow::Result;
use chatbot_engine::{
    ChatOptions, Config, Engine, EngineOptions, Learner, LearningStart, Recall, Transcripts,
};
use chatbot_env::Settings;
use serde_json::json;
use session_core::{erasure::Target, noticing::NoticedFact, project::Project, tools::Remember};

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
        None | Some(MemoryCommand::List) => list(app, settings, transcripts, &project).await?,
        Some(MemoryCommand::Noticed) if app.common.json => {
            app.screen.print_json(&transcripts.noticed(project.id).await?)
        }
        Some(MemoryCommand::Noticed) => app
            .screen
            .list_noticed(&transcripts.noticed(project.id).await?, "chatbot-client memory"),
        Some(MemoryCommand::Keep { id }) => {
            let id = transcripts.keep_noticed(&id, None).await?;
            if app.common.json {
                app.screen.print_json(&json!({"id": id}));
            } else {
                app.screen.say(&kept(&id));
            }
        }
        Some(MemoryCommand::Drop { id }) if NoticedFact::is_id(&id) => {
            transcripts.drop_noticed(&id, None).await?;
            app.screen.notice(DROPPED_FACT);
        }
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
        Some(MemoryCommand::Learn { no_review, again, model }) => {
            let start = if again { LearningStart::Afresh } else { LearningStart::WhereItStopped };
            let engine = engine_without_servers(
                app.load_config(&settings)?,
                settings,
                model_options(&model),
            );
            let mut options = ChatOptions::default();
            (options.model, options.project) = (model_label(&model), name);

            let learner = Learner::prepare(&engine, transcripts, options, start).await?;
            return learn::run(
                app,
                transcripts,
                learner,
                if no_review { Review::None } else { Review::EachFact },
            )
            .await;
        }
        Some(MemoryCommand::Embeddings { model }) => {
            meaning::set_up(app, transcripts, model.as_deref()).await?;
        }
    }
    Ok(Status::Done)
}

fn engine_without_servers(
    mut config: Config,
    settings: Settings,
    options: EngineOptions,
) -> Engine {
    config.servers.clear();
    Engine::new(settings, config, options)
}

async fn list(
    app: &App,
    settings: Settings,
    transcripts: &Transcripts,
    project: &Project,
) -> Result<()> {
    // The config only says how large the model's window is.
    let config = Config::load(app.common.config.as_deref(), &settings).unwrap_or_default();
    let engine = engine_without_servers(config, settings, EngineOptions::default());
    let memories = engine.memories(transcripts, ChatOptions::default(), project).await?;

    if app.common.json {
        app.screen.print_json(&memories);
    } else {
        app.screen.list_memories(transcripts, &memories).await?;
        app.screen
            .count_noticed(transcripts.noticed(project.id).await?.len(), "chatbot-client memory");
    }
    Ok(())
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
