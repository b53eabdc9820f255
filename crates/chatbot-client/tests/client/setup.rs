//! The first run, with no model set up.

use crate::fixture::{
    ClientFixture, assert_contains, assert_ends_with, assert_lacks, assert_starts_with,
};
use serde_json::json;
use std::os::unix::fs::PermissionsExt;
use testkit::http;

#[test]
fn the_first_run_asks_hides_the_key_and_saves_it() {
    let client = ClientFixture::new();
    let url = client.provider.url();
    client.configure(client.with_no_local_server());
    for (answer, variable) in [("sk-typed-secret", "OPENAI_API_KEY"), (&url, "OPENAI_BASE_URL")] {
        let path = client.home.write(".env", "# mine\nOPENAI_API_KEY=\n");
        // A key selects OpenAI's own endpoint. The proxy keeps any request to it on this machine.
        let mut command = client.bare_command(&[]);
        let mut terminal = client.terminal_for(command.env("HTTPS_PROXY", url.replace("/v1", "")));

        terminal.expect("Your choice:");
        terminal.press(&format!("{answer}\r"));
        terminal.enter("quit");
        assert_eq!(terminal.finish(), 0);

        assert_lacks(&terminal.raw(), "secret");
        let saved = client.home.read(".env");
        assert_starts_with(&saved, "# mine\n");
        assert_contains(&saved, &format!("\n{variable}={answer}\n"));
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_url_comes_with_a_model_that_its_server_has() {
    for model in ["mistral:7b", "gpt-4o-mini"] {
        let client = ClientFixture::new();
        client.configure(client.with_no_local_server());
        let models = json!({"data": [{"id": "a\nB=c"}, {"id": "all-embed"}, {"id": model}, {"id": "zephyr"}]});
        client.provider.serve("/v1/models", models);

        let mut terminal = client.terminal_for(&client.bare_command(&[]));
        terminal.expect("Your choice:");
        terminal.press(&format!("{}\r", client.provider.url()));
        terminal.enter("hi");
        terminal.enter("quit");
        assert_eq!(terminal.finish(), 0);

        assert_eq!(client.provider.last()["model"], model);
        assert_eq!(client.home.read(".env").contains("OPENAI_MODEL"), model != "gpt-4o-mini");
    }
}

#[test]
fn a_key_in_the_environment_and_a_running_server_are_offered() {
    let client = ClientFixture::new();
    let mut config = client.with_no_local_server();
    config["providers"]["ollama"]["baseUrl"] = client.provider.url().into();
    client.configure(config);
    client.provider.serve("/v1/models", json!({"data": [{"id": "all-embed"}, {"id": "qwen3"}]}));
    let mut terminal =
        client.terminal_for(client.bare_command(&[]).env("GROQ_API_KEY", "gsk_secret"));

    terminal.expect("4. groq:openai/gpt-oss-120b, since GROQ_API_KEY is set");
    terminal.expect("5. ollama:qwen3, since it is running");
    terminal.expect("Your choice:");
    terminal.press("5\r");
    terminal.enter("hi");
    terminal.enter("quit");

    assert_eq!(terminal.finish(), 0);
    assert_eq!(client.provider.last()["model"], "qwen3");
    assert_eq!(client.home.read(".env"), "OPENAI_MODEL=ollama:qwen3\n");
}

#[test]
fn a_key_is_tried_at_its_own_provider_before_it_is_saved() {
    let anthropic = http::Server::start(0, |request, stream| match request.header("x-api-key") {
        "sk-ant-right" => http::respond(stream, 200, http::JSON, "{}"),
        wrong => http::respond(stream, 401, "", &format!("{wrong} is no key")),
    });
    let client = ClientFixture::new();
    let mut config = client.with_no_local_server();
    config["providers"]["anthropic"] =
        json!({"baseUrl": anthropic.origin(), "apiKeyEnv": "ANTHROPIC_API_KEY"});
    client.configure(config);
    let mut terminal = client.terminal_for(&client.bare_command(&[]));

    terminal.expect("Your choice:");
    terminal.press("sk-ant-wrong\r");
    terminal.expect("refuses the key");
    assert!(!client.home.path(".env").exists());
    testkit::wait_until("it asks again", || terminal.screen().matches("Your choice:").count() == 2);
    terminal.press("sk-ant-right\r");
    terminal.enter("quit");

    assert_eq!(terminal.finish(), 0);
    assert_lacks(&terminal.raw(), "sk-ant");
    assert_contains(&client.home.read(".env"), "OPENAI_MODEL=anthropic:claude");
    assert_ends_with(&client.home.read(".env"), "ANTHROPIC_API_KEY=sk-ant-right\n");
}
