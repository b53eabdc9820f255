//! What the tests of the client share.

use serde_json::{Value, json};
use std::process::Command;
pub use testkit::assert_contains;
use testkit::{
    Home, Pty, Rpc, Run,
    provider::{Provider, Script, contents, tool_names},
};

pub const CLIENT: &str = env!("CARGO_BIN_EXE_chatbot-client");
/// The tools that the client offers before those of any server or agent.
pub const OWN_TOOLS: [&str; 5] =
    ["add_system_note", "list_sessions", "end_session", "search_messages", "read_messages"];
/// Where the client keeps what it has learnt about models.
pub const MODEL_STATE_FILE: &str = "state/models.json";

pub const DECLINED_RECALL_FILE: &str = "state/declined-recall";

/// The values of a provider's `api`.
pub const FORMATS: [&str; 3] = ["chat", "responses", "anthropic"];
/// One pixel. Whatever follows it in a file is sent along.
pub const PNG: &[u8] = include_bytes!("samples/pixel.png");

/// A home and a scripted provider to run the client with.
pub struct ClientFixture {
    pub home: Home,
    pub provider: Provider,
}

impl ClientFixture {
    /// The provider answers "ok" to everything.
    pub fn new() -> Self {
        Self::playing([])
    }

    pub fn playing(scripts: impl IntoIterator<Item = Script>) -> Self {
        Self { home: Home::default(), provider: Provider::playing(scripts) }
    }

    pub fn answering(answer: impl Fn(&Value) -> Script + Send + Sync + 'static) -> Self {
        Self { home: Home::default(), provider: Provider::answering(answer) }
    }

    /// The client with no model set up.
    pub fn bare_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.home.command(CLIENT);
        command.args(arguments);
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.bare_command(arguments);
        command.env("OPENAI_BASE_URL", self.provider.url());
        command
    }

    /// With at most 1 GB of memory and two minutes of processor time.
    pub fn capped_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.home.capped(CLIENT);
        command.args(arguments).env("OPENAI_BASE_URL", self.provider.url());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments), "")
    }

    /// Runs it with each of `lines` as a turn or a command.
    pub fn run_lines(&self, arguments: &[&str], lines: &str) -> Run {
        Run::of(self.command(arguments).arg("--lines"), lines)
    }

    pub fn terminal(&self, arguments: &[&str]) -> Pty {
        self.terminal_for(&self.command(arguments))
    }

    /// A chat of a user who has answered the question of the first start with no.
    pub fn terminal_for(&self, command: &Command) -> Pty {
        self.home.write(DECLINED_RECALL_FILE, "");
        Pty::spawn(command)
    }

    /// Another host on the same store.
    pub fn server(&self) -> Rpc {
        Rpc::start(&mut self.bare_command(&["--as-server", "--project", "all"]))
    }

    pub fn configure(&self, config: Value) {
        self.home.write("config.json", config.to_string());
    }

    /// Has the default endpoint speak that format, beside the rest of `config`.
    pub fn speaking(self, api: &str, mut config: Value) -> Self {
        // Shown only if the test fails.
        println!("in the format {api}");
        config["providers"]["openai"]["api"] = api.into();
        self.configure(config);
        self
    }

    /// Puts a provider that we know by name, such as `ollama`, at the scripted one's address.
    pub fn standing_in_for(self, name: &str) -> Self {
        self.configure(json!({"providers": {name: {"baseUrl": self.provider.url()}}}));
        self
    }

    /// A configuration for the first run, which must not look at whatever this machine runs.
    pub fn with_no_local_server(&self) -> Value {
        let nowhere = json!({"baseUrl": self.provider.url().replace("/v1", "/api/none")});
        json!({"providers": {"ollama": nowhere, "lmstudio": nowhere}})
    }

    /// The body of the last request as it was sent. It takes the requests so far.
    #[track_caller]
    pub fn take_last_body(&self) -> Value {
        self.provider.take_requests().pop().expect("a request was made").json()
    }

    pub fn session_count(&self) -> usize {
        self.home.session_ids().len()
    }

    #[track_caller]
    pub fn only_session(&self) -> String {
        let [id] = self.home.session_ids().try_into().unwrap();
        id
    }

    /// The messages of the only session.
    #[track_caller]
    pub fn stored(&self) -> Vec<Value> {
        self.home.stored(&self.only_session())
    }

    /// The contents of the last request's messages of one role.
    #[track_caller]
    pub fn sent(&self, role: &str) -> Vec<String> {
        contents(&self.provider.last(), role)
    }

    /// The last request's system text.
    #[track_caller]
    pub fn sent_system(&self) -> String {
        let [system] = self.sent("system").try_into().unwrap();
        system
    }

    /// The names of the tools in the last request.
    #[track_caller]
    pub fn offered_tools(&self) -> Vec<String> {
        tool_names(&self.provider.last()).into_iter().map(str::to_owned).collect()
    }
}

/// The entry in `config.json` of a `test-mcp-server` with these flags.
pub fn fake_server(flags: &[&str]) -> Value {
    json!({"command": testkit::binary("test-mcp-server"), "args": flags})
}

/// The ids of the processes that a run with `-v` says that it started.
pub fn started_processes(log: &str) -> Vec<u32> {
    let mut ids = Vec::new();
    for rest in log.split("started process ").skip(1) {
        let id = rest.split_whitespace().next().unwrap();
        ids.push(id.parse().unwrap());
    }
    ids
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

#[track_caller]
pub fn assert_starts_with(text: &str, start: &str) {
    assert!(text.starts_with(start), "{start:?} does not start:\n{text}");
}

#[track_caller]
pub fn assert_ends_with(text: &str, end: &str) {
    assert!(text.ends_with(end), "{end:?} does not end:\n{text}");
}

pub fn zip_of(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, bytes.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}
