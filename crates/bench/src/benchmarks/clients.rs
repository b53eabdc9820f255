//! One turn of our client beside its peers, from process start to exit.

use crate::{
    corpus,
    measure::{alternate, time_program},
    options::Options,
    peers, programs,
    provider::Provider,
    report::at_most,
    resident::{self, Gauge},
};
use serde_json::{Value, json};
use std::process::Command;
use testkit::{Home, Mcp};

const QUESTION: &str = "hi";
const REPLY: &str = "Hello there, how can I help?";
const ROUNDS: usize = 101;

/// A home in which our client and its peers all use one provider.
struct Clients {
    home: Home,
    provider: Provider,
}

/// The command that carries a stored chat on.
struct Resume {
    command: Command,
    stored_messages: usize,
}

impl Clients {
    fn new() -> Self {
        Self { home: Home::default(), provider: Provider::replying(REPLY) }
    }

    fn ours(&self) -> Command {
        programs::client_command(&self.home, &self.provider, &[QUESTION])
    }

    fn resume_ours(&self, options: &Options) -> Resume {
        let messages = long_chat(options);
        let stored_messages = messages.len();
        let id = programs::start_server(&self.home, &[]).session(messages);

        let mut command = self.ours();
        command.args(["-r", &id]);
        // Past the usual size the default window is too small to send everything, as aichat does.
        if options.scale > 1.0 {
            command.args(["--context-tokens", "100000000"]);
        }
        Resume { command, stored_messages }
    }

    /// The peers' settings are YAML, which JSON is too.
    fn configure_peers(&self) {
        let url = self.provider.url();

        let client = json!({
            "type": "openai-compatible",
            "name": "local",
            "api_base": url,
            "api_key": "x",
            "models": [{"name": "mock"}],
        });
        let aichat = json!({
            "model": "local:mock",
            "save_session": true,
            "compress_threshold": 0,
            "clients": [client],
        });
        self.home.write("aichat/config.yaml", aichat.to_string());

        let mods = json!({
            "default-api": "local",
            "default-model": "mock",
            "no-limit": true,
            "apis": {"local": {"base-url": url, "api-key": "x", "models": {"mock": {}}}},
        });
        self.home.write("mods/mods.yml", mods.to_string());

        let llm = json!([{"model_id": "mock", "model_name": "mock", "api_base": url}]);
        self.home.write("llm/extra-openai-models.yaml", llm.to_string());
    }

    fn peer(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = self.home.command(program);
        command.args(arguments).arg(QUESTION);
        command.env("AICHAT_CONFIG_DIR", self.home.path("aichat"));
        command.env("XDG_CONFIG_HOME", self.home.path(""));
        command.env("LLM_USER_PATH", self.home.path("llm"));
        command
    }

    fn aichat(&self) -> Command {
        let new_session = fastrand::u64(..).to_string();
        self.peer("aichat", &["-s", &new_session, "--save-session"])
    }

    fn resume_aichat(&self, options: &Options) -> Resume {
        let messages = long_chat(options);
        let session = json!({"model": "local:mock", "messages": messages});
        self.home.write("aichat/sessions/long.yaml", session.to_string());

        let command = self.peer("aichat", &["-s", "long", "--save-session"]);
        Resume { command, stored_messages: messages.len() }
    }

    /// Each turn must send all that came before it, and store its own two messages.
    fn time_resumed_turn(&self, resume: &mut Resume) -> f64 {
        let milliseconds = time_turn(&mut resume.command);

        let request = self.provider.take_request();
        let messages = request["messages"].as_array().unwrap();
        let sent = messages.iter().filter(|message| message["role"] != "system").count();
        assert_eq!(sent, resume.stored_messages + 1, "the whole chat must be sent");

        resume.stored_messages += 2;
        milliseconds
    }
}

/// It ends with a reply, so that the question is a message of its own.
fn long_chat(options: &Options) -> Vec<Value> {
    let mut messages = Vec::new();
    for n in 0..2 * options.size(1_000) {
        let content = format!(
            "This is message {n} of a long chat, and it says about as much as most of them do."
        );
        messages.push(json!({"role": corpus::role(n), "content": content}));
    }
    messages
}

fn check_reply(printed: &str) {
    assert!(printed.contains(REPLY), "the reply was not printed: {printed:?}");
}

fn time_turn(command: &mut Command) -> f64 {
    let turn = time_program(command);
    check_reply(&turn.answer);
    turn.milliseconds
}

fn size_turn(command: &mut Command, gauge: Gauge) -> f64 {
    let watched = resident::watch(command, gauge);
    check_reply(&watched.run.ok().out);
    watched.peak_mib
}

pub fn run(options: &Options) {
    let clients = Clients::new();
    clients.configure_peers();

    against_slow_peer(&clients, "mods", &["-q"]);
    against_slow_peer(&clients, "llm", &["-m", "mock"]);
    if peers::find("aichat").is_some() {
        one_turn_against_aichat(&clients);
        size_against_aichat(&clients, "summed peaks", resident::peak);
        size_against_aichat(&clients, "shared pages counted once", resident::proportional);
        long_chat_against_aichat(&clients, options);
    }
}

fn against_slow_peer(clients: &Clients, program: &str, arguments: &[&str]) {
    if peers::find(program).is_none() {
        return;
    }
    let [ours, theirs] = alternate(
        5,
        "ms",
        [
            ("ours, one turn", &mut || time_turn(&mut clients.ours())),
            (program, &mut || time_turn(&mut clients.peer(program, arguments))),
        ],
    );
    at_most(&format!("one turn against {program}"), ours / theirs, 1.0);
}

fn one_turn_against_aichat(clients: &Clients) {
    let [ours, theirs] = alternate(
        ROUNDS,
        "ms",
        [
            ("ours, one turn", &mut || time_turn(&mut clients.ours())),
            ("aichat", &mut || time_turn(&mut clients.aichat())),
        ],
    );
    at_most("one turn against aichat", ours / theirs, 0.8);
}

fn size_against_aichat(clients: &Clients, how: &str, gauge: Gauge) {
    let [ours, theirs] = alternate(
        9,
        "MiB",
        [
            ("ours, both processes", &mut || size_turn(&mut clients.ours(), gauge)),
            ("aichat", &mut || size_turn(&mut clients.aichat(), gauge)),
        ],
    );
    at_most(&format!("memory against aichat, {how}"), ours / theirs, 2.0);
}

fn long_chat_against_aichat(clients: &Clients, options: &Options) {
    let mut ours = clients.resume_ours(options);
    let mut theirs = clients.resume_aichat(options);

    let [ours, theirs] = alternate(
        ROUNDS,
        "ms",
        [
            ("ours, at 2,000 messages", &mut || clients.time_resumed_turn(&mut ours)),
            ("aichat", &mut || clients.time_resumed_turn(&mut theirs)),
        ],
    );
    at_most("a turn at 2,000 messages against aichat", ours / theirs, 0.4);
}
