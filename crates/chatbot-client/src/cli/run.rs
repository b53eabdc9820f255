//! Parses the command line, runs the subcommand, and reports how it went.

use super::{
    app::App,
    args::{AnyMcpCommand, ChatArgs, Cli, Command, CommonArgs},
    chat, configure, hook, mcp, memory,
    parse::parse,
    project, reports, serve,
    status::Status,
    stored, sync,
};
use crate::{
    misuse::Misuse,
    screen::{Screen, ScreenOptions, advice, terminal},
    signals::Signals,
};
use anyhow::{Context, Result};
use chatbot_engine::watch_store;
use chatbot_env::Settings;
use clap::CommandFactory;
use std::{io, process::ExitCode, sync::Arc};
use tracing::level_filters::LevelFilter;

/// A shorter word is too often one slip away from a subcommand by chance.
const SHORTEST_SLIP: usize = 6;

pub fn run() -> ExitCode {
    let cli = parse();
    if let Some(Command::Hook(_)) = cli.command {
        hook::prompt(cli.common);
        return ExitCode::SUCCESS;
    }
    let CommonArgs { quiet, json, .. } = cli.common;
    let screen = Arc::new(Screen::new(ScreenOptions { quiet, json }));
    screen.set_raw(cli.common.raw);
    let _terminal = terminal::SavedModes::save();

    let status = match run_to_the_end(cli, &screen) {
        Ok(status) => status,
        Err(error) if is_broken_pipe(&error) => Status::Done,
        Err(error) => {
            screen.error(&advice::explain(&error));
            Status::of_error(&error)
        }
    };
    ExitCode::from(status as u8)
}

fn run_to_the_end(cli: Cli, screen: &Arc<Screen>) -> Result<Status> {
    let mut builder = match cli.command {
        Some(Command::Serve(_)) => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().build()?;
    let outcome = runtime.block_on(execute(cli, screen.clone()));
    // A thread may still be waiting for a key.
    runtime.shutdown_background();

    let status = outcome?;
    match screen.stdout_failure() {
        None | Some(io::ErrorKind::BrokenPipe) => Ok(status),
        Some(kind) => Err(io::Error::from(kind)).context("cannot write to stdout"),
    }
}

/// A reader such as `head` has had all that it wants.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let cause = error.root_cause().downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

async fn execute(cli: Cli, screen: Arc<Screen>) -> Result<Status> {
    refuse_misspelt_subcommand(&cli.chat.prompt)?;
    let settings = Settings::load()?;
    let log_filter = settings.get("RUST_LOG");
    chatbot_env::init_logging(LevelFilter::WARN, cli.common.verbose, log_filter.as_deref());
    for warning in settings.warnings() {
        screen.warn(warning);
    }

    let app = App { common: cli.common, screen, signals: Signals::listen()? };
    let screen = app.screen.clone();
    let running = Box::pin(run_command(&app, settings, cli.command, &cli.chat));
    let status = watch_store(
        move |notice| screen.notice(&advice::word(notice)),
        &app.signals.shutdown,
        running,
    )
    .await?;
    if app.signals.shutdown.is_cancelled() {
        return Ok(Status::Interrupted);
    }
    Ok(status)
}

async fn run_command(
    app: &App,
    settings: Settings,
    command: Option<Command>,
    chat_args: &ChatArgs,
) -> Result<Status> {
    match command {
        None => chat::run(app, settings, chat_args).await,
        Some(Command::Stored(command)) => stored::run(app, &settings, command).await,
        Some(Command::Memory { command }) => memory::run(app, settings, command).await,
        Some(Command::Project { command }) => project::run(app, settings, command).await,
        Some(Command::Mcp(AnyMcpCommand::Use(command))) => mcp::run(app, settings, command).await,
        Some(Command::Mcp(AnyMcpCommand::Settings(command))) => {
            configure::servers(app, &settings, command)
        }
        Some(Command::Serve(args)) => serve::run(app, settings, &args, chat_args).await,
        Some(Command::Sync(args)) => sync::run(app, &settings, &args).await,
        Some(Command::Hook(_)) => unreachable!("a hook has a runtime of its own"),
        Some(Command::Models(model)) => reports::models(app, settings, &model).await,
        Some(Command::Config { change: Some(change), .. }) => {
            configure::setting(app, &settings, change)
        }
        Some(Command::Config { choices, .. }) => reports::config(app, settings, &choices),
        Some(Command::Usage { since }) => reports::usage(app, &settings, since.as_deref()).await,
        Some(Command::Help) => {
            app.screen.print_verbatim(Cli::command().render_long_help().to_string().trim_end());
            Ok(Status::Done)
        }
        Some(Command::Completions { shell }) => Ok(print_completions(&app.screen, shell)),
    }
}

/// On a terminal, one word that is a slip away from a subcommand is not meant for the model.
fn refuse_misspelt_subcommand(prompt: &[String]) -> Result<(), Misuse> {
    let [word] = prompt else {
        return Ok(());
    };
    if word.len() < SHORTEST_SLIP || !terminal::has_user() {
        return Ok(());
    }
    for subcommand in Cli::command().get_subcommands() {
        let name = subcommand.get_name();
        if strsim::damerau_levenshtein(name, word) == 1 {
            let advice = "To send the word to the model, add a full stop";
            return Err(Misuse::new(format!("did you mean `chatbot-client {name}`? {advice}")));
        }
    }
    Ok(())
}

fn print_completions(screen: &Screen, shell: clap_complete::Shell) -> Status {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "chatbot-client", &mut script);
    screen.print_verbatim(&String::from_utf8_lossy(&script));
    Status::Done
}
