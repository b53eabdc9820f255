//! A secret is planted by random routes and erased, and the programs are killed at random points.
//! Meanwhile replies arrive, and afterwards an old export, a copy and a second machine offer it again.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks, started_processes};
use fastrand::Rng;
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
    time::{Duration, Instant},
};
use testkit::{
    FileSync, Home, Mcp, Run, Signal, is_running, kill,
    postgres::Postgres,
    provider::{Script, contents},
    wait_until,
};

/// `ERASING_ROUNDS` asks for more.
const ROUNDS: u64 = 4;
const ROUTES: [&str; 10] = [
    "typed",
    "attached",
    "searched",
    "noted",
    "remembered",
    "summarised",
    "delegated",
    "edited",
    "forked",
    "looked up",
];

/// The model does what the last word but one says, with the last. A summary repeats everything.
fn obey(body: &Value) -> Script {
    let messages = body["messages"].as_array().unwrap();
    if body["tools"].is_null() {
        return Script::text(&contents(body, "user").concat());
    }
    if messages.last().unwrap()["role"] == "tool" {
        return Script::text("done");
    }
    let question = contents(body, "user").pop().unwrap();
    let mut words = question.split_whitespace().rev();
    let object = words.next().unwrap_or_default();
    let (tool, field) = match words.next().unwrap_or_default() {
        "searched" => ("search_messages", "query"),
        "noted" => ("add_system_note", "note"),
        "remembered" => ("remember", "text"),
        "delegated" => ("helper", "task"),
        "slowly" => return Script::pausing("It is ", object),
        _ => return Script::text("ok"),
    };
    Script::call(tool, json!({field: object}))
}

struct Trial {
    client: ClientFixture,
    store: String,
    postgres: Option<Postgres>,
    /// Holds an export and a copy, which no erasure here reaches.
    elsewhere: Home,
    /// It shares a JSON folder through a file-sync tool.
    second_machine: Option<(ClientFixture, FileSync)>,
}

impl Trial {
    fn new(store: &str, postgres: Option<Postgres>) -> Self {
        let client = ClientFixture::answering(obey);
        let agents = json!({"lead": {"delegates": ["helper"]}, "helper": {"description": "Helps"}});
        client.configure(json!({"agents": agents, "recall": "all"}));
        let second_machine = (store == "sessions").then(|| {
            let machine = ClientFixture::new();
            let tool = FileSync::new(client.home.path(store), machine.home.path(store));
            (machine, tool)
        });
        Self {
            client,
            store: store.to_owned(),
            postgres,
            elsewhere: Home::default(),
            second_machine,
        }
    }

    fn run(&self, arguments: &[&str]) -> Run {
        self.client.run(&[arguments, &["--store", &self.store]].concat())
    }

    fn chat(&self, lines: &str) {
        self.client.run_lines(&["-y", "-a", "lead", "--store", &self.store], lines).ok();
    }

    fn holds(&self, text: &str) -> bool {
        !self.client.home.files_holding(text).is_empty()
            || self.postgres.as_ref().is_some_and(|database| database.holds(text))
    }

    /// Every stored message, with its session.
    fn messages(&self) -> Vec<(Value, Value)> {
        let mut all = Vec::new();
        for session in self.run(&["export"]).ok().json().as_array().unwrap() {
            let Some(messages) = session["messages"].as_array() else { continue };
            all.extend(
                messages.iter().map(|message| (session["sessionId"].clone(), message.clone())),
            );
        }
        all
    }

