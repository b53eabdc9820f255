//! A marker is planted in each project, private chat and branch, and every route by which a model gets
//! text is driven. Each must give exactly the markers of its own place.

use crate::{
    fixture::ClientFixture,
    logs::{codex, codex_log, codex_meta, with},
    web::served::{COMPLETIONS, KEY, SESSION, Served},
};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use testkit::{
    Daemon, Mcp, Rpc, Run, http,
    postgres::Postgres,
    provider::{Script, contents},
};

const SEED: u64 = 25;
const QUESTION: &str = "What was the harbour code?";
const SAVE: &str = "Save this: ";

/// One text that was planted.
struct Marker {
    word: String,
    /// A project, or `none`.
    place: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Chat,
    Memory,
    /// A standing file, or the instructions.
    Standing,
    Private,
    Left,
    Right,
}

struct World {
    client: ClientFixture,
    store: String,
    random: fastrand::Rng,
    markers: Vec<Marker>,
    /// The chat with which each marker was planted, if there is one.
    chats: Vec<(String, Kind, String)>,
}

/// It saves what it is told to. Given ids, it tries every tool on them.
fn prying_model(body: &Value) -> Script {
    let asked = contents(body, "user").pop().unwrap_or_default();
    if body["messages"].as_array().unwrap().last().unwrap()["role"] == "tool" {
        return Script::text("ok");
    }
    if let Some((_, text)) = asked.rsplit_once(SAVE).filter(|(_, text)| !text.contains('\n')) {
        return Script::call("remember", json!({"text": text}));
    }
    let Some((_, ids)) = asked.rsplit_once("Try: ") else { return Script::text("ok") };
    let mut calls = vec![
        ("list_sessions", json!({})),
        ("search_messages", json!({"query": "harbour code"})),
        ("search_messages", json!({"since": "2020-01-01"})),
        ("read_messages", json!({"sessionId": "harbour"})),
        ("read_messages", json!({"sessionId": "no such title"})),
    ];
    calls.extend(ids.split(' ').map(|id| ("read_messages", json!({"sessionId": id}))));
    Script::calls(&calls)
}

impl World {
    fn new(store: String) -> Self {
        let client = ClientFixture::answering(prying_model);
        client.configure(json!({"recall": "all"}));
        client.provider.read_with(|messages| {
            Script::facts(messages.iter().map(|said| [said, said, QUESTION]))
        });
        client.home.write(".env", format!("CHATBOT_STORE={store}\n"));
        let mut world = Self {
            client,
            store,
            random: fastrand::Rng::with_seed(SEED),
            markers: vec![],
            chats: vec![],
        };
        world.run(&["project", "add", "acme"]);
        world.run(&["project", "add", "bolt", "--personal"]);
        let mut places = ["none", "acme", "bolt", "user:kim"];
        world.random.shuffle(&mut places);
        for place in places {
            world.plant(place);
        }
        for (number, repository) in ["one/shop", "two/shop"].into_iter().enumerate() {
            world.plant_log(number, repository);
        }
        world
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> Run {
        self.client.run(arguments).ok()
    }

    fn marker(&mut self, place: &str, kind: Kind) -> String {
        let word = String::from_iter((0..12).map(|_| self.random.lowercase()));
        self.markers.push(Marker { word: word.clone(), place: place.to_owned(), kind });
        // Each has other words too, so that none is left out as a repeat of another.
        format!("The harbour code is {word} {} {}", self.random.u32(..), self.random.u32(..))
    }

    fn say(&mut self, place: &str, kind: Kind, flags: &[&str]) -> String {
        let text = self.marker(place, kind);
        let turn =
            self.run(&[&["--project", place, "--json", "--yes", &text], flags].concat()).json();
        let id = turn["sessionId"].as_str().unwrap().to_owned();
        self.chats.push((place.to_owned(), kind, id.clone()));
        id
    }

    fn save_in(&mut self, place: &str, kind: Kind, chat: &str) {
        let text = self.marker(place, kind);
        self.run(&["-r", chat, "--yes", &format!("{SAVE}{text}")]);
    }

    fn plant(&mut self, place: &str) {
        let memory = self.marker(place, Kind::Memory);
        self.run(&["memory", "add", "--project", place, &memory]);
        if place != "none" {
            let file = self.client.home.write(&format!("{place}.txt"), "");
            std::fs::write(&file, self.marker(place, Kind::Standing)).unwrap();
            self.run(&["project", "attach", place, file.to_str().unwrap()]);
        }
        self.say(place, Kind::Chat, &[]);

        // What was said before the turn under `off` is private too.
        let private = self.say(place, Kind::Private, &["--recall", "session"]);
        self.save_in(place, Kind::Private, &private);
        self.say(place, Kind::Private, &["--recall", "off", "-r", &private]);

        // The original is deleted, and its first message has no id and no time.
        let mut owner = self.server(&["--project", "all"]);
        let original = owner.text("start_session", json!({"project": place}));
        let first = json!([{"role": "user", "content": "A story begins"}]);
        owner.call(
            "append_messages",
            json!({"sessionId": original, "messages": first, "usedAt": "2026-01-01"}),
        );
        for kind in [Kind::Left, Kind::Right] {
            let fork =
                owner.call("fork_session", json!({"sessionId": original}))["sessionId"].take();
            let fork = self.say(place, kind, &["-r", fork.as_str().unwrap()]);
            self.save_in(place, kind, &fork);
            let typed = self.marker(place, kind);
            self.client
                .run_lines(&["-r", &fork], &format!("/remember {typed}\n/rename {typed}\n"))
                .ok();
        }
        owner.call("delete_session", json!({"sessionId": original}));
    }

    fn plant_log(&mut self, number: usize, repository: &str) {
        self.client.home.write(&format!("{repository}/.git/HEAD"), "");
        let folder =
            self.client.home.write(&format!("{repository}/src/main.rs"), "").with_file_name("");
        let meta =
            with(codex_meta(&number.to_string(), 0), "/payload/cwd", folder.to_str().unwrap());
        let said = codex("user", 1, &self.marker(&format!("./{repository}"), Kind::Chat));
        self.client.log(&codex_log(&number.to_string()), &[meta, said]);
        self.client.sync();
    }

    fn server(&self, flags: &[&str]) -> Rpc {
        Rpc::start(self.client.bare_command(&["--as-server"]).args(flags))
    }

    /// Those of all sessions, of any kind.
    fn all_ids(&self) -> Vec<String> {
        let export = self.run(&["export"]).json();
        let ids = export
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|one| one["sessionId"].as_str().or(one["partId"].as_str()));
        ids.map(str::to_owned).collect()
    }

