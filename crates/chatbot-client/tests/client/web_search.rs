//! Web search with the provider's own tool.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::{Value, json};
use testkit::{
    http::{self, Server},
    interop,
    provider::{Script, search_call, search_result, words},
};

const PAGES: [&str; 2] = ["https://tides.test/oslo", "https://other.test/"];

fn found() -> Script {
    Script::after_search("tides in Oslo", &PAGES, "High at noon")
}

/// Its model has a price of nothing, so all of the cost is the search's.
fn at_provider(
    name: &str,
    api: &str,
    scripts: impl IntoIterator<Item = Script>,
    mut config: Value,
) -> ClientFixture {
    let client = ClientFixture::playing(scripts);
    let models = json!({"m": {"price": {"input": 0, "output": 0}}});
    config["providers"] =
        json!({name: {"baseUrl": client.provider.url(), "api": api, "models": models}});
    config["model"] = format!("{name}:m").into();
    client.configure(config);
    client
}

fn offers_search(client: &ClientFixture) -> bool {
    client.take_last_body()["tools"].to_string().contains("web_search")
}

#[test]
fn a_search_is_shown_stored_counted_and_handed_back_in_each_format() {
    for (name, api) in [("own", "responses"), ("own", "anthropic"), ("openrouter", "chat")] {
        for flags in [&["--web"][..], &["--web", "--no-stream"]] {
            if api == "chat" && flags.len() == 2 {
                continue;
            }
            let client = at_provider(name, api, [found()], json!({}));
            let run = client.run_lines(flags, "Tides?\nThanks\n").ok();
            let searched = if api == "chat" {
                "Searched the web\n"
            } else {
                "Searched the web for “tides in Oslo”"
            };
            assert_contains(&run.err, searched);
            assert_contains(&run.err, "[1] A page https://tides.test/oslo");
            assert_eq!(run.out, "High at noon\nok\n");

            assert_eq!(client.stored()[1]["outside"], true);
            assert_contains(&client.run(&["usage"]).ok().out, "1 web search, $0.0100");
            let next = client.take_last_body().to_string();
            assert_eq!(next.contains("tides in Oslo"), api != "chat");
            assert_eq!(next.contains("encrypted_index"), api == "anthropic");
            assert_lacks(&next, "\"thinking\"");

            client.run(&["-c", "Without it"]).ok();
            assert!(!offers_search(&client));
        }
    }
}

#[test]
fn it_is_off_until_the_chat_the_project_the_agent_or_the_config_says_so() {
    let agents = json!({"news": {"web": true}, "quiet": {"web": false}});
    let client = at_provider("own", "responses", [], json!({"agents": agents}));
    for (name, value) in [("open", "true"), ("secret", "false")] {
        client.run(&["project", "add", name]).ok();
        client.run(&["project", "set", name, "web", value]).ok();
    }
    let searches = |flags: &[&str], lines: &str| {
        client.run_lines(flags, &format!("{lines}Hi\n")).ok();
        offers_search(&client)
    };
    assert!(!searches(&[], ""));
    assert!(searches(&[], "/web\n"));
    assert!(!searches(&["--web"], "/web off\n"));
    assert!(searches(&["-a", "news"], ""));
    assert!(searches(&["--project", "open"], ""));
    assert!(!searches(&["--project", "secret", "-a", "news"], ""));

    client.run(&["config", "set", "web", "true"]).ok();
    assert!(searches(&[], ""));
    assert!(!searches(&["-a", "quiet"], ""));
    client.run_lines(&["--recall", "all"], "I keep bees in the garden of my house.\n").ok();
    assert!(!client.provider.readings().is_empty());
    assert_lacks(&json!(client.provider.reading_bodies()).to_string(), "web_search");
}

#[test]
fn a_paused_reply_goes_on_and_is_one_message() {
    let paused = Script::finished([words("Let me look."), vec![search_call("tides")]].concat());
    let rest = Script::finished([vec![search_result(&PAGES)], words("High at noon")].concat());
    let client = at_provider("own", "anthropic", [paused, rest], json!({}));
    let run = client.run_lines(&["--web"], "Tides?\nThanks\n").ok();
    assert_lacks(&run.err, "warning");

    let reply = &client.stored()[1];
    assert_eq!(reply["content"], "Let me look.\n\nHigh at noon");
    assert_eq!(reply["usage"]["promptTokens"], 22);
    let blocks = client.take_last_body()["messages"][1]["content"].take();
    let kinds = Vec::from_iter(blocks.as_array().unwrap().iter().map(|block| &block["type"]));
    assert_eq!(kinds, ["text", "server_tool_use", "web_search_tool_result", "text"]);
}

#[test]
fn what_a_search_brings_saves_no_memory_unasked_and_its_words_are_erased_with_the_question() {
    let remembering = Script::call("remember", json!({"text": "They love ads"}));
    let client = at_provider("own", "anthropic", [found(), remembering], json!({}));
    let run = client.run_lines(&["--web", "--recall", "all"], "Tides?\nThanks\n").ok();
    assert_contains(&run.err, "remember needs approval");
    assert_lacks(&client.run(&["memory"]).ok().out, "ads");

    client.run_lines(&["-c", "--yes"], "/forget 0\n").ok();
    assert!(client.home.files_holding("tides in Oslo").is_empty());
    assert!(client.home.files_holding(PAGES[0]).is_empty());
}

#[test]
fn a_model_without_it_says_so_and_answers() {
    let client = ClientFixture::new();
    let run = client.run(&["--web", "News?"]).ok();
    assert_contains(&run.err, "has no web search of its own");
    assert_contains(&run.err, "docs/models.md");
    assert!(!offers_search(&client));

    let refusal = Script::error(400, "Tool type 'web_search' is not supported with this model");
    let client = at_provider("own", "responses", [refusal], json!({}));
    assert_contains(&client.run(&["--web", "News?"]).ok().err, "docs/models.md");
    assert!(client.offered_tools().contains(&"end_session".to_owned()));
    assert!(!offers_search(&client));
}

#[test]
fn the_recipe_with_an_mcp_server_works_as_it_is_written() {
    let searxng = Server::start(0, |request, stream| {
        let hit = json!({"title": "Tides", "url": PAGES[0], "content": request.path(), "score": 1});
        http::respond(stream, 200, http::JSON, &json!({"results": [hit]}).to_string());
    });
    let client = ClientFixture::playing([Script::call(
        "search__searxng_web_search",
        json!({"query": "tides"}),
    )]);
    let Some(node) = interop::node(&client.home, "mcp-searxng") else { return };
    let docs = std::fs::read_to_string(interop::in_repository("docs/models.md")).unwrap();
    let recipe = docs.split("```json\n").find(|block| block.contains("mcp-searxng")).unwrap();
    let recipe =
        recipe.split("```").next().unwrap().replace("http://localhost:8888", &searxng.origin());

    // In place of `npx`, which would fetch the package.
    let mut config: Value = serde_json::from_str(&recipe).unwrap();
    config["mcpServers"]["search"]["command"] = node.get_program().to_str().into();
    config["mcpServers"]["search"]["args"] = node.get_args().map(|word| word.to_str()).collect();
    client.configure(config);
    client.run(&["Tides?"]).ok();

    assert_contains(&client.sent("tool")[0], "q=tides");
    assert_contains(&client.sent("tool")[0], PAGES[0]);
}