    /// Each route is one chat, in which a turn before and a turn after have nothing to do with it.
    fn plant(&self, route: &str, secret: &str) {
        let lines = match route {
            "attached" => {
                self.client.home.write("file.txt", secret);
                "/attach file.txt\nread this".to_owned()
            }
            "summarised" => format!("mind {secret}\nharmless filler\n/compact"),
            "edited" => format!("mind {secret}\n/edit second thoughts"),
            "forked" => format!("mind {secret}\n/fork"),
            "looked up" => format!("quokka {secret}\n/new\nharmless searched quokka"),
            _ => format!("{route} {secret}"),
        };
        self.chat(&format!("harmless before\n{lines}\nharmless after\n"));
        let _ = std::fs::remove_file(self.client.home.path("file.txt"));

        // Piped lines are not kept as typed ones are.
        let history = std::fs::read_to_string(self.client.home.path("history"));
        self.client
            .home
            .write("history", format!("{}{lines}\n", history.unwrap_or("#V2\n".into())));
    }

    /// Their words are much like the secret's, and none was made from it.
    fn add_bystanders(&self, secret: &str) {
        let half = &secret[..secret.len() / 2];
        self.chat(&format!(
            "harmless 10mg {half}\n/rename harmless {half}\nharmless remembered harmless-{half}\n"
        ));
        self.run(&["memory", "add", &format!("harmless {half} 10mg")]).ok();
    }

    /// Starts a turn whose reply stops before its last word.
    fn begin_reply(&self, question: &str) -> Child {
        let requests = self.client.provider.count();
        let mut command =
            self.client.command(&["--recall", "off", "--store", &self.store, question]);
        let child =
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        wait_until("the model is asked", || self.client.provider.count() > requests);
        child.unwrap()
    }

    fn copy_store(&self) -> String {
        format!("sqlite:{}", self.elsewhere.path("copy.db").display())
    }

    fn spread(&mut self) {
        self.elsewhere.write("export.json", self.run(&["export"]).ok().out);
        self.client
            .run(&["--as-server", "--store", &self.store, "copy", "--to", &self.copy_store()])
            .ok();
        if let Some((machine, tool)) = &mut self.second_machine {
            tool.run();
            // Each of its files that changes comes back with the secret in it.
            for session in
                machine.run(&["sessions", "--json", "-n", "12"]).ok().json().as_array().unwrap()
            {
                machine.server().text("add_message", json!({
                    "sessionId": session["sessionId"], "role": "user", "content": "harmless afar",
                }));
            }
            machine.run(&["search", "harmless"]).ok();
        }
    }

    fn offer_again(&mut self, secret: &str) {
        let report =
            self.run(&["import", self.elsewhere.path("export.json").to_str().unwrap()]).ok().out;
        assert_contains(&report, "that you erased here");
        for (from, to) in [(&self.copy_store(), &self.store), (&self.store, &self.copy_store())] {
            self.client.run(&["--as-server", "--store", from, "copy", "--to", to]).ok();
        }
        assert_eq!(self.elsewhere.files_holding(secret), [self.elsewhere.path("export.json")]);

        let Some((machine, tool)) = &mut self.second_machine else { return };
        let afar = |machine: &ClientFixture| {
            machine.run(&["export"]).ok().out.matches("harmless afar").count()
        };
        let written = afar(machine);
        for _ in 0..2 {
            assert!(tool.run() > 0);
            assert_eq!([afar(machine), afar(&self.client)], [written; 2]);
        }
        assert_eq!(machine.home.files_holding(secret).len(), 0);
    }