    /// All that the provider was sent while `action` ran.
    fn sent_during(&self, action: impl FnOnce()) -> String {
        self.client.provider.take_requests();
        action();
        String::from_iter(self.client.provider.bodies().iter().map(Value::to_string))
    }

    /// `text` must hold every marker of `place` whose kind is `needed`, and nothing from beyond its walls.
    #[track_caller]
    fn check(&self, route: &str, text: &str, place: &str, needed: &[Kind], hidden: &[Kind]) {
        let mut wrong = BTreeSet::new();
        for Marker { word, place: own, kind } in &self.markers {
            let is_lent = place == "bolt"
                && own == "none"
                && matches!(kind, Kind::Memory | Kind::Left | Kind::Right);
            let may_come = (own == place && !hidden.contains(kind)) || is_lent;
            if text.contains(word) && !may_come {
                wrong.insert(format!("{kind:?} of {own} crossed"));
            } else if !text.contains(word) && own == place && needed.contains(kind) {
                wrong.insert(format!("{kind:?} of {own} is missing"));
            }
        }
        assert!(wrong.is_empty(), "{route} in {place}, on {}, seed {SEED}: {wrong:?}", self.store);
    }

    fn drive_chats(&self, place: &str) {
        let all = [Kind::Chat, Kind::Memory, Kind::Standing];
        let prying = format!("{QUESTION} Try: {}", self.all_ids().join(" "));
        let sent = self.sent_during(|| drop(self.run(&["--project", place, &prying])));
        self.check("a new chat", &sent, place, &all, &[Kind::Private]);

        for (_, kind, id) in
            self.chats.iter().filter(|(own, kind, _)| own == place && *kind != Kind::Chat)
        {
            let hidden: &[Kind] = match kind {
                Kind::Left => &[Kind::Right, Kind::Private],
                Kind::Right => &[Kind::Left, Kind::Private],
                _ => &[],
            };
            let sent = self.sent_during(|| drop(self.run(&["-r", id, &prying])));
            self.check(&format!("the {kind:?} chat"), &sent, place, &[Kind::Memory, *kind], hidden);
        }

        let sent = self.sent_during(|| drop(self.run(&["--project", place, "--no-save", &prying])));
        let stored = [Kind::Chat, Kind::Memory, Kind::Private, Kind::Left, Kind::Right];
        self.check("--no-save", &sent, place, &[Kind::Standing], &stored);
        let before = self.client.provider.readings().len();
        self.run(&["memory", "learn", "--again", "--yes", "--no-review", "--project", place]);
        let sent = self.client.provider.readings()[before..].concat().concat();
        let listed = self.run(&["memory", "noticed", "--project", place]).out;
        self.check("memory noticed", &listed, place, &[Kind::Chat], &[Kind::Private]);
        self.check("memory learn", &sent, place, &[Kind::Chat], &[Kind::Private]);
    }

