//! The flags and subcommands. Their doc comments are the text of `--help`.

use super::{audit, host_config, prune, quota, tokens, transfer};
use crate::transport::http;
use clap::{ArgAction, Parser, Subcommand};
use std::{ffi::OsString, path::PathBuf};

/// Keeps chat transcripts and serves them over MCP, on stdio unless told otherwise.
#[derive(Default, Parser)]
#[command(name = "chatbot-server", version)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// A folder of JSON files, sqlite:PATH or postgres://…
    /// [env: CHATBOT_STORE] [default: sessions/ in the home]
    #[arg(long, global = true)]
    pub store: Option<String>,
    /// Whose sessions. Without it, check, index, copy, prune and audit cover all
    /// [env: CHATBOT_USER]
    #[arg(long, global = true)]
    pub user: Option<String>,
    /// The only project to serve, import to, export or give a token: a name, a path, none, all, or
    /// here for the working folder's [default: none on stdio, or else all]
    #[arg(long, global = true, value_name = "NAME|PATH")]
    pub project: Option<String>,
    /// Log more, on stderr
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    #[command(flatten)]
    pub http: http::Options,
    #[command(flatten)]
    pub quota: quota::Options,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Look for damage, and say what to do about it
    Check,
    /// Rebuild the search index
    Index {
        /// Also search by meaning from now on: local, local-multilingual, local:NAME, PROVIDER:MODEL, or off
        #[arg(long, value_name = "MODEL")]
        embeddings: Option<String>,
        /// Only download and choose that model, and leave the embedding to a server that runs
        #[arg(long, requires = "embeddings")]
        choose_only: bool,
    },
    /// Import chats from other chat programs, agents' logs, message arrays or an export of ours
    Import {
        /// A file, a zip or a folder
        path: PathBuf,
        /// Also bring back what you have erased or deleted
        #[arg(long)]
        restore: bool,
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
    /// List who erased what, and who made or revoked a token
    Audit(audit::Options),
    /// Print the block that connects another MCP host to this store
    HostConfig(host_config::Options),
}

impl Cli {
    /// `arguments` do not include the program's name. Exits if they are wrong, or ask for help.
    pub fn read(arguments: impl Iterator<Item = OsString>) -> Self {
        let mut arguments = arguments.peekable();
        // Setting the parser up is a tenth of the start, and hosts mostly pass nothing.
        if arguments.peek().is_none() {
            return Self::default();
        }
        Self::parse_from(std::iter::once("chatbot-server".into()).chain(arguments))
    }
}
