//! The command line.

use super::project_args::ProjectCommand;
use crate::choices::{RecallChoice, parse_temperature};
use clap::{ArgAction, Args, Parser, Subcommand, ValueHint, value_parser};
use session_core::filing::SessionFilter;
use std::{
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
};

/// A terminal chatbot that never loses a word and never forgets one.
///
/// With no PROMPT and no piped input, it starts a chat.
#[derive(Parser)]
#[command(name = "chatbot-client", version, disable_help_subcommand = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub chat: ChatArgs,
    #[command(flatten)]
    pub common: CommonArgs,
}

#[derive(Args)]
pub struct ChatArgs {
    /// One turn, with the reply alone on stdout. Piped input is added to it
    pub prompt: Vec<String>,
    /// Go on with the last session of the project, or the last with that --tag or --agent
    #[arg(short = 'c', long = "continue", conflicts_with = "resume")]
    pub continue_last: bool,
    /// Go on with a session, by id, id prefix or title; without one, pick from a list
    #[arg(short, long, value_name = "ID")]
    pub resume: Option<Option<String>>,
    /// Add a system note
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub system: Vec<String>,
    /// Attach text, a PDF, a document, slides, a spreadsheet, a book, an email, a notebook, a photo, a
    /// recording, a folder or a web page
    #[arg(short, long, value_name = "PATH|URL")]
    pub file: Vec<PathBuf>,
    #[command(flatten)]
    pub choices: ChoiceArgs,
    /// Reply with JSON that fits this schema, or fail
    #[arg(long, value_name = "JSON|PATH")]
    pub schema: Option<String>,
    /// Take each line of piped input as a turn
    #[arg(long)]
    pub lines: bool,
    /// Give the session a tag
    #[arg(long, value_name = "NAME")]
    pub tag: Vec<String>,
    /// Store nothing of this run, and recall nothing from other chats
    #[arg(long)]
    pub no_save: bool,
    /// Ask for whole replies
    #[arg(long)]
    pub no_stream: bool,
    /// Give up on a reply that is silent for this long; five times as long before its first word
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub timeout: u32,
}

// What `config.json` can also say.
#[derive(Args)]
pub struct ChoiceArgs {
    /// An agent from config.json
    #[arg(short, long, value_name = "NAME")]
    pub agent: Option<String>,
    #[command(flatten)]
    pub model: ModelArgs,
    /// What the model may remember [default: session]
    #[arg(long, ignore_case = true)]
    pub recall: Option<RecallChoice>,
    /// Let the model search the web, with its provider's own tool
    #[arg(long)]
    pub web: bool,
    #[command(flatten)]
    pub sampling: SamplingArgs,
    /// Summarise older turns past this many tokens [default: 100000, or --context-tokens]
    #[arg(long, value_name = "N")]
    pub compact_at: Option<NonZeroU32>,
    /// Model calls in one turn, with retries and delegates [default: 100]
    #[arg(long, value_name = "N")]
    pub max_calls: Option<NonZeroU32>,
    /// Time for one turn, not counting waits for you [default: 20 times --timeout]
    #[arg(long, value_name = "SECONDS")]
    pub max_time: Option<NonZeroU32>,
}

#[derive(Args)]
pub struct ModelArgs {
    /// MODEL or PROVIDER:MODEL [env: OPENAI_MODEL] [default: gpt-6-luna; at a custom URL, gpt-4o-mini]
    #[arg(short, long)]
    pub model: Option<String>,
    /// Use the built-in model; with -m, another from the Hugging Face hub, a GGUF file or a folder
    #[arg(long)]
    pub local: bool,
    /// An OpenAI-compatible endpoint [env: OPENAI_BASE_URL]
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The model's window
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(256..))]
    pub context_tokens: Option<u32>,
}

#[derive(Args)]
pub struct SamplingArgs {
    /// How random replies are, usually from 0 to 2
    #[arg(long, value_name = "N", value_parser = parse_temperature)]
    pub temperature: Option<f64>,
    /// The longest reply, in tokens
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<NonZeroU32>,
    /// For reasoning models, such as low, medium or high
    #[arg(long, value_name = "LEVEL")]
    pub reasoning_effort: Option<String>,
    /// Ask for the model's reasoning, as --reasoning-effort also does
    #[arg(long)]
    pub show_reasoning: bool,
}

