//! An engine in a scratch home, and a front end that records what it is shown.

use chatbot_engine::{
    ApprovalRequest, BoxFuture, CancellationToken, Chat, ChatOptions, Config, Decision, Engine,
    EngineOptions, Event, Frontend, Outcome, ServerCommand, Settings, Transcripts, UserInput,
};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};
use testkit::{
    Home,
    provider::{Provider, contents},
};
use tokio::sync::watch;

pub struct EngineFixture {
    pub engine: Engine,
    pub provider: Provider,
    pub home: Home,
}

impl EngineFixture {
    pub fn new(provider: Provider) -> Self {
        Self::with_config(provider, json!({}))
    }

    /// With the test server's tools, under the name `lab`.
    pub fn with_tools(provider: Provider) -> Self {
        let lab = json!({"command": testkit::binary("test-mcp-server")});
        Self::with_config(provider, json!({"mcpServers": {"lab": lab}}))
    }

    fn with_config(provider: Provider, config: Value) -> Self {
        let home = Home::default();
        home.write("config.json", config.to_string());
        let settings = Settings::load_from(&home.path("")).unwrap();
        let config = Config::load(None, &settings).unwrap();

        let mut options = EngineOptions::default();
        options.base_url = Some(provider.url());
        options.model.context_tokens = Some(32_000);
        Self { engine: Engine::new(settings, config, options), provider, home }
    }

    pub fn transcripts_of(&self, user: &str) -> Transcripts {
        self.transcripts_in(&self.home.path("sessions").display().to_string(), user)
    }

    pub fn transcripts_in(&self, store: &str, user: &str) -> Transcripts {
        let program = testkit::binary("chatbot-server").display().to_string();
        let mut command = ServerCommand::new(program, Vec::new());
        command.store = Some(store.to_owned());
        command.user = Some(user.parse().unwrap());
        Transcripts::spawn(command)
    }

    pub async fn chat(&self) -> Chat {
        Chat::start(&self.engine, &self.transcripts_of("ada"), options()).await.unwrap()
    }

    /// The texts of one role in the latest request.
    pub fn sent(&self, role: &str) -> Vec<String> {
        contents(&self.provider.last(), role)
    }
}

/// They name the model, so that the environment of whoever runs the tests does not.
pub fn options() -> ChatOptions {
    let mut options = ChatOptions::default();
    options.model = Some("small".into());
    options
}

pub async fn say(chat: &mut Chat, text: &str) -> Outcome {
    chat.send(UserInput::new(text), Recorder::new(), &CancellationToken::new()).await
}

pub struct Recorder {
    events: Mutex<Vec<Event>>,
    requests: Mutex<Vec<ApprovalRequest>>,
    /// An approval waits until there is one.
    decision: watch::Sender<Option<Decision>>,
}

impl Recorder {
    pub fn new() -> Arc<Self> {
        let decision = watch::Sender::new(None);
        Arc::new(Self { events: Mutex::default(), requests: Mutex::default(), decision })
    }

    pub fn decide(&self, decision: Decision) {
        self.decision.send_replace(Some(decision));
    }

    pub fn events(&self) -> Vec<Event> {
        self.events.lock().unwrap().clone()
    }

    pub fn requests(&self) -> Vec<ApprovalRequest> {
        self.requests.lock().unwrap().clone()
    }

    pub fn has_text(&self) -> bool {
        self.events().iter().any(|event| matches!(event, Event::Text { .. }))
    }
}

impl Frontend for Recorder {
    fn show(&self, event: Event) {
        self.events.lock().unwrap().push(event);
    }

    fn approve(&self, request: ApprovalRequest) -> BoxFuture<'_, Decision> {
        self.requests.lock().unwrap().push(request);
        let mut decision = self.decision.subscribe();
        Box::pin(async move { decision.wait_for(Option::is_some).await.unwrap().unwrap() })
    }
}
