//! `docs/reference.md` is what the programs say of themselves.

use crate::Desk;
use serde_json::json;
use testkit::{Mcp, Run};

/// The help of a command and of all below it. Flags that every subcommand shares are shown once.
fn help(desk: &Desk, path: &[&str], shown: &[String]) -> String {
    let text = desk.run(&[path, &["-h"]].concat()).ok().out;
    let squeezed = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let own: Vec<_> = text
        .lines()
        .filter(|line| {
            !(line.is_empty()
                || line.trim_start().starts_with('-') && shown.contains(&squeezed(line)))
        })
        .collect();
    let own = own.strip_suffix(&["Options:"]).unwrap_or(&own).join("\n");
    let shown = [shown, &Vec::from_iter(text.lines().map(squeezed))].concat();
    let commands = text
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next())
        .filter(|name| *name != "help");
    format!("{own}\n\n")
        + &commands.map(|name| help(desk, &[path, &[name]].concat(), &shown)).collect::<String>()
}

#[test]
fn the_reference_matches_the_programs() {
    let desk = Desk::playing([]);
    let mut text = String::from(
        "# Reference\n\nThis page is made from the programs, and a test keeps it so.\n",
    );
    let blocks = [
        ("chatbot-client", help(&desk, &[], &[])),
        ("In a chat", desk.lines(&[], "/help\n").ok().out),
        ("chatbot-server", help(&desk, &["--as-server"], &[])),
    ];
    for (title, block) in blocks {
        text += &format!("\n## {title}\n\n```text\n{}\n```\n", block.trim_end());
    }
    text += "\n## The server's tools\n\nTranscripts are also resources, at `chatbot://sessions/ID`.\n\n| tool | arguments | what it does |\n|---|---|---|\n";
    for tool in desk.server().request("tools/list", json!({})).unwrap()["result"]["tools"]
        .as_array()
        .unwrap()
    {
        let schema = &tool["inputSchema"];
        let argument = |name: &String| {
            format!(
                "`{name}{}`",
                if schema["required"].as_array().unwrap().contains(&json!(name)) {
                    ""
                } else {
                    "?"
                }
            )
        };
        let arguments: Vec<_> =
            schema["properties"].as_object().unwrap().keys().map(argument).collect();
        text += &format!(
            "| `{}` | {} | {} |\n",
            tool["name"].as_str().unwrap(),
            arguments.join(", "),
            tool["description"].as_str().unwrap()
        );
    }
    let path = testkit::interop::in_repository("docs/reference.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == text,
        "run UPDATE_DOCS=1 cargo test reference"
    );
}

/// `.ci/run` points it at a client that `cargo install` built.
#[test]
fn an_installed_client_chats_alone_from_any_folder() {
    let desk = Desk::playing([]);
    let alone = desk.home.path("chatbot-client");
    let built =
        std::env::var("INSTALLED_CLIENT").unwrap_or(env!("CARGO_BIN_EXE_chatbot-client").into());
    Run::of(desk.home.command("cp").arg(built).arg(&alone), "").ok();
    for arguments in [&["hello"][..], &["-c", "again"]] {
        Run::of(
            desk.home
                .command(&alone)
                .args(arguments)
                .env_remove("CHATBOT_HOME")
                .env("OPENAI_BASE_URL", desk.provider.url())
                .current_dir("/"),
            "",
        )
        .ok();
    }
    assert_eq!(desk.sent("user"), ["hello", "again"]);
    assert!(desk.run(&["completions", "bash"]).ok().out.contains("--context-tokens"));
}
