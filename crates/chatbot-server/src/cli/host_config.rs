//! `host-config`: the block to paste into another MCP host.

use super::output::print_line;
use anyhow::Result;
use serde_json::{Value, json};
use session_core::UserId;
use session_store::Location;

const PASSWORD_NOTE: &str = "The database's password is left out. \
    Put it in ~/.pgpass, or in the block's \"env\" as PGPASSWORD.";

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
}

impl Host {
    fn config_file(self) -> &'static str {
        match self {
            Self::Claude => "claude_desktop_config.json",
            Self::Cursor => "~/.cursor/mcp.json",
            Self::Vscode => ".vscode/mcp.json",
        }
    }

    fn block(self, command: &str, args: &[&str]) -> Value {
        match self {
            Self::Claude | Self::Cursor => {
                json!({"mcpServers": {"chatbot": {"command": command, "args": args}}})
            }
            Self::Vscode => {
                json!({"servers": {"chatbot": {"type": "stdio", "command": command, "args": args}}})
            }
        }
    }
}

pub(super) fn print(
    options: &Options,
    launcher: &[&str],
    location: &Location,
    user: Option<&UserId>,
) -> Result<()> {
    let command = std::env::current_exe()?.display().to_string();
    let store = location.to_string();
    let mut args = launcher.to_vec();
    args.extend(["--store", &store]);
    if let Some(user) = user {
        args.extend(["--user", user.as_str()]);
    }

    let block = options.host.block(&command, &args);
    print_line(format_args!("{block:#}"))?;

    let file = options.host.config_file();
    eprintln!("Paste this into {file}. For another host, add --host claude, cursor or vscode.");
    if location.has_password() {
        eprintln!("{PASSWORD_NOTE}");
    }
    Ok(())
}
