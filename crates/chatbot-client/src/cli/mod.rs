//! From the command line to the exit status.

mod args;
mod chat;
mod mcp;
mod setup;
mod signals;
mod stored;

pub use args::parse_temperature;
pub use signals::Signals;

use crate::{
    Misuse,
    config::Config,
    history::{History, SERVER_NAME},
    screen::{Screen, terminal},
};
use anyhow::{Context, Result};
use args::{Cli, Command, Common};
use chatbot_env::{Settings, SettingsError};
use clap::{CommandFactory, Parser};
use mcp_manager::{ServerConfig, SessionManager, Transport};
use session_core::UserId;
use std::{io::ErrorKind, process::ExitCode, sync::Arc, time::Duration};
use tracing::level_filters::LevelFilter;

const FAILED: u8 = 1;
const MISUSED: u8 = 2;
const INTERRUPTED: u8 = 130;

/// What every subcommand needs.
struct App {
    common: Common,
    screen: Arc<Screen>,
    signals: Signals,
}

pub fn run() -> ExitCode {
    let cli = Cli::parse();
    let screen = Arc::new(Screen::new(cli.common.quiet, cli.common.json));
    let _terminal = terminal::Settings::save();
    let outcome = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Into::into)
        .and_then(|runtime| {
            let outcome = runtime.block_on(execute(cli, screen.clone()));
            // A thread may still be waiting for a key.
            runtime.shutdown_background();
            outcome
        });
    let outcome = outcome.and_then(|status| match screen.stdout_failure() {
        None | Some(ErrorKind::BrokenPipe) => Ok(status),
        Some(kind) => Err(std::io::Error::from(kind)).context("cannot write to stdout"),
    });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        if error
            .root_cause()
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
        {
            return 0;
        }
        screen.error(&error);
        if error.is::<Misuse>()
            || error.is::<chatbot_providers::Error>()
            || error.is::<SettingsError>()
        {
            MISUSED
        } else {
            FAILED
        }
    }))
}

async fn execute(cli: Cli, screen: Arc<Screen>) -> Result<u8> {
    // On a terminal, one word that is a slip away from a subcommand is not meant for the model.
    if let [word] = &cli.chat.prompt[..]
        && word.len() >= 6
        && terminal::has_user()
        && let Some(meant) = Cli::command()
            .get_subcommands()
            .map(clap::Command::get_name)
            .find(|name| strsim::damerau_levenshtein(name, word) == 1)
    {
        return Err(Misuse(format!(
            "did you mean `chatbot-client {meant}`? To send the word to the model, add a full stop"
        ))
        .into());
    }
    let settings = Settings::load()?;
    chatbot_env::init_logging(
        LevelFilter::WARN,
        cli.common.verbose,
        settings.get("RUST_LOG").as_deref(),
    );
    settings.warnings().iter().for_each(|warning| screen.warn(warning));
    let app = App { common: cli.common, screen, signals: Signals::listen()? };
    let status = match cli.command {
        None => chat::run(&app, cli.chat, settings).await?,
        Some(Command::Stored(command)) => {
            let history = app.history(&settings)?;
            let outcome = app
                .signals
                .shutdown
                .run_until_cancelled(stored::run(&app, &history, command))
                .await;
            history.close().await;
            outcome.transpose()?.unwrap_or_default()
        }
        Some(Command::Mcp(command)) => mcp::run(&app, &settings, command).await?,
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "chatbot-client", &mut script);
            app.screen.say(&String::from_utf8_lossy(&script));
            0
        }
    };
    Ok(if app.signals.shutdown.is_cancelled() { INTERRUPTED } else { status })
}

impl App {
    fn config(&self, settings: &Settings) -> Result<Config> {
        let config = Config::load(self.common.config.as_deref(), settings)?;
        config
            .warnings
            .iter()
            .chain(config.broken_servers.values())
            .for_each(|warning| self.screen.warn(warning));
        Ok(config)
    }

    fn user(&self, settings: &Settings) -> Result<Option<UserId>, Misuse> {
        let name = self.common.user.clone().or_else(|| settings.get("CHATBOT_USER"));
        name.map(UserId::try_from).transpose().map_err(|error| Misuse(error.to_string()))
    }

    /// Starts connecting to the user's own MCP servers.
    fn servers(
        &self,
        settings: &Settings,
        servers: impl IntoIterator<Item = ServerConfig>,
    ) -> SessionManager {
        let screen = self.screen.clone();
        let mut options = mcp_manager::Options::default();
        options.token_folder = Some(settings.home().join("state").join("oauth"));
        options.questioner = Some(Arc::new(move |question| {
            let screen = screen.clone();
            Box::pin(async move { screen.elicit(question).await })
        }));
        SessionManager::initialize_with(servers, options)
    }

    /// Starts connecting to the transcript server: our own executable, unless `--server` names another.
    fn history(&self, settings: &Settings) -> Result<History> {
        let from_settings =
            || settings.get("CHATBOT_SERVER").filter(|_| self.common.store.is_none());
        let named = self.common.server.clone().or_else(from_settings);
        let is_own = named.is_none();
        let transport = match named {
            Some(url) if url.starts_with("http://") || url.starts_with("https://") => {
                let token = settings.get("CHATBOT_TOKEN");
                if token.is_some()
                    && url.starts_with("http://")
                    && !chatbot_env::net::is_loopback(&url)
                {
                    let place = chatbot_env::net::shown_url(&url);
                    self.screen.warn(&format!("your token goes to {place} over plain HTTP, where others can read it; use https://"));
                }
                Transport::StreamableHttp {
                    url,
                    headers: token
                        .map(|token| ("Authorization".into(), format!("Bearer {token}")))
                        .into_iter()
                        .collect(),
                }
            }
            named => {
                let words = match named {
                    Some(command) if std::path::Path::new(&command).is_file() => vec![command],
                    Some(command) => shell_words::split(&command)
                        .map_err(|error| Misuse(format!("--server: {error}")))?,
                    None => vec![own_executable()?, crate::AS_SERVER.into()],
                };
                let (command, args) = words
                    .split_first()
                    .ok_or_else(|| Misuse("--server needs a URL or a command".into()))?;
                // In the environment, a database's password stays out of the process list.
                let given = [
                    ("CHATBOT_STORE", self.common.store.clone()),
                    ("CHATBOT_USER", self.user(settings)?.map(|user| user.to_string())),
                ];
                let env = given
                    .into_iter()
                    .filter_map(|(name, value)| Some((name.to_owned(), value?)))
                    .collect();
                Transport::Stdio {
                    command: chatbot_env::expand_tilde(command).display().to_string(),
                    args: args.to_vec(),
                    env,
                    cwd: None,
                }
            }
        };
        let mut server = ServerConfig::new(SERVER_NAME, transport);
        (server.trusted, server.timeout, server.connect_timeout) =
            (true, Duration::from_secs(10), Duration::from_secs(30));
        server.unlisted = is_own;
        Ok(History::start(server))
    }
}

fn own_executable() -> Result<String> {
    let path = std::env::current_exe()
        .context("cannot find this program's own file; give --server chatbot-server")?;
    Ok(path.display().to_string())
}
