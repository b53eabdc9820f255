//! `host-config`: the block to paste into another MCP host.

use anyhow::Result;
use serde_json::json;
use session_core::UserId;
use session_store::Location;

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

pub(super) fn print(
    options: &Options,
    launcher: &[&str],
    store: &Location,
    user: Option<&UserId>,
) -> Result<()> {
    let needs_password = store.has_password();
    let store = store.to_string();
    let mut args = [launcher, &["--store", &store]].concat();
    args.extend(user.into_iter().flat_map(|user| ["--user", user.as_str()]));
    let command = std::env::current_exe()?.display().to_string();
    let (block, file) = match options.host {
        Host::Vscode => (
            json!({"servers": {"chatbot": {"type": "stdio", "command": command, "args": args}}}),
            ".vscode/mcp.json",
        ),
        host => {
            let file = if matches!(host, Host::Cursor) {
                "~/.cursor/mcp.json"
            } else {
                "claude_desktop_config.json"
            };
            (json!({"mcpServers": {"chatbot": {"command": command, "args": args}}}), file)
        }
    };
    super::say(format_args!("{block:#}"))?;
    eprintln!("Paste this into {file}. For another host, add --host claude, cursor or vscode.");
    if needs_password {
        eprintln!(
            "The database's password is left out. Put it in ~/.pgpass, or in the block's \"env\" as PGPASSWORD."
        );
    }
    Ok(())
}
