//! `docs/reference.md` is what the programs say of themselves.

use crate::fixture::{CLIENT, ClientFixture, assert_contains};
use serde_json::{Value, json};
use testkit::{Mcp, Run, interop::in_repository};

const INTRODUCTION: &str = "# Reference

This page is made from the programs, and a test keeps it so.
";
const TOOLS_INTRODUCTION: &str = "
## The server's tools

Transcripts are also resources, at `chatbot://sessions/ID`.

| tool | arguments | what it does |
|---|---|---|
";

/// The line with single spaces, because each command's help aligns its columns anew.
fn squeeze(line: &str) -> String {
    let words: Vec<_> = line.split_whitespace().collect();
    words.join(" ")
}

fn without_shown_flags(help: &str, shown: &[String]) -> String {
    let mut lines = Vec::new();
    for line in help.lines() {
        let is_shown_flag = line.trim_start().starts_with('-') && shown.contains(&squeeze(line));
        if !line.is_empty() && !is_shown_flag {
            lines.push(line);
        }
    }
    if lines.last() == Some(&"Options:") {
        lines.pop();
    }
    lines.join("\n")
}

fn subcommands(help: &str) -> Vec<&str> {
    let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = rows.map_while(|row| row.split_whitespace().next());
    names.filter(|name| *name != "help").collect()
}

/// The help of a command and of all below it. Flags that every subcommand shares are shown once.
fn help_tree(client: &ClientFixture, command: &[&str], shown: &[String]) -> String {
    let help = client.run(&[command, &["-h"]].concat()).ok().out;
    let mut text = without_shown_flags(&help, shown) + "\n\n";

    let mut shown = shown.to_vec();
    shown.extend(help.lines().map(squeeze));
    for name in subcommands(&help) {
        text += &help_tree(client, &[command, &[name]].concat(), &shown);
    }
    text
}

fn section(title: &str, output: &str) -> String {
    format!("\n## {title}\n\n```text\n{}\n```\n", output.trim_end())
}

fn tool_row(tool: &Value) -> String {
    let schema = &tool["inputSchema"];
    let mut arguments = Vec::new();
    for name in schema["properties"].as_object().unwrap().keys() {
        let is_required = schema["required"].as_array().unwrap().contains(&json!(name));
        let mark = if is_required { "" } else { "?" };
        arguments.push(format!("`{name}{mark}`"));
    }

    let name = tool["name"].as_str().unwrap();
    let description = tool["description"].as_str().unwrap();
    format!("| `{name}` | {} | {description} |\n", arguments.join(", "))
}

fn reference_page(client: &ClientFixture) -> String {
    let mut page = INTRODUCTION.to_owned();
    page += &section("chatbot-client", &help_tree(client, &[], &[]));
    page += &section("In a chat", &client.run_lines(&[], "/help\n").ok().out);
    page += &section("chatbot-server", &help_tree(client, &["--as-server"], &[]));

    page += TOOLS_INTRODUCTION;
    let response = client.server().request("tools/list", json!({})).unwrap();
    for tool in response["result"]["tools"].as_array().unwrap() {
        page += &tool_row(tool);
    }
    page
}

#[test]
fn the_reference_matches_the_programs() {
    const ADVICE: &str = "run UPDATE_DOCS=1 cargo test reference";
    let page = reference_page(&ClientFixture::new());
    let path = in_repository("docs/reference.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }

    let committed = std::fs::read_to_string(path).unwrap();
    for (made_line, committed_line) in page.lines().zip(committed.lines()) {
        assert_eq!(made_line, committed_line, "{ADVICE}");
    }
    assert!(page == committed, "{ADVICE}");
}

/// `.ci/run` points it at a client that `cargo install` built.
#[test]
fn an_installed_client_chats_alone_from_any_folder() {
    let client = ClientFixture::new();
    let installed = std::env::var("INSTALLED_CLIENT").unwrap_or(CLIENT.into());
    let alone = client.home.path("chatbot-client");
    Run::of(client.home.command("cp").arg(installed).arg(&alone), "").ok();

    for arguments in [&["hello"][..], &["-c", "again"]] {
        let mut command = client.home.command(&alone);
        command.args(arguments).current_dir("/");
        command.env_remove("CHATBOT_HOME").env("OPENAI_BASE_URL", client.provider.url());
        Run::of(&mut command, "").ok();
    }
    assert_eq!(client.sent("user"), ["hello", "again"]);

    let completions = Run::of(client.home.command(&alone).args(["completions", "bash"]), "").ok();
    assert_contains(&completions.out, "--context-tokens");
}
