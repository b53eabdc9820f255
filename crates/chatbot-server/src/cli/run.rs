//! From the arguments to an exit code: the settings, the store, and then the command.

use super::{
    args::{Cli, Command},
    audit, copy,
    host_config::{self, Place},
    maintain, prune, serve, tokens, transfer,
};
use crate::{
    embedder,
    error::Error,
    mcp::{Reach, ToolSet},
};
use anyhow::Result;
use chatbot_env::{Settings, SettingsError};
use session_core::{
    InvalidId, UserId, conversation::Erased, text::printable, tools::PROJECT_VARIABLE,
};
use session_recall::Searcher;
use session_store::{Location, SessionStore};
use std::{
    ffi::OsString,
    io::{self, Write},
    process::ExitCode,
    sync::Arc,
};
use tracing::level_filters::LevelFilter;

const USAGE_ERROR: u8 = 2;
const TOKEN_DECIDES: &str = "over HTTP each token decides; use `token add --project`, or --no-auth";
const NO_PROJECT_HERE: &str = "this command covers all projects; leave --project out";

/// Runs the server's command line. `launcher` holds the arguments that make the current executable
/// act as the server, if it needs any.
pub fn run(arguments: impl Iterator<Item = OsString>, launcher: &[&str]) -> ExitCode {
    match execute(Cli::read(arguments), launcher) {
        Ok(code) => code,
        Err(error) => report(&error),
    }
}

fn report(error: &anyhow::Error) -> ExitCode {
    // Whoever was reading, such as `head`, has all that they wanted.
    if let Some(error) = error.downcast_ref::<io::Error>()
        && error.kind() == io::ErrorKind::BrokenPipe
    {
        return ExitCode::SUCCESS;
    }

    let _ = writeln!(io::stderr(), "error: {}", printable(&format!("{error:#}")));
    let is_usage_error = error.is::<SettingsError>()
        || error.is::<InvalidId>()
        || matches!(error.downcast_ref(), Some(Error::Invalid(_) | Error::UnknownProject(_)));
    if is_usage_error { ExitCode::from(USAGE_ERROR) } else { ExitCode::FAILURE }
}

/// What the global flags and the settings come to.
struct Setup {
    settings: Settings,
    location: Location,
    /// From `--project`.
    reach: Option<Reach>,
    /// From `--user`.
    flagged_user: Option<UserId>,
    /// From `--user`, or else from `CHATBOT_USER`.
    user: Option<UserId>,
}

impl Setup {
    fn new(cli: &Cli, settings: Settings) -> Result<Self> {
        let location = match cli.store.clone().or_else(|| settings.get("CHATBOT_STORE")) {
            Some(store) => parse_location(&store, &settings)?,
            None => Location::folder(settings.default_store()),
        };

        let flagged_user = cli.user.as_deref().map(str::parse).transpose()?;
        let configured_user = settings.get("CHATBOT_USER").map(UserId::try_from).transpose()?;
        let user = flagged_user.clone().or(configured_user);
        let reach = cli.project.as_deref().map(Reach::named);
        Ok(Self { settings, location, reach, flagged_user, user })
    }
}

fn parse_location(text: &str, settings: &Settings) -> Result<Location, Error> {
    Location::parse(text, &|name| settings.get(name))
}

