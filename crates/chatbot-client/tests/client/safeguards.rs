//! A command does what its user meant, or nothing.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::json;
use testkit::{
    Run,
    provider::{Provider, Script},
};

#[test]
fn a_part_of_a_title_deletes_nothing_unless_someone_says_yes() {
    let client = ClientFixture::new();
    for title in ["Trip to Oslo", "Tax return", "Garden plan"] {
        client.run(&[title]).ok();
    }
    client.run(&["delete", "oslo"]).fails(1, "pass --yes");
    assert_eq!(client.session_count(), 3);

    assert_contains(
        &client.run(&["delete", "--yes", "oslo"]).ok().err,
        "That took the chat “Trip to Oslo”.",
    );
    client.run(&["delete", "tax return"]).ok();
    client.run(&["delete", &client.only_session()[..8]]).ok();
    assert_eq!(client.session_count(), 0);
}

#[test]
fn a_reply_that_repeats_an_erased_message_is_offered_and_yes_alone_does_not_take_it() {
    let client = ClientFixture::answering(|_| Script::text("I will mind swordfish."));
    client.run(&["The word at the door is swordfish"]).ok();
    let said = client.run_lines(&["-c", "-y"], "/forget 0\n").ok().err;
    assert_contains(&said, "assistant: I will mind swordfish.");
    assert_eq!(client.stored()[1]["content"], "I will mind swordfish.");

    let mut terminal = client.terminal(&["-c"]);
    terminal.enter("Again: the word at the door is swordfish");
    terminal.enter("/forget 2");
    terminal.expect("Erase this for good?");
    terminal.press("y\r");
    terminal.expect("Erase any of these too?");
    for questions in 2..=3 {
        terminal.press("y\r");
        let asked = || terminal.screen().matches("Erase this for good?").count();
        testkit::wait_until("the next is asked about", || asked() == questions);
    }
    terminal.press("y\r");
    terminal.enter("quit");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(client.home.files_holding("swordfish").len(), 0);
}

#[test]
fn a_text_is_found_across_a_line_break_and_decomposed_or_is_said_to_be_nowhere() {
    let client = ClientFixture::new();
    client.run(&["Ask for Zoe\u{308}\nMu\u{308}ller"]).ok();
    assert_contains(
        &client.run_lines(&["-y"], "/forget zoë müller\n").ok().err,
        "The text is erased",
    );
    assert_eq!(client.stored()[0]["content"], "");

    let said = client.run_lines(&[], "/forget zoë müller\n").ok().err;
    assert_contains(&said, "Nothing holds that");
    assert_lacks(&said, "is erased");
}

#[test]
fn continuing_keeps_to_the_tag_or_the_agent() {
    let client = ClientFixture::new();
    client.configure(json!({"agents": {"tutor": {}, "clerk": {}}}));
    client.run(&["--tag", "work", "Tagged"]).ok();
    client.run(&["-a", "tutor", "Taught"]).ok();
    client.run(&["Private"]).ok();

    for (flags, history) in [
        (["--tag", "Work"], vec!["Tagged", "More"]),
        (["-a", "tutor"], vec!["Taught", "More"]),
        (["-a", "clerk"], vec!["More"]),
    ] {
        client.run(&[&flags[..], &["-c", "More"]].concat()).ok();
        assert_eq!(client.sent("user"), history);
    }
}

#[test]
fn a_resumed_chat_goes_to_another_provider_only_with_a_notice() {
    let (client, hosted) = (ClientFixture::new(), Provider::playing([]));
    client.configure(json!({"providers": {"hosted": {"baseUrl": hosted.url()}}}));
    client.run(&["A diagnosis"]).ok();
    let resume = || {
        Run::of(client.command(&["-c", "More"]).env("OPENAI_MODEL", "hosted:large"), "").ok().err
    };

    let said = resume();
    for part in [&client.provider.url(), &hosted.url(), "hosted:large"] {
        assert_contains(&said, part);
    }
    assert_lacks(&resume(), "was held with");
}

#[test]
fn a_mistaken_command_goes_to_no_model() {
    let client = ClientFixture::new();
    client.run(&["memory", "add", "Likes tea"]).ok();
    assert_contains(&client.run(&["memory", "list"]).ok().out, "Likes tea");
    let mistakes = [
        "memory clear",
        "memory drop",
        "config reset",
        "sessions list",
        "show",
        "mcp",
        "mcp helth",
        "mcp call lab",
        "mcp add files npx -y some-server",
        "config set providers.x.apiKey sk-1 now",
        "delete ab12 cd34",
        "export ab12 markdown",
        "sessions 10",
        "completions nushell",
        "import a.json b.json c.json",
    ];
    for words in mistakes {
        client.run(&Vec::from_iter(words.split(' '))).fails(2, "--help");
    }
    client
        .run(&["--user", "ada", "--server", &client.provider.url(), "sessions"])
        .fails(2, "CHATBOT_TOKEN");
    assert_eq!(client.provider.count(), 0);
}

#[test]
fn words_that_only_begin_with_a_subcommand_are_a_prompt() {
    let client = ClientFixture::new();
    let prompts = [
        "memory loss is scary",
        "memory leak",
        "memory drop in tests",
        "show me a poem",
        "delete the last word",
        "sessions with my tutor",
        "export controls in 2020",
        "import duties on tea",
        "mcp or plain http",
        "help list files",
    ];
    for words in prompts {
        client.run(&Vec::from_iter(words.split(' '))).ok();
        assert_eq!(client.sent("user"), [words]);
    }
    client.run(&["--", "memory"]).ok();
    assert_eq!(client.sent("user"), ["memory"]);
    client.run(&["memory", "--nonsense"]).fails(2, "--nonsense");
}

#[test]
fn a_server_that_is_too_old_is_named_and_is_sent_nothing() {
    let client = ClientFixture::new();
    let old = format!("{} tools=start_session", testkit::binary("test-mcp-server").display());
    for words in ["sessions", "Hello"] {
        client.run(&["--server", &old, words]).fails(1, "upgrade the server first");
    }
    assert_eq!(client.provider.count(), 0);
}

#[test]
fn a_key_of_unknown_shape_is_sent_nowhere_until_the_user_says_whose_it_is() {
    let client = ClientFixture::new();
    let mut config = client.with_no_local_server();
    for name in ["mistral", "gemini"] {
        let variable = format!("{}_API_KEY", name.to_uppercase());
        config["providers"][name] =
            json!({"baseUrl": client.provider.url(), "apiKeyEnv": variable});
    }
    client.configure(config);

    for (key, answer, saved) in
        [("AQ.Ab8RN6secret", None, "GEMINI"), ("x7Kq2secret", Some("mistral"), "MISTRAL")]
    {
        client.home.write(".env", "");
        let mut command = client.bare_command(&[]);
        let mut terminal = client
            .terminal_for(command.env("HTTPS_PROXY", client.provider.url().replace("/v1", "")));
        terminal.expect("Your choice:");
        terminal.press(&format!("{key}\r"));
        if let Some(answer) = answer {
            terminal.expect("Its provider:");
            assert_eq!(client.home.read(".env"), "");
            terminal.press(&format!("{answer}\r"));
        }
        terminal.enter("quit");
        assert_eq!(terminal.finish(), 0);
        assert_contains(&client.home.read(".env"), &format!("{saved}_API_KEY={key}\n"));
    }
}
