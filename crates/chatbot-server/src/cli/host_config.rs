//! `host-config`: what to paste into another MCP host.

use super::output::print_line;
use anyhow::Result;
use serde_json::{Value, json};
use session_core::UserId;
use session_store::Location;
use std::path::Path;

const PASSWORD_NOTE: &str = "The database's password is left out. \
    Put it in ~/.pgpass, or in the block's \"env\" as PGPASSWORD.";
const OTHER_HOSTS: &str =
    "For another host, add --host claude, cursor, vscode, claude-code, codex or gemini.";
const SYNC_NOTE: &str = "Run `chatbot-client sync --watch` to archive its chats too.";

#[derive(clap::Args)]
pub(super) struct Options {
    /// The host whose format to use
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    host: Host,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Host {
    #[default]
    Claude,
    Cursor,
    Vscode,
    ClaudeCode,
    Codex,
    Gemini,
}

/// How a host starts our programs.
struct Commands {
    program: String,
    arguments: Vec<String>,
    /// A line for a shell.
    hook: String,
}

impl Commands {
    fn new(launcher: &[&str], location: &Location, user: Option<&UserId>) -> Result<Self> {
        let program = std::env::current_exe()?;
        let mut flags = vec!["--store".to_owned(), location.to_string()];
        if let Some(user) = user {
            flags.extend(["--user".to_owned(), user.to_string()]);
        }

        let mut hook = vec![client_beside(&program), "hook".to_owned(), "prompt".to_owned()];
        hook.extend(flags.clone());
        let arguments = launcher.iter().map(|word| (*word).to_owned()).chain(flags).collect();
        Ok(Self {
            program: program.display().to_string(),
            arguments,
            hook: shell_words::join(hook),
        })
    }

    fn full_server(&self) -> Value {
        json!({"command": self.program, "args": self.arguments})
    }

    /// An agent keeps its own transcripts, so its model needs only the memory.
    fn memory_server(&self) -> Value {
        let arguments = self.arguments.iter().map(String::as_str).chain(["--tools", "memory"]);
        json!({"command": self.program, "args": Vec::from_iter(arguments)})
    }

    fn agent_settings(&self, event: &str) -> Value {
        let hooks = json!([{"hooks": [{"type": "command", "command": self.hook}]}]);
        json!({"mcpServers": {"chatbot": self.memory_server()}, "hooks": {event: hooks}})
    }
}

/// If it is not there, the host looks for it on the `PATH`.
fn client_beside(program: &Path) -> String {
    let name = format!("chatbot-client{}", std::env::consts::EXE_SUFFIX);
    let beside = program.with_file_name(&name);
    if beside.is_file() { beside.display().to_string() } else { name }
}

impl Host {
    fn block(self, commands: &Commands) -> String {
        let block = match self {
            Self::Claude | Self::Cursor => {
                json!({"mcpServers": {"chatbot": commands.full_server()}})
            }
            Self::Vscode => {
                let server = json!({"type": "stdio", "command": commands.program, "args": commands.arguments});
                json!({"servers": {"chatbot": server}})
            }
            Self::ClaudeCode => commands.agent_settings("UserPromptSubmit"),
            Self::Gemini => commands.agent_settings("BeforeAgent"),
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
                let server = commands.memory_server().to_string();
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
    let server = commands.memory_server();
    format!(
        "[mcp_servers.chatbot]\ncommand = {}\nargs = {}\n\n\
         [[hooks.UserPromptSubmit]]\n[[hooks.UserPromptSubmit.hooks]]\n\
         type = \"command\"\ncommand = {}",
        server["command"],
        server["args"],
        json!(commands.hook)
    )
}

pub(super) fn print(
    options: &Options,
    launcher: &[&str],
    location: &Location,
    user: Option<&UserId>,
) -> Result<()> {
    let commands = Commands::new(launcher, location, user)?;
    print_line(options.host.block(&commands))?;

    eprintln!("{}", options.host.directions(&commands));
    if location.has_password() {
        eprintln!("{PASSWORD_NOTE}");
    }
    Ok(())
}