#[derive(Args)]
pub struct CommonArgs {
    /// Approve every tool call, and skip confirmations
    #[arg(short, long, global = true)]
    pub yes: bool,
    /// Print JSON: one object for each turn, or a listing
    #[arg(long, global = true)]
    pub json: bool,
    /// Show only replies, warnings and errors
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Show replies as they were written, with no formatting
    #[arg(long, global = true)]
    pub raw: bool,
    /// Log more, on stderr
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// [default: config.json in the home]
    #[arg(long, global = true, value_name = "PATH")]
    pub config: Option<PathBuf>,
    /// A folder of JSON files, sqlite:PATH or postgres://… [env: CHATBOT_STORE]
    #[arg(long, global = true, value_hint = ValueHint::AnyPath)]
    pub store: Option<String>,
    /// Whose sessions and memory [env: CHATBOT_USER]
    #[arg(long, global = true)]
    pub user: Option<String>,
    /// The project of a chat, of memories or of an import; a path means that folder's. It narrows
    /// sessions, search and export [env: CHATBOT_PROJECT]
    #[arg(long, global = true, value_name = "NAME|PATH", value_hint = ValueHint::DirPath)]
    pub project: Option<String>,
    /// Another transcript server; its token is CHATBOT_TOKEN [env: CHATBOT_SERVER]
    #[arg(long, global = true, value_name = "URL|COMMAND")]
    pub server: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Stored(StoredCommand),
    /// List what is remembered about you, or change it
    Memory {
        #[command(subcommand)]
        command: Option<MemoryCommand>,
    },
    /// List the projects, which keep chats, files and memories apart, or change them
    Project {
        #[command(subcommand)]
        command: Option<ProjectCommand>,
    },
    /// Add, check and use the MCP servers of config.json
    #[command(subcommand)]
    Mcp(AnyMcpCommand),
    /// Serve a web page and an OpenAI-style API [env: CHATBOT_SERVE_KEY]
    Serve(ServeArgs),
    /// Archive the chats of Claude Code, Codex and Gemini CLI
    Sync(SyncArgs),
    /// Answer another agent's hook
    #[command(subcommand)]
    Hook(HookCommand),
    /// List the provider's models; -m PROVIDER: asks another
    Models(ModelArgs),
    /// Show the settings in force, and where each comes from, or change one
    Config {
        #[command(subcommand)]
        change: Option<ConfigChange>,
        #[command(flatten)]
        choices: ChoiceArgs,
    },
    /// Show the tokens and the money that your chats have used
    Usage {
        /// From this date on
        #[arg(long, value_name = "DATE")]
        since: Option<String>,
    },
    /// Print this help
    Help,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct ServeArgs {
    /// An address and a port, or a port on loopback
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8765")]
    pub listen: String,
    /// Do not open the page in a browser
    #[arg(long)]
    pub no_open: bool,
    /// Also serve your phone on the local network, over HTTPS, and show a QR code that logs it in
    #[arg(long, value_name = "ADDR", num_args = 0..=1, require_equals = true)]
    pub phone: Option<Option<String>>,
    /// A further name under which it is reached, such as a proxy's
    #[arg(long, value_name = "NAME[:PORT]")]
    pub allow_host: Vec<String>,
    /// The origin of a page, an extension or an app that may call the API, such as app://obsidian.md
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',')]
    pub allow_origin: Vec<String>,
    #[command(flatten)]
    pub choices: ChoiceArgs,
}

#[derive(Args)]
pub struct SyncArgs {
    /// Keep running, and archive new messages as they are written
    #[arg(long)]
    pub watch: bool,
    /// Read every log from its start; nothing is added twice
    #[arg(long)]
    pub again: bool,
}

#[derive(Subcommand)]
pub enum HookCommand {
    /// Read the hook's JSON on stdin, and print what is recalled for its prompt; always exits 0
    Prompt,
}

#[derive(Args)]
pub struct FilterArgs {
    /// Only the sessions with this tag
    #[arg(long, value_name = "NAME")]
    pub tag: Option<String>,
    /// Only those from this program, such as claude-code, codex, gemini, chatgpt or chatbot
    #[arg(long, value_name = "PROGRAM")]
    pub source: Option<String>,
}

impl FilterArgs {
    /// `project` is a project's name, a folder's name or a path. One that starts with a dot is made whole.
    pub fn with_project(self, project: Option<&str>) -> SessionFilter {
        let whole = project
            .filter(|name| name.starts_with('.'))
            .and_then(|name| std::fs::canonicalize(name).ok());
        let project =
            whole.map(|folder| folder.display().to_string()).or(project.map(str::to_owned));
        SessionFilter { tag: self.tag, source: self.source, project }
    }
}

