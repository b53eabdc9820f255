//! What the client knows of a model: its format, its window, and when to compact.

use crate::fixture::{ClientFixture, MODEL_STATE_FILE, assert_contains, assert_lacks};
use serde_json::{Value, json};
use testkit::{Mcp, Run, provider::Script};

/// About that many tokens, with a word in the middle that a cut would lose.
fn document(tokens: usize) -> String {
    let half = "some more words ".repeat(tokens / 8);
    format!("{half}MIDDLE {half}")
}

fn store_chat(client: &ClientFixture, tokens: usize) {
    let message =
        |n: usize| json!({"role": (["user", "assistant"][n % 2]), "content": document(500)});
    client.server().session((0..tokens / 500).map(message));
}

fn was_summarised(client: &ClientFixture) -> bool {
    client.sent_system().contains("Summary of the earlier")
}

fn window_line(client: &ClientFixture, arguments: &[&str]) -> String {
    client.run_lines(arguments, "/context\n").ok().out.lines().next().unwrap().to_owned()
}

/// The request goes to the scripted provider, as a proxy.
fn run_at(client: &ClientFixture, url: &str, arguments: &[&str]) -> Run {
    let mut command = client.bare_command(arguments);
    command.env("OPENAI_BASE_URL", url).env("HTTP_PROXY", client.provider.url().replace("/v1", ""));
    Run::of(&mut command, "")
}

fn run_on_azure(client: &ClientFixture, arguments: &[&str], input: &str) -> Run {
    let mut command = client.bare_command(arguments);
    let endpoint = client.provider.url().replace("/v1", "/openai/v1/");
    Run::of(command.env("AZURE_OPENAI_ENDPOINT", endpoint).env("AZURE_OPENAI_API_KEY", "k"), input)
}

#[test]
fn openais_own_endpoint_gets_todays_model_on_responses_and_warns_of_a_shutdown() {
    let client = ClientFixture::new();
    run_at(&client, "http://api.openai.com/v1", &["hi"]).ok();
    let request = client.provider.take_requests().remove(0);
    assert_eq!(request.path(), "http://api.openai.com/v1/responses");
    assert_eq!(request.json()["model"], "gpt-6-luna");

    let model = json!({"old": {"shutdownDate": "2020-01-14"}});
    client.configure(json!({"providers": {"openai": {"models": model}}}));
    assert_contains(
        &client.run(&["-m", "old", "hi"]).ok().err,
        "shutdown date of old is 2020-01-14",
    );
}

#[test]
fn openai_is_told_where_the_cache_ends_before_a_turns_quotations() {
    let client = ClientFixture::new();
    client.server().session([json!({"role": "user", "content": "The otter is called Pim"})]);
    for _ in 0..3 {
        run_at(&client, "http://api.openai.com/v1", &["--recall", "all", "-r", "Pim", "hi"]).ok();
    }
    client.server().session([json!({"role": "user", "content": "The heron is called Bo"})]);
    run_at(&client, "http://api.openai.com/v1", &["--recall", "all", "-r", "Pim", "heron?"]).ok();

    let input = client.take_last_body()["input"].take();
    let is_marked =
        |place: &usize| input[place]["content"][0].get("prompt_cache_breakpoint").is_some();
    assert_eq!(Vec::from_iter((0..7).filter(is_marked)), [2, 4]);
}

