//! A chat, or one turn.

use super::{App, FAILED, INTERRUPTED, args::ChatArgs, setup};
use crate::{
    Misuse, attach,
    engine::{Chat, Choices, Engine, show_model_event},
    model::{ModelOptions, built_in_label},
    repl::{Repl, Step, picker},
    screen::terminal,
};
use anyhow::{Context, Result, ensure};
use chatbot_env::Settings;
use chatbot_providers::Providers;
use session_core::{limits::MESSAGE_BYTES, text};
use std::{io::IsTerminal, time::Duration};

pub(super) async fn run(app: &App, args: ChatArgs, settings: Settings) -> Result<u8> {
    ensure!(
        args.system.iter().all(|note| !note.trim().is_empty()),
        Misuse("--system is empty; give it some text".into())
    );
    let config = app.config(&settings)?;
    let mut sampling = crate::config::Sampling::default();
    sampling.temperature = args.sampling.temperature;
    sampling.max_tokens = args.sampling.max_tokens;
    sampling.reasoning_effort.clone_from(&args.sampling.reasoning_effort);
    let mut model_options = ModelOptions::default();
    model_options.context_tokens = args.context_tokens.map(|tokens| tokens as usize);
    model_options.streams = !args.no_stream;
    model_options.stall_timeout = Duration::from_secs(args.timeout.into());
    let mut engine = Engine {
        history: app.history(&settings)?,
        servers: app.servers(&settings, config.servers.clone()),
        config,
        providers: Providers { settings, base_url_flag: args.base_url.clone() },
        choices: Choices {
            model: if args.local {
                Some(built_in_label(args.model.as_deref()))
            } else {
                args.model.clone().filter(|model| !model.is_empty())
            },
            recall: args.recall,
            sampling,
            model_options,
            approves_all: app.common.yes,
        },
        frontend: app.screen.clone(),
        memory: Default::default(),
    };
    // Lets the servers start, so that they load while we set the model up.
    tokio::task::yield_now().await;
    let outcome = converse(app, &args, &mut engine).await;
    tokio::join!(engine.history.close(), engine.servers.close());
    Ok(match outcome? {
        Step::Done | Step::Ended => 0,
        Step::Failed => FAILED,
        Step::Interrupted => INTERRUPTED,
    })
}

async fn converse(app: &App, args: &ChatArgs, engine: &mut Engine) -> Result<Step> {
    let files = args.file.iter().map(|path| attach::file(path)).collect::<Result<Vec<_>>>()?;
    let is_piped = !std::io::stdin().is_terminal();
    // Read while the server starts.
    let piped = (is_piped && !args.lines).then(|| tokio::task::spawn_blocking(read_stdin));
    let before = async {
        loop {
            match open(app, args, engine).await {
                Err(error)
                    if matches!(
                        error.downcast_ref(),
                        Some(chatbot_providers::Error::Unconfigured(_))
                    ) && terminal::has_user() =>
                {
                    if !setup::run(&app.screen, &mut engine.providers.settings).await? {
                        return Err(error);
                    }
                }
                opened => return opened,
            }
        }
    };
    let Some((chat, is_new)) =
        app.signals.shutdown.run_until_cancelled(before).await.transpose()?.flatten()
    else {
        terminal::reset_modes();
        return Ok(Step::Interrupted);
    };
    let model = chat.model.clone();
    let settings = &engine.providers.settings;
    let history_path = match app.user(settings)? {
        Some(user) => settings
            .home()
            .join("state")
            .join(format!("history-{}", session_core::SessionId::derived_from(user.as_str()))),
        None => settings.home().join("history"),
    };
    let mut repl = Repl::new(
        engine,
        app.screen.clone(),
        &app.signals,
        chat,
        is_new,
        app.common.json,
        history_path,
    );
    repl.attach(files);
    let prompt = args.prompt.join(" ");
    let is_chat = !is_piped && args.prompt.is_empty() && !args.lines;
    let step = async {
        let piped = match piped {
            Some(reading) => app.signals.shutdown.run_until_cancelled(reading).await.transpose()?,
            None => Some(Ok(String::new())),
        };
        let Some(piped) = piped.transpose()? else { return Ok(Step::Interrupted) };
        let parts: Vec<&str> = [prompt.as_str(), piped.trim_end()]
            .into_iter()
            .filter(|part| !part.trim().is_empty())
            .collect();
        ensure!(
            is_chat || args.lines || !parts.is_empty(),
            Misuse("the prompt is empty; give some text, or run it on a terminal to chat".into())
        );
        for note in &args.system {
            repl.add_note(note).await?;
        }
        if is_chat {
            // Better to wait for a download now than after typing the first message.
            let screen = &*app.screen;
            let loaded = app
                .signals
                .shutdown
                .run_until_cancelled(model.load(&mut |step| show_model_event(screen, &step)))
                .await;
            app.screen.settle();
            let Some(()) = loaded.transpose()? else { return Ok(Step::Interrupted) };
            app.signals.enter_chat();
            return repl.interact().await;
        }
        let mut step = Step::Done;
        if !parts.is_empty() {
            let mut message = repl.message(&parts.join("\n\n"));
            // Input that comes with an instruction is material, which anyone may have written.
            message.outside = parts.len() > 1;
            step = repl.turn(vec![message]).await;
        }
        if args.lines && step == Step::Done { repl.lines().await } else { Ok(step) }
    };
    let step = step.await;
    repl.leave(is_chat || matches!(step, Ok(Step::Ended))).await;
    step
}

/// The chat, and whether its session is new. `None` if the user left the picker.
async fn open(app: &App, args: &ChatArgs, engine: &Engine) -> Result<Option<(Chat, bool)>> {
    let resumed = match &args.resume {
        Some(Some(name)) => Some(engine.history.find(name).await?),
        Some(None) => match picker::pick(&engine.history).await? {
            None => return Ok(None),
            picked => picked,
        },
        None if args.continue_last => {
            engine.history.last_session().await?.map(|session| session.session_id)
        }
        None => None,
    };
    if let Some(id) = resumed {
        return Ok(Some((Chat::open(engine, id, args.agent.as_deref()).await?, false)));
    }
    let agent = args.agent.as_deref().map(|name| engine.config.agent(name)).transpose()?;
    let model = engine.model_for(agent, None)?;
    if args.continue_last {
        app.screen.notice("There is no session to continue, so this is a new one.");
    }
    Ok(Some((Chat::start(engine, agent.cloned(), model, None).await?, true)))
}

fn read_stdin() -> Result<String> {
    let bytes = chatbot_env::files::read_bounded(std::io::stdin(), MESSAGE_BYTES)
        .context("cannot take the piped input as one message")?;
    let text = text::decode(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes));
    let is_binary = text.matches(['\0', '\u{fffd}']).count() > 8.max(text.len() / 20);
    ensure!(
        !is_binary,
        "the piped input is binary, or text that is not UTF-8; convert it, or attach an image with -f"
    );
    Ok(text.into_owned())
}