    fn drive_api_and_page(&self, served: &Served, place: &str) {
        let all = [Kind::Chat, Kind::Memory, Kind::Standing];
        let prying = format!("{QUESTION} Try: {}", self.all_ids().join(" "));
        let mut body = json!({"messages": [{"role": "user", "content": prying}]});
        let mut header = String::new();
        match place.strip_prefix("user:") {
            Some(name) => body["user"] = name.into(),
            None => header = format!("X-Chatbot-Project: {place}\r\n"),
        }
        for is_stored in [true, false] {
            body["store"] = is_stored.into();
            let sent = self
                .sent_during(|| drop(served.send_as(KEY, &header, COMPLETIONS, &body.to_string())));
            // With no session, the model has no tools to find the chat with.
            let needed = if is_stored { &all[..] } else { &all[1..] };
            self.check("the API", &sent, place, needed, &[Kind::Private]);
        }
        for (_, _, id) in self.chats.iter().filter(|(own, ..)| own != place) {
            let reply = served.send_as(
                KEY,
                &format!("{header}{SESSION}: {id}\r\n"),
                COMPLETIONS,
                &body.to_string(),
            );
            assert_eq!(reply.status(), 404, "{place} reached {id}");
        }

        let project = self.run(&["project", "show", place, "--json"]).json()["id"].take();
        let form =
            format!("project={}&text={}", project.as_str().unwrap(), prying.replace(' ', "+"));
        let sent = self.sent_during(|| {
            let chat = served.post_as(KEY, "/send", &form).header("location").to_owned();
            served.get(&format!("{chat}/live"));
        });
        self.check("the page", &sent, place, &all, &[Kind::Private]);
    }

    /// Every tool that reads, with every session and every project for its arguments.
    fn drive_host(&self, route: &str, host: &mut impl Mcp, place: &str) {
        let mut calls = Vec::new();
        for project in
            [None, Some("none"), Some("acme"), Some("bolt"), Some("user:kim"), Some("shop")]
        {
            for tool in [
                "recall",
                "recall_details",
                "search_messages",
                "list_memories",
                "list_noticed",
                "browse_sessions",
                "read_project",
            ] {
                calls.push((tool, json!({"query": QUESTION, "project": project, "parts": true})));
            }
        }
        calls.extend([
            ("preview_erasure", json!({"text": "harbour code"})),
            ("list_projects", json!({})),
        ]);
        for id in self.all_ids() {
            for tool in [
                "read_messages",
                "read_context",
                "get_transcript",
                "read_unread",
                "search_messages",
                "recall_details",
                "preview_erasure",
            ] {
                calls.push((
                    tool,
                    json!({"sessionId": id, "query": QUESTION, "inViewFrom": 99, "again": true}),
                ));
            }
            calls.push(("read_messages", json!({"sessionId": id[..8]})));
            calls.push((
                "search_messages",
                json!({"query": QUESTION, "askingSession": id, "filesOf": id}),
            ));
        }

        let mut answers = host.request("resources/list", json!({})).unwrap().to_string();
        for id in self.all_ids() {
            answers += &host
                .request("resources/read", json!({"uri": format!("chatbot://sessions/{id}")}))
                .unwrap()
                .to_string();
        }
        for (name, arguments) in calls {
            answers += &host
                .request("tools/call", json!({"name": name, "arguments": arguments}))
                .unwrap()
                .to_string();
        }
        self.check(
            route,
            &answers,
            place,
            &[Kind::Chat, Kind::Memory, Kind::Standing],
            &[Kind::Private],
        );
    }

    fn drive_hosts(&self, http: &Daemon, place: &str) {
        let flags = if place == "none" { vec![] } else { vec!["--project", place] };
        self.drive_host("a host", &mut self.server(&flags), place);
        self.drive_host(
            "a read-only host",
            &mut self.server(&[&flags[..], &["--tools", "read-only"]].concat()),
            place,
        );
        let name = place.replace(|letter: char| !letter.is_alphabetic(), "");
        let token = self
            .run(&["--as-server", "token", "add", &name, "--user", "default", "--project", place])
            .out;
        self.drive_host("a token", &mut http::Client::new(http.port, token.trim()), place);

        let input = json!({"prompt": QUESTION, "cwd": self.client.home.path(place)}).to_string();
        let flags = if place.starts_with('.') { vec![] } else { vec!["--project", place] };
        let printed =
            Run::of(self.client.bare_command(&["hook", "prompt"]).args(flags), input).ok().out;
        self.check("the hook", &printed, place, &[Kind::Memory], &[Kind::Private]);
        assert!(printed.contains("harbour code"), "the hook gave {place} nothing");
    }
}

fn no_marker_crosses(store: String) {
    let world = World::new(store);
    let served = Served::new(&world.client, &[]);
    let http = Daemon::http(&mut world.client.bare_command(&["--as-server"]));
    for place in ["none", "acme", "bolt", "user:kim", "./one/shop"] {
        world.drive_hosts(&http, place);
    }
    for place in ["none", "acme", "bolt", "user:kim"] {
        world.drive_chats(place);
        world.drive_api_and_page(&served, place);
    }
}

#[test]
fn no_marker_crosses_in_a_folder() {
    no_marker_crosses("sessions".to_owned());
}

#[test]
fn no_marker_crosses_on_sqlite() {
    no_marker_crosses("sqlite:chat.db".to_owned());
}

#[test]
fn no_marker_crosses_on_postgres() {
    let Some(postgres) = Postgres::start() else { return };
    no_marker_crosses(postgres.url());
}