fn execute(cli: Cli, launcher: &[&str]) -> Result<ExitCode> {
    let settings = Settings::load()?;
    chatbot_env::init_logging(LevelFilter::INFO, cli.verbose, settings.get("RUST_LOG").as_deref());
    let setup = Setup::new(&cli, settings)?;

    if let Some(Command::HostConfig(options)) = &cli.command {
        // A flag beats the environment, as in the client.
        let server = setup.settings.get("CHATBOT_SERVER").filter(|_| cli.store.is_none());
        let place = server.map_or(Place::Store(&setup.location), Place::Server);
        host_config::print(options, launcher, &place, setup.user.as_ref(), cli.project.as_deref())?;
        return Ok(ExitCode::SUCCESS);
    }

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    #[cfg(unix)]
    let _signal = survive_file_size_limit(&runtime)?;

    let options = session_store::Options {
        quota: cli.quota.quota(),
        home: Some(setup.settings.home().to_owned()),
        operator: audit::operator(),
        leaves_erasures: matches!(cli.command, Some(Command::Check))
            || cli.http.tools == ToolSet::ReadOnly,
    };
    let store = SessionStore::open_with(&setup.location, options)?;
    let options = session_recall::Options {
        embedders: Some(Arc::new(embedder::Models)),
        embeds_in_background: cli.command.is_none(),
    };
    let searcher = Searcher::new(store.clone(), options);

    if let Some(command) = cli.command {
        return run_command(command, &store, &searcher, setup);
    }

    let sessions = store.sessions(setup.user.unwrap_or_default());
    match (&cli.http.http, setup.reach) {
        (Some(_), Some(_)) if !cli.http.no_auth => {
            return Err(Error::Invalid(TOKEN_DECIDES.into()).into());
        }
        (Some(address), reach) => {
            let sessions = reach.unwrap_or(Reach::All).apply_to(&sessions)?;
            crate::transport::http::serve(address, &cli.http, store, searcher, sessions)?
        }
        (None, reach) => {
            // A program that keeps its chats here sets the variable, and builds the walls for its models.
            let default = || {
                setup
                    .settings
                    .get(PROJECT_VARIABLE)
                    .map_or_else(Reach::none, |typed| Reach::named(&typed))
            };
            let reach = reach.unwrap_or_else(default).settled(&sessions)?;
            serve::on_stdio(runtime, sessions, searcher, &setup.location, cli.http.tools, reach)?
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Past a file size limit a write should fail and be undone, not end the process.
#[cfg(unix)]
fn survive_file_size_limit(
    runtime: &tokio::runtime::Runtime,
) -> io::Result<tokio::signal::unix::Signal> {
    use tokio::signal::unix::{SignalKind, signal};

    let _in_runtime = runtime.enter();
    signal(SignalKind::from_raw(nix::sys::signal::SIGXFSZ as i32))
}

fn run_command(
    command: Command,
    store: &SessionStore,
    searcher: &Searcher,
    setup: Setup,
) -> Result<ExitCode> {
    let sessions = store.sessions(setup.user.clone().unwrap_or_default());
    let reach = setup.reach.filter(|reach| *reach != Reach::All);
    let takes_project = matches!(
        command,
        Command::Import { .. } | Command::Export(_) | Command::Token(tokens::Action::Add { .. })
    );
    if reach.is_some() && !takes_project {
        return Err(Error::Invalid(NO_PROJECT_HERE.into()).into());
    }
    let project = reach.as_ref().and_then(Reach::project);
    // Upkeep covers everyone unless a user is named.
    let only = setup.user.as_ref();

    match command {
        Command::Check => return maintain::check(store, only),
        Command::Index { embeddings, choose_only } => {
            if let Some(model) = embeddings {
                maintain::choose_embeddings(searcher, &model)?;
            }
            if !choose_only {
                maintain::reindex(searcher, only)?;
            }
        }
        Command::Import { path, restore } => {
            sessions.reconcile();
            transfer::import(
                &sessions,
                searcher,
                &path,
                if restore { Erased::Restore } else { Erased::Skip },
                project,
            )?;
        }
        Command::Export(options) => {
            sessions.reconcile();
            sessions.recover_replies();
            transfer::export(&sessions, &options, project)?;
        }
        Command::Copy { to } => {
            let target = parse_location(&to, &setup.settings)?;
            if target == setup.location {
                let cause = "--to names the store that is being copied";
                return Err(Error::Invalid(cause.into()).into());
            }
            copy::run(store, &SessionStore::open(&target)?, only)?;
        }
        // A CHATBOT_USER that happens to be set must not hand that user's sessions to a new token.
        Command::Token(action) => tokens::run(store, action, setup.flagged_user, project)?,
        Command::Prune(options) => prune::run(store, only, &options)?,
        Command::Audit(options) => audit::run(store, only, &options)?,
        Command::HostConfig(_) => unreachable!("it is printed without opening the store"),
    }
    Ok(ExitCode::SUCCESS)
}
