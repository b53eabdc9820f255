//! `host-config`: what to paste into another MCP host.

use super::output::print_line;
use crate::{
    error::Error,
    mcp::{FOLDER_HEADER, FOLDER_VARIABLE, ToolSet},
};
use anyhow::Result;
use serde_json::{Value, json};
use session_core::{UserId, project::HERE};
use session_store::Location;
use std::path::Path;

const TOKEN_NOTE: &str = "The token is left out. Give the host CHATBOT_TOKEN in its environment, \
    or put the token where the block names that.";
const PASSWORD_NOTE: &str = "The database's password is left out. \
    Put it in ~/.pgpass, or in the block's \"env\" as PGPASSWORD.";
const OTHER_HOSTS: &str =
    "For another host, add --host claude, cursor, vscode, claude-code, codex or gemini.";
const EDITORS_FOLDER: &str = "${workspaceFolder}";
const SYNC_NOTE: &str = "Run `chatbot-client sync --watch` to archive its chats too.";

#[derive(clap::Args)]
pub(super) struct Options {
    /// The host whose format to use
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    host: Host,
    /// Which tools its model is offered [default: no-erasing, or memory for a coding agent]
    #[arg(long, value_enum, ignore_case = true)]
    tools: Option<ToolSet>,
}

/// Where the user's sessions are.
pub(super) enum Place<'a> {
    Store(&'a Location),
    /// A URL or a command, as `CHATBOT_SERVER` gives it.
    Server(String),
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Host {
    #[default]
    Claude,
    Cursor,
    Vscode,
    ClaudeCode,
    Codex,
    Gemini,
}

/// How a host reaches the sessions.
enum Server {
    Program { command: String, arguments: Vec<String> },
    Url(String),
}

struct Commands {
    server: Server,
    /// The server keeps to the project of the host's folder.
    needs_folder: bool,
    /// A line for a shell.
    hook: String,
}

impl Commands {
    fn new(
        launcher: &[&str],
        place: &Place,
        user: Option<&UserId>,
        tools: ToolSet,
        project: Option<&str>,
    ) -> Result<Self> {
        let program = std::env::current_exe()?;
        let mut hook = vec![client_beside(&program), "hook".to_owned(), "prompt".to_owned()];
        if let Some(project) = project.filter(|project| ![HERE, "all"].contains(project)) {
            hook.extend(["--project".to_owned(), project.to_owned()]);
        }
        let mut words = match place {
            Place::Store(location) => {
                let flags = ["--store".to_owned(), location.to_string()];
                hook.extend(flags.clone());
                let launcher = launcher.iter().map(|word| (*word).to_owned());
                [program.display().to_string()].into_iter().chain(launcher).chain(flags).collect()
            }
            Place::Server(server) => {
                hook.extend(["--server".to_owned(), server.clone()]);
                if server.starts_with("http://") || server.starts_with("https://") {
                    let joint = if server.contains('?') { '&' } else { '?' };
                    let project = project.unwrap_or("none");
                    let mut query = form_urlencoded::Serializer::new(String::new());
                    query.append_pair("tools", &tools.name()).append_pair("project", project);
                    let server = Server::Url(format!("{server}{joint}{}", query.finish()));
                    return Ok(Self {
                        server,
                        needs_folder: project == HERE,
                        hook: shell_words::join(hook),
                    });
                }
                words_of(server)?
            }
        };

        if let Some(user) = user {
            let flags = ["--user".to_owned(), user.to_string()];
            hook.extend(flags.clone());
            words.extend(flags);
        }
        words.extend(
            project.into_iter().flat_map(|project| ["--project".to_owned(), project.to_owned()]),
        );
        if tools != ToolSet::All {
            words.extend(["--tools".to_owned(), tools.name()]);
        }
        let server = Server::Program { command: words.remove(0), arguments: words };
        Ok(Self { server, needs_folder: project == Some(HERE), hook: shell_words::join(hook) })
    }

    /// The host's entry for the server. Each names a variable in its own way.
    fn entry(&self, host: Host) -> Value {
        let is_editor = matches!(host, Host::Cursor | Host::Vscode);
        let url = match &self.server {
            Server::Program { command, arguments } => {
                let mut entry =
                    if host == Host::Vscode { json!({"type": "stdio"}) } else { json!({}) };
                (entry["command"], entry["args"]) = (json!(command), json!(arguments));
                if self.needs_folder && is_editor {
                    entry["env"] = json!({FOLDER_VARIABLE: EDITORS_FOLDER});
                }
                return entry;
            }
            Server::Url(url) => url,
        };
        let bearer = |token: &str| {
            let mut headers = json!({"Authorization": format!("Bearer {token}")});
            if self.needs_folder {
                headers[FOLDER_HEADER] = json!(if is_editor { EDITORS_FOLDER } else { "${PWD}" });
            }
            headers
        };
        match host {
            // Its file names only programs.
            Host::Claude => json!({
                "command": "npx",
                "args": ["-y", "mcp-remote", url, "--header", "Authorization:${AUTHORIZATION}"],
                "env": {"AUTHORIZATION": "Bearer CHATBOT_TOKEN"},
            }),
            Host::Cursor => json!({"url": url, "headers": bearer("${env:CHATBOT_TOKEN}")}),
            Host::Vscode => {
                json!({"type": "http", "url": url, "headers": bearer("${env:CHATBOT_TOKEN}")})
            }
            Host::ClaudeCode => {
                json!({"type": "http", "url": url, "headers": bearer("${CHATBOT_TOKEN}")})
            }
            Host::Gemini => json!({"httpUrl": url, "headers": bearer("${CHATBOT_TOKEN}")}),
            Host::Codex => json!({"url": url, "bearer_token_env_var": "CHATBOT_TOKEN"}),
        }
    }

    fn agent_settings(&self, host: Host, event: &str) -> Value {
        let hooks = json!([{"hooks": [{"type": "command", "command": self.hook}]}]);
        json!({"mcpServers": {"chatbot": self.entry(host)}, "hooks": {event: hooks}})
    }
}

/// There is at least one.
fn words_of(command_line: &str) -> Result<Vec<String>, Error> {
    let words = chatbot_env::command_words(command_line).ok().filter(|words| !words.is_empty());
    words.ok_or_else(|| Error::Invalid("CHATBOT_SERVER must be a URL or a command".into()))
}

/// If it is not there, the host looks for it on the `PATH`.
fn client_beside(program: &Path) -> String {
    let name = format!("chatbot-client{}", std::env::consts::EXE_SUFFIX);
    let beside = program.with_file_name(&name);
    if beside.is_file() { beside.display().to_string() } else { name }
}

impl Host {
    /// An agent keeps its own transcripts, so its model needs only the memory.
    fn usual_tools(self) -> ToolSet {
        match self {
            Self::Claude | Self::Cursor | Self::Vscode => ToolSet::NoErasing,
            Self::ClaudeCode | Self::Codex | Self::Gemini => ToolSet::Memory,
        }
    }

    fn block(self, commands: &Commands) -> String {
        let block = match self {
            Self::Claude | Self::Cursor => json!({"mcpServers": {"chatbot": commands.entry(self)}}),
            Self::Vscode => json!({"servers": {"chatbot": commands.entry(self)}}),
            Self::ClaudeCode => commands.agent_settings(self, "UserPromptSubmit"),
            Self::Gemini => commands.agent_settings(self, "BeforeAgent"),
            Self::Codex => return codex_block(commands),
        };
        format!("{block:#}")
    }

    fn directions(self, commands: &Commands) -> String {
        match self {
            Self::Claude => format!("Paste this into claude_desktop_config.json. {OTHER_HOSTS}"),
            Self::Cursor => format!("Paste this into ~/.cursor/mcp.json. {OTHER_HOSTS}"),
            Self::Vscode => format!("Paste this into .vscode/mcp.json. {OTHER_HOSTS}"),
            Self::ClaudeCode => {
                let server = commands.entry(self).to_string();
                format!(
                    "Paste \"hooks\" into ~/.claude/settings.json. To add the server, run:\n  \
                     claude mcp add-json --scope user chatbot {}\n{SYNC_NOTE}",
                    shell_words::quote(&server)
                )
            }
            Self::Codex => format!(
                "Paste this at the end of ~/.codex/config.toml. Codex asks you to trust the hook \
                 when it next starts. {SYNC_NOTE}"
            ),
            Self::Gemini => format!("Paste both entries into ~/.gemini/settings.json. {SYNC_NOTE}"),
        }
    }
}

/// TOML reads strings, and lists of them, as JSON writes them.
fn codex_block(commands: &Commands) -> String {
    let mut block = "[mcp_servers.chatbot]\n".to_owned();
    for (name, value) in commands.entry(Host::Codex).as_object().into_iter().flatten() {
        block += &format!("{name} = {value}\n");
    }
    if commands.needs_folder && matches!(commands.server, Server::Url(_)) {
        block += &format!("env_http_headers = {{ {FOLDER_HEADER} = \"PWD\" }}\n");
    }
    format!(
        "{block}\n[[hooks.UserPromptSubmit]]\n[[hooks.UserPromptSubmit.hooks]]\n\
         type = \"command\"\ncommand = {}",
        json!(commands.hook)
    )
}

pub(super) fn print(
    options: &Options,
    launcher: &[&str],
    place: &Place,
    user: Option<&UserId>,
    project: Option<&str>,
) -> Result<()> {
    let tools = options.tools.unwrap_or(options.host.usual_tools());
    let works_in_folder = options.host != Host::Claude;
    let project =
        project.map(chatbot_env::project_named).or(works_in_folder.then(|| HERE.to_owned()));
    let commands = Commands::new(launcher, place, user, tools, project.as_deref())?;
    print_line(options.host.block(&commands))?;

    eprintln!("{}", options.host.directions(&commands));
    if matches!(place, Place::Store(location) if location.has_password()) {
        eprintln!("{PASSWORD_NOTE}");
    }
    if matches!(commands.server, Server::Url(_)) {
        eprintln!("{TOKEN_NOTE}");
    }
    Ok(())
}