    /// Kills the client and its server that long after the command, and returns the time that it took
    /// if that was less.
    fn forget_for(&self, secret: &str, time: Duration) -> Option<Duration> {
        let mut command = self.client.command(&["-v", "-y", "--lines", "--store", &self.store]);
        let mut client = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        client.stdin.take().unwrap().write_all(format!("/forget {secret}\n").as_bytes()).unwrap();

        let mut log = BufReader::new(client.stderr.take().unwrap()).lines().map(Result::unwrap);
        let server = log.find_map(|line| started_processes(&line).pop()).unwrap();
        log.find(|line| line.contains("This goes") || line.contains("Nothing holds")).unwrap();

        let started = Instant::now();
        while started.elapsed() < time {
            if let Some(status) = client.try_wait().unwrap() {
                assert!(status.success());
                return Some(started.elapsed());
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        // While the client is stopped, it cannot reap its server.
        kill(client.id(), Signal::SIGSTOP);
        if is_running(server) {
            kill(server, Signal::SIGKILL);
        }
        client.kill().unwrap();
        client.wait().unwrap();
        wait_until("the server is gone", || !is_running(server));
        None
    }

    /// Returns how long the erasure took, if it was not killed.
    fn round(&mut self, seed: u64, kill_after: Duration) -> Option<Duration> {
        let mut random = Rng::with_seed(seed);
        let secret: String = std::iter::repeat_with(|| random.char('q'..='z')).take(16).collect();
        let mut routes = ROUTES.to_vec();
        random.shuffle(&mut routes);
        routes.truncate(if seed == 0 { ROUTES.len() } else { random.usize(2..5) });
        println!("seed {seed}: {routes:?}, killed after {kill_after:?}");

        for route in routes {
            self.plant(route, &secret);
        }
        self.add_bystanders(&secret);
        self.run(&["search", "harmless"]).ok();
        assert!(self.holds(&secret));
        self.spread();
        let mut arriving = [
            self.begin_reply(&format!("slowly {secret}")),
            self.begin_reply("harmless slowly late"),
        ];
        let before = self.messages();

        let took = self.forget_for(&secret, kill_after);
        // That was the next start. Either the erasure had not begun, or it is finished now.
        if self.messages() == before {
            assert_eq!(took, None);
            self.forget_for(&secret, Duration::MAX);
        }
        self.client.provider.resume();
        assert_eq!(arriving.each_mut().map(|turn| turn.wait().unwrap().success()), [false, true]);
        assert!(!self.holds(&secret), "{:?}", self.client.home.files_holding(&secret));
        let late = self
            .messages()
            .iter()
            .filter(|(_, message)| message["content"] == "It is late")
            .count();
        assert_eq!(late as u64, seed + 1);

        self.offer_again(&secret);
        assert!(!self.holds(&secret), "{:?}", self.client.home.files_holding(&secret));
        self.run(&["--as-server", "check"]).ok();
        self.assert_rest_is_whole(&before, &secret);

        self.client.provider.take_requests();
        self.run(&["-c", "-y", "harmless searched mind"]).ok();
        assert_lacks(&json!(self.client.provider.bodies()).to_string(), &secret);
        took
    }

    fn assert_rest_is_whole(&self, before: &[(Value, Value)], secret: &str) {
        let after = self.messages();
        let is_harmless = |message: &Value| {
            let content = message["content"].as_str().unwrap();
            (message["role"] != "tool" && content.starts_with("harmless")) || content == "done"
        };
        for stored in before.iter().filter(|(_, message)| is_harmless(message)) {
            assert!(after.contains(stored), "{stored:?} is lost");
        }
        let memories = self.run(&["memory", "--json"]).ok().out;
        let half = &secret[..secret.len() / 2];
        assert_contains(&memories, &format!("harmless-{half}"));
        assert_contains(&memories, &format!("harmless {half} 10mg"));
        assert_contains(
            &self.run(&["sessions", "--json"]).ok().out,
            &format!("\"harmless {half}\""),
        );
    }

    fn run_rounds(&mut self) {
        let rounds = std::env::var("ERASING_ROUNDS").map_or(ROUNDS, |count| count.parse().unwrap());
        // The first is not killed, and says within what time the others should be.
        let whole_time = self.round(0, Duration::MAX).unwrap();
        let mut random = Rng::with_seed(1);
        for seed in 1..=rounds {
            self.round(seed, whole_time.mul_f64(random.f64()));
        }
    }
}

#[test]
fn in_a_folder() {
    Trial::new("sessions", None).run_rounds();
}

#[test]
fn in_sqlite() {
    Trial::new("sqlite:chat.db", None).run_rounds();
}

#[test]
fn in_postgres() {
    let Some(postgres) = Postgres::start() else { return };
    Trial::new(&postgres.url(), Some(postgres)).run_rounds();
}
