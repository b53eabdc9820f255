//! The page and the API: memory at rest and under load, the first load, a long session, and many chats.

use super::chats;
use crate::{
    corpus,
    measure::{alternate, time},
    options::Options,
    programs,
    report::at_most,
    resident,
};
use serde_json::json;
use std::{collections::BTreeSet, process::Stdio, time::Duration};
use testkit::{
    Daemon, Home, Mcp, assert_contains,
    http::{Client, Message, free_port},
    provider::{Provider, Script},
    wait_until,
};

pub(super) const KEY: &str = "benchmark";
const OPENING_ROUNDS: usize = 101;
const PARAGRAPH: &str =
    "A **pump** moves water when its `valve` is open, and it rests when that is shut.\n\n";
const CODE: &str = "```python\ndef flow(valve):\n    return 2 * valve.area\n```\n\n";
const LAST_WORDS: &str = "Finished.";
/// For all streams to have reached their readers.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// What is timed, its address, and a part of the right answer.
const AMONG_MANY: [(&str, &str, &str); 6] = [
    ("the first screen", "/", "All chats"),
    ("a search's first keystroke", "/search/quick?q=w", "More chats"),
    ("a keystroke in a rare word", "/search/quick?q=lock", "<mark>locker"),
    ("a keystroke in a common word", "/search/quick?q=w12", "<mark>w12"),
    ("a keystroke in a second word", "/search/quick?q=locker+cod", "<mark>code"),
    ("a keystroke that finds nothing", "/search/quick?q=zebr", "Nothing has"),
];

struct Site {
    daemon: Daemon,
    provider: Provider,
    home: Home,
}

pub(super) fn start(home: &Home, provider_url: &str) -> Daemon {
    let port = free_port();
    let mut command = home.command(programs::client_path());
    command.args([
        "serve",
        "--no-open",
        "--recall",
        "all",
        "--listen",
        &format!("127.0.0.1:{port}"),
    ]);
    command.env("OPENAI_BASE_URL", provider_url).env("CHATBOT_SERVE_KEY", KEY);
    Daemon::start(command.stdout(Stdio::null()).stderr(Stdio::null()), port)
}

impl Site {
    fn start(home: Home) -> Self {
        let text = PARAGRAPH.repeat(20) + CODE;
        let provider = Provider::answering(move |_| Script::pausing(&text, LAST_WORDS));
        let daemon = start(&home, &provider.url());
        Self { daemon, provider, home }
    }

    fn send(&self, headers: &str, target: &str, body: &str) -> Message {
        let mut client = Client::new(self.daemon.port, KEY);
        client.headers += headers;
        let response = client.send(target, body).unwrap();
        assert!(response.status() < 400, "{target}: {}", response.text());
        response
    }

    fn get(&self, path: &str) -> String {
        self.send("", &format!("GET {path}"), "").text()
    }

    fn peak_mib(&self) -> f64 {
        resident::peak(self.daemon.child.id())
    }
}

pub fn run(options: &Options) {
    let site = Site::start(Home::default());
    at_most("the first load, in KB compressed", first_load_bytes(&site) as f64 / 1e3, 150.0);
    at_most("memory at rest after it, in MiB", site.peak_mib(), 50.0);

    open_long_session(options);
    among_many_chats(options);
    let turns = options.size(200).min(256);
    stream_at_once(turns, "in the page", turn_in_page);
    stream_at_once(turns, "through the API", turn_through_api);
}

/// The page, what it names, and what its scripts import. The font comes only with a formula.
fn first_load_bytes(site: &Site) -> usize {
    let page = site.get("/");
    let mut paths = BTreeSet::from(["/".to_owned()]);
    let mut unread = Vec::from_iter(
        page.split('"').filter(|part| part.starts_with("/assets/")).map(str::to_owned),
    );
    while let Some(path) = unread.pop() {
        if paths.insert(path.clone()) {
            let (folder, _) = path.rsplit_once('/').unwrap();
            let text = site.get(&path);
            let imports = text.split('"').filter_map(|part| part.strip_prefix("./"));
            unread.extend(imports.map(|name| format!("{folder}/{name}")));
        }
    }
    assert!(paths.iter().any(|path| path.ends_with("/composer.js")), "{paths:?}");
    let compressed =
        |path| site.send("Accept-Encoding: gzip\r\n", &format!("GET {path}"), "").body.len();
    paths.iter().map(compressed).sum()
}

fn open_long_session(options: &Options) {
    let opener = |length: usize| {
        let home = Home::default();
        let messages = corpus::messages(length, 2);
        let last = messages[length - 1]["content"].as_str().unwrap().to_owned();
        let id = programs::start_server(&home, &[]).session(messages);
        let site = Site::start(home);
        move || {
            let page = time(|| site.get(&format!("/s/{id}")));
            assert_contains(&page.answer, &last);
            page.milliseconds
        }
    };
    let [short, long] = alternate(
        OPENING_ROUNDS,
        "ms",
        [
            ("100 messages", &mut opener(100)),
            ("100,000 messages", &mut opener(options.size(100_000))),
        ],
    );
    at_most("opening 100,000 messages against 100", long / short, 1.5);
}

fn among_many_chats(options: &Options) {
    for (label, store) in chats::STORES {
        let [few, many] = chats::few_and_many(options, store).map(Site::start);
        at_most(
            &format!("{label}: the first load with a full sidebar, in KB compressed"),
            first_load_bytes(&many) as f64 / 1e3,
            150.0,
        );
        println!("  {label}: memory at rest among 20,000 chats is {:.1} MiB", many.peak_mib());

        for (what, path, expected) in AMONG_MANY {
            let [mut few, mut many] = [&few, &many].map(|site| {
                move || {
                    let page = time(|| site.get(path));
                    assert_contains(&page.answer, expected);
                    page.milliseconds
                }
            });
            chats::compare(&format!("{label}: {what}"), &mut few, &mut many);
        }
    }
}

fn stream_at_once(turns: usize, how: &str, turn: fn(&Site, usize) -> String) {
    let site = Site::start(Home::default());
    std::thread::scope(|scope| {
        for number in 0..turns {
            let site = &site;
            scope.spawn(move || assert_contains(&turn(site, number), LAST_WORDS));
        }
        wait_until("all turns are streaming", || site.provider.count() == turns);
        std::thread::sleep(SETTLING_TIME);
        site.provider.resume();
    });
    let is_whole =
        |id: &&String| site.home.read(&format!("sessions/{id}.json")).contains(LAST_WORDS);
    assert_eq!(site.home.session_ids().iter().filter(is_whole).count(), turns);
    at_most(&format!("memory with {turns} turns {how}, in MiB"), site.peak_mib(), 200.0);
}

fn turn_in_page(site: &Site, number: usize) -> String {
    let form = "Content-Type: application/x-www-form-urlencoded\r\n";
    let sent = site.send(form, "POST /send", &format!("text=How+does+pump+{number}+work"));
    site.get(sent.header("location"));
    site.get(&format!("{}/live", sent.header("location")))
}

fn turn_through_api(site: &Site, number: usize) -> String {
    let message = json!({"role": "user", "content": format!("How does pump {number} work")});
    let body = json!({"stream": true, "messages": [message]});
    site.send("", "POST /v1/chat/completions", &body.to_string()).text()
}