#[derive(Subcommand)]
pub enum StoredCommand {
    /// List sessions, last used first
    Sessions {
        /// At most this many
        #[arg(short = 'n', long, value_name = "N")]
        limit: Option<NonZeroUsize>,
        /// Also those in which delegated agents worked
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        filter: FilterArgs,
    },
    /// Print a session
    Show {
        /// An id, an id prefix or a title
        id: String,
        /// Start at this message
        #[arg(long, value_name = "N", default_value_t = 0)]
        from: u64,
        /// Also tool traffic, summaries and what was undone
        #[arg(long)]
        all: bool,
    },
    /// Search all sessions
    Search {
        /// It may be left out with --since or --until
        #[arg(required_unless_present_any = ["since", "until"])]
        query: Vec<String>,
        /// At most this many hits
        #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
        limit: u32,
        /// From this date on
        #[arg(long, value_name = "DATE")]
        since: Option<String>,
        /// Up to and including this date
        #[arg(long, value_name = "DATE")]
        until: Option<String>,
        #[command(flatten)]
        filter: FilterArgs,
    },
    /// Write one session, or all, to stdout
    Export {
        /// An id, an id prefix or a title [default: all sessions]
        id: Option<String>,
        /// json, which imports back equal, markdown or html
        #[arg(long, default_value = "json")]
        format: session_transfer::Format,
    },
    /// Import chats from other chat programs, agents' logs, message arrays or an export of ours
    Import {
        /// A file, a zip or a folder
        path: PathBuf,
        /// Also bring back what you have erased or deleted
        #[arg(long)]
        restore: bool,
    },
    /// Delete a session for good
    Delete {
        /// An id, an id prefix or a title
        id: String,
    },
}

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// List the memories, as `memory` alone does
    List,
    /// Save a short fact or wish
    Add {
        #[arg(required = true)]
        text: Vec<String>,
        /// The memory that this one supersedes
        #[arg(long, value_name = "ID")]
        replaces: Option<String>,
    },
    /// List the facts that a model has noticed in your chats, and that wait for your review
    Noticed,
    /// Make a noticed fact a memory
    Keep { id: String },
    /// Erase a memory for good, or a noticed fact that is not about you
    Drop { id: String },
    /// Have the model read your messages in past chats, and ask which facts to keep
    Learn {
        /// Only read: the facts wait on the list of what was noticed
        #[arg(long)]
        no_review: bool,
        /// Also read what an earlier run has read
        #[arg(long)]
        again: bool,
        #[command(flatten)]
        model: ModelArgs,
    },
    /// Turn on search by meaning, or finish embedding what is stored
    Embeddings {
        /// local, local-multilingual, local:NAME, PROVIDER:MODEL or off [default: one for your language]
        #[arg(long, short)]
        model: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum ConfigChange {
    /// Set a key of config.json, such as model or agents.tutor.system
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Remove a key from config.json
    Unset { key: String },
}

#[derive(Subcommand)]
pub enum AnyMcpCommand {
    #[command(flatten)]
    Use(McpCommand),
    #[command(flatten)]
    Settings(McpSettings),
}

#[derive(Subcommand)]
pub enum McpSettings {
    /// Add a server to config.json, by its URL or, after --, its command
    Add {
        name: String,
        #[arg(required_unless_present = "command", conflicts_with = "command")]
        url: Option<String>,
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Remove a server from config.json
    Remove { name: String },
    /// List the tools that run without asking
    Allowed,
    /// Let a tool run without asking; '*' is all of the server's
    Allow {
        #[arg(value_name = "SERVER")]
        name: String,
        tool: String,
    },
    /// Ask again before a tool runs
    Disallow {
        #[arg(value_name = "SERVER")]
        name: String,
        tool: String,
    },
}

#[derive(Subcommand)]
pub enum McpCommand {
    /// Ask each server whether it is well; exits 1 if one is not
    Health,
    /// List each server's tools
    Tools,
    /// Call a tool, without approval
    Call {
        #[arg(value_name = "SERVER")]
        name: String,
        tool: String,
        /// The arguments, as a JSON object
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
    },
    /// Log in to a remote server, in the browser
    Login {
        #[arg(value_name = "SERVER")]
        name: String,
    },
}