#[test]
fn a_model_that_refuses_tools_with_reasoning_is_asked_on_responses() {
    let refusal = "Function tools with reasoning_effort are not supported for desk in \
        /v1/chat/completions. To use function tools, use /v1/responses \
        or set reasoning_effort to 'none'.";
    let client = ClientFixture::playing([Script::error(400, refusal)]);
    for _ in 0..2 {
        run_on_azure(&client, &["-m", "azure:desk", "hi"], "").ok();
        assert_ne!(client.offered_tools().len(), 0);
    }
    let paths: Vec<_> =
        client.provider.take_requests().iter().map(|sent| sent.path().to_owned()).collect();
    assert_eq!(
        paths,
        ["/openai/v1/chat/completions", "/openai/v1/responses", "/openai/v1/responses"]
    );

    let scripts = [refusal, "no such route", refusal].into_iter().zip([400, 404, 400]);
    let client = ClientFixture::playing(scripts.map(|(text, status)| Script::error(status, text)));
    client.run(&["hi"]).ok();
    assert_ne!(client.offered_tools().len(), 0);
    assert_eq!(client.provider.last()["reasoning_effort"], "none");
}

#[test]
fn a_document_goes_whole_to_an_unknown_hosted_model_and_is_folded_afterwards() {
    let client = ClientFixture::new();
    run_on_azure(&client, &["-m", "azure:desk", "Remember the otter"], "").ok();
    run_on_azure(&client, &["-c", "Read this"], &document(200_000)).ok();
    let [earlier, given] = client.sent("user").try_into().unwrap();
    assert_eq!(earlier, "Remember the otter");
    assert!(given.contains("MIDDLE"));

    run_on_azure(&client, &["-c", "Thanks"], "").ok();
    assert!(was_summarised(&client));
    assert!(client.provider.last().to_string().len() < 20_000);
}

#[test]
fn a_long_chat_is_folded_at_the_size_that_is_set_whatever_the_window() {
    for (flags, tokens, is_folded) in [
        (&[][..], 80_000, false),
        (&[], 120_000, true),
        (&["--context-tokens", "200000"], 120_000, false),
        (&["--compact-at", "20000"], 30_000, true),
    ] {
        let client = ClientFixture::new();
        store_chat(&client, tokens);
        client.run(&[flags, &["-c", "-m", "gpt-6-luna", "hi"]].concat()).ok();
        assert_eq!(was_summarised(&client), is_folded, "{flags:?} {tokens}");
    }
}

fn loaded_with(tokens: u64) -> Value {
    json!({"models": [{"name": "qwen3:latest", "size_vram": 1, "context_length": tokens}]})
}

#[test]
fn ollama_is_asked_again_once_the_model_is_loaded() {
    let client = ClientFixture::new().standing_in_for("ollama");
    client.provider.serve("/api/ps", json!({"models": []}));
    let mut terminal = client.terminal(&["-m", "ollama:qwen3"]);
    terminal.enter("/context");
    terminal.expect("4096 tokens (Ollama's default)");

    client.provider.serve("/api/ps", loaded_with(32_768));
    terminal.enter("hi");
    terminal.enter("/context");
    terminal.expect("32768 tokens (reported by the provider)");
    terminal.enter("quit");
    assert_eq!(terminal.finish(), 0);

    client.provider.serve("/api/ps", json!({"models": []}));
    assert_contains(&window_line(&client, &["-m", "ollama:qwen3"]), "32768");
}

#[test]
fn a_window_that_ollama_does_not_serve_gets_a_warning() {
    let client = ClientFixture::new().standing_in_for("ollama");
    client.provider.serve("/api/ps", loaded_with(4_096));
    let run =
        client.run_lines(&["-m", "ollama:qwen3", "--context-tokens", "32000"], "one\ntwo\n").ok();
    assert_eq!(run.err.matches("OLLAMA_CONTEXT_LENGTH=32000").count(), 1, "{}", run.err);
}

#[test]
fn lm_studios_window_is_read_from_its_own_list_and_from_its_error() {
    let client = ClientFixture::new().standing_in_for("lmstudio");
    let model = json!({
        "id": "m",
        "state": "loaded",
        "max_context_length": 99_000,
        "loaded_context_length": 5_000,
    });
    client.provider.serve("/api/v0/models", json!({"data": [model]}));
    assert_contains(&window_line(&client, &["-m", "lmstudio:m"]), "5000 tokens (reported");

    let overflow = Script::error(400, "Cannot truncate prompt with n_keep (5021) >= n_ctx (4096)");
    let client = ClientFixture::playing([overflow]);
    client.run(&["-m", "m", &document(5_000)]).ok();
    assert_contains(&window_line(&client, &["-m", "m"]), "4096 tokens (learned from an overflow)");
}

