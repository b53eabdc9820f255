//! `serve --server`: each person with their own token.

use super::{
    served::{COMPLETIONS, SERVE, Served, history},
    tab::at_both_sizes,
};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use testkit::{Browser, Daemon, Run, wait_until};

const STORE: [&str; 2] = ["--store", "sqlite:team.db"];

struct Team {
    served: Served,
    _server: Daemon,
    client: ClientFixture,
    owner: String,
    writer: String,
    reader: String,
    outsider: String,
}

impl Team {
    fn new() -> Self {
        let client = ClientFixture::new();
        let add = |name: &str, user: &str, role: &str| {
            let mut add = client.bare_command(&["--as-server", "token", "add", name]);
            add.args(["--user", user, "--role", role]).args(STORE);
            Run::of(&mut add, "").ok().out.trim().to_owned()
        };
        let [owner, writer, reader] =
            ["owner", "writer", "reader"].map(|role| add(role, "desk", role));
        let outsider = add("outsider", "other", "owner");
        let server = Daemon::http(client.bare_command(&["--as-server"]).args(STORE));
        let served = Served::start(client.command(&SERVE).args(["--server", &server.url()]));
        Self { served, _server: server, client, owner, writer, reader, outsider }
    }
}

#[test]
fn a_teams_page_fetches_no_private_address() {
    let team = Team::new();
    let site = testkit::http::Server::start(0, |_, stream| {
        testkit::http::respond(stream, 200, "", "Inside")
    });
    for host in ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        let refusal = team.served.post_as(
            &team.owner,
            "/files/link",
            &format!("url=http://{host}:{}/", site.port),
        );
        assert_eq!(refusal.status(), 400, "{host}");
        assert_contains(&refusal.text(), "private address");
    }
}

#[test]
fn each_token_has_its_user_and_role_and_none_is_the_operator() {
    let Team { served, client, owner, writer, reader, outsider, _server } = Team::new();
    let complete = |key: &str, body: &serde_json::Value| {
        served.send_as(key, "", COMPLETIONS, &body.to_string())
    };
    let reply = complete(&writer, &history(&["The desk's secret"]));
    let id = reply.header("x-chatbot-session");
    let read = |key: &str, path: &str| served.send_as(key, "", &format!("GET {path}"), "");

    assert_contains(&read(&reader, &format!("/s/{id}")).text(), "s secret");
    for path in
        [format!("/s/{id}"), format!("/s/{id}/0/text"), format!("/export?format=json&session={id}")]
    {
        assert_eq!(read(&outsider, &path).status(), 404, "{path}");
    }
    assert_lacks(&read(&outsider, "/search?q=secret").text(), id);
    assert_eq!(complete(&reader, &history(&["Hello"])).status(), 403);
    assert_eq!(served.post_as(&reader, "/send", "text=Hello").status(), 403);

    let erase = format!("session={id}&confirmed=yes");
    assert_eq!(served.post_as(&writer, "/erase", &erase).status(), 403);
    assert_eq!(served.post_as(&owner, "/erase", &erase).status(), 200);
    assert_eq!(read(&owner, &format!("/s/{id}")).status(), 404);

    assert_eq!(served.post_as(&owner, "/setup", "model=large").status(), 403);
    let mut local_file = history(&["Hello"]);
    local_file["model"] = "builtin:/etc/hostname".into();
    assert_eq!(complete(&owner, &local_file).status(), 403);
    assert_lacks(&read(&owner, "/setup").text(), r#"name="key""#);

    Run::of(client.bare_command(&["--as-server", "token", "revoke", "writer"]).args(STORE), "")
        .ok();
    wait_until("the token is refused", || read(&writer, "/").status() == 401);
}

#[test]
fn a_member_logs_in_chats_and_logs_out() {
    at_both_sizes(|tab| {
        let team = Team::new();
        tab.open(&team.served.login_url);
        tab.fill("Your token", &format!("wrong{}", Browser::ENTER));
        tab.expect(".problem", "not right");
        tab.check_screen("login");
        tab.submit("Your token", &team.writer);
        tab.chat("From the desk");
        tab.expect("#identity", "writer");
        tab.expect("#identity", "Writer in desk");
        tab.press("More");
        assert_lacks(&tab.text("dialog"), "Erase");
        tab.hold(Browser::ESCAPE);
        tab.fill("Message", "An unsent draft");

        let address = tab.url();
        tab.go_to("Log out");
        tab.expect("h1", "Log in");
        assert_eq!(tab.run("return localStorage.length"), 0);
        tab.open(&address);
        tab.submit("Your token", &team.reader);
        tab.expect(".question", "From the desk");
        tab.expect("#identity", "Reader in desk");
        tab.check_screen("reader");
        tab.open(&team.served.url("/"));
        tab.expect("main", "You can read and search here");
        assert_eq!(tab.count("#composer"), 0);
        assert_lacks(&tab.text("nav"), "New chat");
    });
}

#[test]
fn an_old_tab_saves_nothing_into_the_memories_of_whoever_logs_in_next() {
    at_both_sizes(|tab| {
        let team = Team::new();
        let memories = team.served.url("/memories");
        tab.open(&memories);
        tab.submit("Your token", &team.writer);
        tab.fill("New memory", "Of the desk");
        // It must not learn of the change before it saves.
        tab.run("Object.defineProperty(document, 'hidden', {value: true})");

        let old = tab.new_tab();
        tab.open(&memories);
        tab.go_to("Log out");
        tab.expect("h1", "Log in");
        tab.submit("Your token", &team.outsider);
        tab.expect("#identity", "outsider");
        tab.switch_to(&old);
        tab.press("Remember");

        tab.expect("#identity", "outsider");
        let read = team.served.send_as(&team.outsider, "", "GET /memories", "");
        assert_lacks(&read.text(), "Of the desk");
    });
}

#[test]
fn a_member_is_not_told_the_inner_address_of_a_server_that_is_down() {
    let Team { served, writer, _server: server, client: _client, .. } = Team::new();
    let read = || served.send_as(&writer, "", "GET /sessions", "");
    assert_eq!(read().status(), 200);
    let port = server.port.to_string();

    drop(server);
    let failure = read().text();
    assert_contains(&failure, "try again");
    assert_lacks(&failure, &port);
}
