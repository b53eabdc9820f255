//! Settings without an editor, and as other hosts write them.

use crate::fixture::{
    ClientFixture, DECLINED_RECALL_FILE, assert_contains, assert_lacks, fake_server,
};
use serde_json::json;
use testkit::provider::{Script, words};

#[test]
fn set_and_unset_keep_comments_and_refuse_what_would_not_load() {
    let client = ClientFixture::new();
    client.home.write("config.json", "{\n  // mine\n  \"contextTokens\": \"16000\"\n}\n");
    client.run(&["config", "set", "max-tokens", "77"]).ok();
    client.run(&["config", "set", "system", "Be brief."]).ok();
    client.run(&["config", "set", "agents.tutor.model", "4"]).ok();
    client.run(&["hi"]).ok();
    assert_contains(&client.sent_system(), "Be brief.");
    assert_contains(&client.take_last_body().to_string(), "tokens\":77");

    let before = client.home.read("config.json");
    client.run(&["config", "set", "recall", "everything"]).fails(2, "\"recall\" is wrong");
    client.run(&["config", "set", "modle", "x"]).fails(2, "no setting \"modle\"");
    assert_eq!(client.home.read("config.json"), before);

    for key in ["maxTokens", "system", "agents"] {
        client.run(&["config", "unset", key]).ok();
    }
    assert_eq!(
        client.home.read("config.json"),
        "{\n  // mine\n  \"contextTokens\": \"16000\"\n}\n"
    );
}

#[test]
fn a_server_is_added_beside_the_others_and_removed() {
    let program = testkit::binary("test-mcp-server").display().to_string();
    for config in [json!({"servers": {"old": fake_server(&[])}}), json!({"old": fake_server(&[])})]
    {
        let client = ClientFixture::new();
        client.configure(config);
        client.run(&["mcp", "add", "new", "--", &program]).ok();
        client.run(&["mcp", "add", "new", "http://127.0.0.1/"]).fails(2, "already");
        client.run(&["mcp", "add", "odd", "npx"]).fails(2, "http://");
        assert_eq!(
            client.run(&["mcp", "health", "--json"]).ok().json().as_object().unwrap().len(),
            2
        );

        client.run(&["mcp", "remove", "old"]).ok();
        assert_lacks(&client.home.read("config.json"), "old");
        client.run(&["mcp", "remove", "old"]).fails(2, "no MCP server");
    }
}

#[test]
fn an_approval_is_saved_listed_and_withdrawn() {
    let call = || Script::call("lab__echo", json!({"text": "x"}));
    let done = || Script::text("done");
    let client = ClientFixture::playing([call(), done(), call(), done(), call(), done()]);
    client.configure(json!({"recall": "off", "mcpServers": {"lab": fake_server(&[])}}));
    let mut terminal = client.terminal(&["go"]);
    terminal.expect("[s]ave");
    terminal.press("s\r");
    assert_eq!(terminal.finish(), 0);

    assert_eq!(client.run(&["mcp", "allowed"]).ok().out.trim(), "lab echo");
    assert_lacks(&client.run(&["go"]).ok().err, "needs approval");
    client.run(&["mcp", "disallow", "lab", "echo"]).ok();
    assert_contains(&client.run(&["go"]).ok().err, "needs approval");
}

#[test]
fn other_hosts_entries_work_or_say_what_to_write() {
    let client = ClientFixture::new();
    let program = fake_server(&[])["command"].clone();
    client.home.write("lab.env", "FROM_FILE=1\n");
    client.configure(json!({"mcpServers": {
        "zed": {"command": {"path": program, "args": []}, "timeout": 3_600_000, "excludeTools": ["echo"]},
        "code": {"command": program, "envFile": "${workspaceFolder}/lab.env"},
    }}));
    let tools = client.run(&["mcp", "tools", "--json"]).ok().json();
    assert_eq!(tools["zed"].as_array().unwrap().len() + 1, tools["code"].as_array().unwrap().len());
    assert_contains(&client.run(&["mcp", "call", "code", "env"]).ok().out, "FROM_FILE");

    client.home.write("config.json", "[mcp_servers.lab]\ncommand = \"x\"\n");
    client.run(&["hi"]).fails(2, "mcp add");
}

#[test]
fn a_key_in_a_servers_path_is_not_shown() {
    let client = ClientFixture::new();
    // It hangs up on every caller, and the error for that names the address.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/s/k3y0fthe7user/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    client.configure(json!({"mcpServers": {"hosted": {"url": url}}}));
    let run = client.run(&["mcp", "health"]);
    assert_contains(&run.out, "/s/[hidden]/mcp");
    assert_lacks(&(run.out + &run.err), "k3y0fthe7user");
}

#[test]
fn no_save_leaves_nothing_on_disk_and_can_go_on_from_a_stored_session() {
    let search = Script::call("search_messages", json!({"query": "quokka"}));
    let scripts =
        [search, Script::Stall(words("a wombat")), Script::text("one"), Script::text("two")];
    let client = ClientFixture::playing(scripts);
    let mut terminal = client.terminal(&["--no-save"]);
    terminal.enter("my quokka");
    terminal.expect("a wombat");
    assert_eq!(client.home.files(), [client.home.path(DECLINED_RECALL_FILE)]);
    terminal.press("\x03");
    terminal.enter("quit");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(client.home.files(), [client.home.path(DECLINED_RECALL_FILE)]);

    client.run(&["kept"]).ok();
    client.run(&["-c", "--no-save", "my quokka"]).ok();
    assert_eq!(client.sent("user"), ["kept", "my quokka"]);
    assert_eq!(client.home.files_holding("quokka").len(), 0);
}