#[test]
fn a_request_over_the_plans_rate_is_made_smaller_and_that_is_not_saved() {
    let client = ClientFixture::answering(|body| match body.to_string().len() / 4 {
        0..=30_000 => Script::text("ok"),
        tokens => Script::error(
            429,
            &format!("Request too large (TPM): Limit 30000, Requested {tokens}."),
        ),
    });
    store_chat(&client, 50_000);

    let run = client.run_lines(&["-c"], "one\ntwo\n").ok();
    assert_lacks(&run.err, "retrying in");
    assert_eq!(run.out, "ok\nok\n");
    assert!(!client.home.path(MODEL_STATE_FILE).exists());
}

#[test]
fn the_users_own_facts_beat_ours() {
    let client = ClientFixture::new();
    let facts = json!({"contextTokens": 9_000, "outputTokens": 50, "tools": false});
    client.configure(json!({"providers": {"openai": {"models": {"gpt-6-luna": facts}}}}));

    client.run(&["-m", "gpt-6-luna", "--max-tokens", "999", "hi"]).ok();
    assert_eq!(client.offered_tools(), [""; 0]);
    assert_eq!(client.provider.last()["max_tokens"], 50);
    assert_contains(&window_line(&client, &["-m", "gpt-6-luna"]), "9000 tokens (as set)");
}

#[test]
fn a_session_whose_model_is_gone_says_so_and_goes_on_with_another() {
    let gone =
        Script::error(404, "The model `old` does not exist or you do not have access to it.");
    let client = ClientFixture::playing([Script::text("ok"), gone]);
    client.run(&["-m", "old", "one"]).ok();
    assert_contains(&client.run(&["-c", "two"]).fails(1, "\"old\" is gone").err, "-m NAME");
    client.run(&["-c", "-m", "new", "three"]).ok();
    assert_eq!(client.sent("user"), ["one", "two\n\nthree"]);

    client.server().session([json!({"role": "assistant", "content": "Hi", "model": "groq:m"})]);
    assert_contains(&client.run(&["-c", "four"]).ok().err, "model was groq:m");
}

#[test]
fn a_server_that_lacks_the_default_model_is_asked_for_one_of_its_own() {
    let client = ClientFixture::answering(|body| match body["model"].as_str() {
        Some("large") => Script::text("ok"),
        _ => Script::error(404, "model not found, try pulling it first"),
    });
    assert_contains(
        &client.run(&["Hi"]).ok().err,
        "has no gpt-4o-mini, so this goes on with openai:large",
    );
    client.run(&["-c", "Again"]).ok();
    assert_eq!(client.provider.count(), 3);

    client.run(&["-m", "gpt-4o-mini", "Hi"]).fails(1, "is gone, or was never there");
}

#[test]
fn a_model_in_ollamas_cloud_has_its_own_window() {
    let shown = json!({"model_info": {"kimi.context_length": 262_144}}).to_string();
    let client =
        ClientFixture::answering(move |_| Script::Status(200, testkit::http::JSON, shown.clone()));
    let client = client.standing_in_for("ollama");
    assert_contains(
        &client.run_lines(&["-m", "ollama:kimi:1t-cloud"], "/context\n").ok().out,
        "262144",
    );
}

#[test]
fn thinking_that_is_counted_only_in_the_total_is_paid_for() {
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 80});
    let reply = json!({"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}], "usage": usage});
    let client =
        ClientFixture::playing([Script::Status(200, testkit::http::JSON, reply.to_string())]);
    client.run(&["Hi"]).ok();
    assert_eq!(client.stored()[1]["usage"]["completionTokens"], 70);
}
