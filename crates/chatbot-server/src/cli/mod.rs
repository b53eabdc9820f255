//! The command line.

mod copy;
mod host_config;
mod maintain;
mod prune;
mod tokens;
mod transfer;

use crate::{
    error::Error,
    mcp::{Handler, OrderedCalls},
    transport,
};
use anyhow::Result;
use chatbot_env::{Settings, SettingsError};
use clap::{ArgAction, Parser, Subcommand};
use session_core::{InvalidId, UserId, text::printable};
use session_store::{Location, SessionStore};
use std::{ffi::OsString, io::Write, process::ExitCode};
use tracing::level_filters::LevelFilter;

/// Keeps chat transcripts and serves them over MCP, on stdio unless told otherwise.
#[derive(Default, Parser)]
#[command(name = "chatbot-server", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// A folder of JSON files, sqlite:PATH or postgres://… [env: CHATBOT_STORE] [default: sessions/ in the home]
    #[arg(long, global = true)]
    store: Option<String>,
    /// Whose sessions. Without it, check, index, copy and prune cover all users [env: CHATBOT_USER]
    #[arg(long, global = true)]
    user: Option<String>,
    /// Log more, on stderr
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
    #[command(flatten)]
    http: transport::http::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Look for damage, and say what to do about it
    Check,
    /// Rebuild the search index
    Index {
        /// Also search by meaning from now on: local, local:NAME, PROVIDER:MODEL, or off
        #[arg(long, value_name = "MODEL")]
        embeddings: Option<String>,
    },
    /// Import chats from ChatGPT, Claude, llm, message arrays, JSONL or an export of ours
    Import {
        /// A file, a zip or a folder
        path: std::path::PathBuf,
    },
    /// Write one session, or all, to stdout
    Export(transfer::ExportOptions),
    /// Copy all sessions and tokens to another store, and verify them; safe to run again
    Copy {
        #[arg(long, value_name = "STORE")]
        to: String,
    },
    /// Manage the tokens of the HTTP server
    #[command(subcommand)]
    Token(tokens::Action),
    /// Delete old sessions, or all that a user has
    Prune(prune::Options),
    /// Print the block that connects another MCP host to this store
    HostConfig(host_config::Options),
}

/// Runs the server's command line. `launcher` holds the arguments that make the current executable
/// act as the server, if it needs any.
pub fn run(arguments: impl Iterator<Item = OsString>, launcher: &[&str]) -> ExitCode {
    let arguments: Vec<_> = std::iter::once("chatbot-server".into()).chain(arguments).collect();
    // Setting the parser up is a tenth of the start, and hosts mostly pass nothing.
    let cli = if arguments.len() == 1 { Cli::default() } else { Cli::parse_from(arguments) };
    execute(cli, launcher).unwrap_or_else(|error| {
        if error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        let _ = writeln!(std::io::stderr(), "error: {}", printable(&format!("{error:#}")));
        let is_usage = error.is::<SettingsError>()
            || error.is::<InvalidId>()
            || matches!(error.downcast_ref(), Some(Error::Invalid(_)));
        ExitCode::from(if is_usage { 2 } else { 1 })
    })
}

fn execute(cli: Cli, launcher: &[&str]) -> Result<ExitCode> {
    let settings = Settings::load()?;
    chatbot_env::init_logging(LevelFilter::INFO, cli.verbose, settings.get("RUST_LOG").as_deref());
    let location = match cli.store.or_else(|| settings.get("CHATBOT_STORE")) {
        Some(store) => Location::parse(&store, &|name| settings.get(name))?,
        None => Location::folder(settings.home().join("sessions")),
    };
    let flagged_user = cli.user.map(UserId::try_from).transpose()?;
    let user =
        flagged_user.clone().or(settings.get("CHATBOT_USER").map(UserId::try_from).transpose()?);
    if let Some(Command::HostConfig(options)) = &cli.command {
        return host_config::print(options, launcher, &location, user.as_ref())
            .map(|()| ExitCode::SUCCESS);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    // Past a file size limit a write should fail and be undone, not end the process.
    #[cfg(unix)]
    let _size_limit = runtime.block_on(async {
        tokio::signal::unix::signal((nix::sys::signal::SIGXFSZ as i32).into())
    })?;

    let mut store_options = session_store::Options::default();
    store_options.embedders = Some(std::sync::Arc::new(crate::embedder::Models));
    store_options.embeds_in_background = cli.command.is_none();
    let store = SessionStore::open_with(&location, store_options)?;
    let own = store.sessions(user.clone().unwrap_or_default());
    // Upkeep covers everyone unless a user is named.
    let only = user.as_ref();
    match cli.command {
        None | Some(Command::HostConfig(_)) => match &cli.http.http {
            Some(address) => transport::http::serve(address, &cli.http, store, own)?,
            None => {
                let idle = own.clone();
                // Beside the handshake, this takes no time.
                let _ = std::thread::Builder::new().spawn(move || idle.warm_up());
                let ordered_calls = if location.has_own_runtime() {
                    OrderedCalls::OffThread
                } else {
                    OrderedCalls::OnThisThread
                };
                let handler = Handler::for_one_user(own, ordered_calls);
                if let Err(error) = runtime.block_on(transport::stdio::serve(handler)) {
                    // After a failed handshake, a thread may still be reading stdin.
                    runtime.shutdown_background();
                    return Err(error.into());
                }
            }
        },
        Some(Command::Check) => return maintain::check(&store, only),
        Some(Command::Index { embeddings }) => {
            embeddings.map(|model| maintain::choose_embeddings(&store, &model)).transpose()?;
            maintain::reindex(&store, only)?;
        }
        Some(Command::Import { path }) => transfer::import(&own, &path)?,
        Some(Command::Export(options)) => transfer::export(&own, &options)?,
        Some(Command::Copy { to }) => {
            let target = Location::parse(&to, &|name| settings.get(name))?;
            anyhow::ensure!(
                target != location,
                Error::Invalid("--to names the store that is being copied".into())
            );
            copy::run(&store, &SessionStore::open(&target)?, only)?;
        }
        // A CHATBOT_USER that happens to be set must not hand that user's sessions to a new token.
        Some(Command::Token(action)) => tokens::run(&store, action, flagged_user)?,
        Some(Command::Prune(options)) => prune::run(&store, only, &options)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints a line of results. Unlike `println!`, it does not panic on a closed pipe.
fn say(line: impl std::fmt::Display) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{}", printable(&line.to_string()))
}
