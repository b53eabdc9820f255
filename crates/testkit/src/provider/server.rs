//! The provider's server, and its record of what it was asked.

use super::{
    messages,
    reading::{asks_for_title, messages_to_read},
    reply::Reply,
    responses,
    script::{PAUSE, Script},
    sdk_check, strict, transcription,
};
use crate::http::{self, Message, Server, respond};
use serde_json::{Value, json};
use std::{
    collections::{HashMap, VecDeque},
    io::{Read, Write},
    net::TcpStream,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

/// A provider on a loopback port. If it rejected a request, dropping it fails the test, even if
/// the client recovered.
pub struct Provider {
    server: Server,
    state: Arc<Mutex<State>>,
}

type Reader = dyn Fn(&[String]) -> Script + Send + Sync;

#[derive(Default)]
struct State {
    requests: Vec<Message>,
    /// The body of each reading for facts. Those are not among `requests`.
    readings: Vec<Value>,
    reader: Option<Arc<Reader>>,
    /// The same of each request for a chat's title.
    namings: Vec<Value>,
    title: String,
    /// The requests to turn speech into text, and the words that they get.
    recordings: Vec<Message>,
    heard: String,
    takes_later_system: bool,
    rejections: Vec<String>,
    window: Option<u64>,
    resumptions: u64,
    /// What GET gives, by the path with its query.
    pages: HashMap<String, Value>,
    /// Those in the other formats, and those with a search or a file, for the SDKs to check.
    exchanges: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Chat,
    Responses,
    Messages,
}

impl Format {
    fn of(request: &Message) -> Option<Self> {
        let routes = [
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            ("/messages", Self::Messages),
        ];
        let (_, format) = routes.into_iter().find(|(route, _)| request.path().contains(route))?;
        Some(format)
    }
}

/// A request's body in the shape of Chat Completions.
fn as_chat(request: &Message) -> Value {
    match Format::of(request) {
        Some(Format::Responses) => responses::as_chat(&request.json()),
        Some(Format::Messages) => messages::as_chat(&request.json()),
        _ => request.json(),
    }
}

impl Provider {
    /// Plays `scripts` in order, and then answers "ok".
    pub fn playing(scripts: impl IntoIterator<Item = Script>) -> Self {
        let scripts = Mutex::new(VecDeque::from_iter(scripts));
        Self::answering(move |_| {
            let next = scripts.lock().unwrap().pop_front();
            next.unwrap_or_else(|| Script::text("ok"))
        })
    }

    /// Plays whatever `answer` makes of each request's body.
    pub fn answering(answer: impl Fn(&Value) -> Script + Send + Sync + 'static) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared_state = state.clone();
        let server = Server::start(0, move |request, stream| {
            let resumptions = shared_state.lock().unwrap().resumptions;
            let script = if request.method() == "GET" {
                get_page(&shared_state, &request)
            } else if request.path().ends_with("/audio/transcriptions") {
                transcribe(&mut shared_state.lock().unwrap(), request)
            } else {
                choose_script(&shared_state, request, &answer)
            };
            play(&script, stream, &|| shared_state.lock().unwrap().resumptions > resumptions);
        });
        Self { server, state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Has `reader` answer the readings for facts, given their messages. By default they find none.
    pub fn read_with(&self, reader: impl Fn(&[String]) -> Script + Send + Sync + 'static) {
        self.state().reader = Some(Arc::new(reader));
    }

    /// The messages of each reading so far.
    pub fn readings(&self) -> Vec<Vec<String>> {
        self.state().readings.iter().filter_map(messages_to_read).collect()
    }

    pub fn reading_bodies(&self) -> Vec<Value> {
        self.state().readings.clone()
    }

    /// Answers each request for a title with this. By default it gives none.
    pub fn name_chats(&self, title: &str) {
        title.clone_into(&mut self.state().title);
    }

    pub fn naming_bodies(&self) -> Vec<Value> {
        self.state().namings.clone()
    }

    /// Gives these words for every recording. By default it has no such route.
    pub fn hear(&self, words: &str) {
        words.clone_into(&mut self.state().heard);
    }

    pub fn recordings(&self) -> Vec<Message> {
        self.state().recordings.clone()
    }

    /// Lets system messages stand anywhere, as OpenAI does.
    pub fn take_later_system_messages(&self) {
        self.state().takes_later_system = true;
    }

    /// Makes the list of models give this window for "small".
    pub fn report_window(&self, tokens: u64) {
        self.state().window = Some(tokens);
    }

    /// Makes GET give `page` at a path, such as `/api/ps`. The path includes any query.
    pub fn serve(&self, path: &str, page: Value) {
        self.state().pages.insert(path.to_owned(), page);
    }

    /// Lets the replies that have been asked for so far go past their [`PAUSE`].
    pub fn resume(&self) {
        self.state().resumptions += 1;
    }

    pub fn url(&self) -> String {
        format!("{}/v1", self.server.origin())
    }

    /// Takes the requests so far, as they were sent.
    pub fn take_requests(&self) -> Vec<Message> {
        std::mem::take(&mut self.state().requests)
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.state().requests.iter().map(as_chat).collect()
    }

    /// How many requests there have been, apart from readings and those for the list of models.
    pub fn count(&self) -> usize {
        self.state().requests.len()
    }

    #[track_caller]
    pub fn last(&self) -> Value {
        let body = self.state().requests.last().map(as_chat);
        body.expect("a request was made")
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        let mut rejections = std::mem::take(&mut self.state().rejections);
        rejections.extend(self.state().exchanges.iter().filter_map(sdk_check::fault_in));
        assert!(rejections.is_empty(), "{rejections:#?}");
    }
}

fn get_page(state: &Mutex<State>, request: &Message) -> Script {
    if let Some(page) = state.lock().unwrap().pages.get(request.path()) {
        return Script::Status(200, http::JSON, page.to_string());
    }
    if !request.path().contains("/models") || request.path().starts_with("/api/") {
        return Script::error(404, "no such page");
    }
    let window = state.lock().unwrap().window;
    let models = json!({"data": [{"id": "small", "meta": {"n_ctx": window}}, {"id": "large"}]});
    Script::Status(200, http::JSON, models.to_string())
}

fn transcribe(state: &mut State, request: Message) -> Script {
    if state.heard.is_empty() {
        return Script::error(404, "no such route");
    }
    let (script, exchange) = transcription::answer(&request, &state.heard);
    state.exchanges.push(exchange);
    state.recordings.push(request);
    script
}

fn choose_script(
    state: &Mutex<State>,
    request: Message,
    answer: &dyn Fn(&Value) -> Script,
) -> Script {
    let body = as_chat(&request);
    let reading = messages_to_read(&body);
    let reader = state.lock().unwrap().reader.clone();
    let is_naming = asks_for_title(&body);
    match &reading {
        Some(_) => state.lock().unwrap().readings.push(body.clone()),
        None if is_naming => state.lock().unwrap().namings.push(body.clone()),
        None => state.lock().unwrap().requests.push(request.clone()),
    }

    let mut checked = body.clone();
    if state.lock().unwrap().takes_later_system
        && let Value::Array(messages) = &mut checked["messages"]
    {
        messages.retain(|message| message["role"] != "system");
        if messages.last().is_none_or(|last| last["role"] == "assistant") {
            messages.push(json!({"role": "user", "content": "In place of the system message."}));
        }
    }
    if let Err(cause) = check(&request, &checked) {
        return reject(state, &request.json(), cause);
    }
    let answer = || match (&reading, &reader) {
        (Some(messages), Some(reader)) => reader(messages),
        (Some(_), None) => Script::facts([]),
        (None, _) if is_naming => Script::text(&state.lock().unwrap().title),
        (None, _) => answer(&body),
    };
    // A panic on this thread would only drop the connection, and the test might not notice.
    let Ok(script) = catch_unwind(AssertUnwindSafe(answer)) else {
        return reject(state, &body, "the test's answer panicked");
    };
    match Format::of(&request) {
        None | Some(Format::Chat) => {
            state.lock().unwrap().exchanges.extend(chat_exchange(&request, &script));
            script
        }
        Some(format) => translate(state, &request, format, script),
    }
}

/// Other requests in this format are left unchecked, since each server adds fields of its own.
fn chat_exchange(request: &Message, script: &Script) -> Option<Value> {
    let text = request.text();
    if text.contains("\"openrouter:web_search\"") {
        let usage = if let Script::Stream(pieces) = script {
            Reply::read(pieces).usage
        } else {
            Value::Null
        };
        return Some(json!({"api": "openrouter", "request": request.json(), "usage": usage}));
    }
    text.contains("\"file_data\"").then(|| json!({"api": "chat", "request": request.json()}))
}

fn check(request: &Message, as_chat: &Value) -> strict::Verdict {
    match Format::of(request) {
        None => return Ok(()),
        Some(Format::Chat) => {}
        Some(Format::Responses) => responses::check(&request.json())?,
        Some(Format::Messages) => messages::check(request)?,
    }
    strict::check(as_chat)
}

/// The script in the request's format. An error or a whole body goes out as it is.
fn translate(
    state: &Mutex<State>,
    request: &Message,
    format: Format,
    mut script: Script,
) -> Script {
    let is_responses = format == Format::Responses;
    let mut exchange = json!({
        "api": if is_responses { "responses" } else { "anthropic" },
        "request": request.json(),
        "beta": !request.header("anthropic-beta").is_empty(),
    });

    if let Script::Stream(pieces) | Script::Stall(pieces) = &mut script {
        let reply = Reply::read(pieces);
        if reply.finish_reason.is_some() {
            exchange["expected"] = reply.expected();
        }
        if exchange["request"]["stream"] == true {
            let events =
                if is_responses { responses::events(&reply) } else { messages::events(&reply) };
            *pieces = events.iter().map(named_event).collect();
            exchange["response"] = pieces.concat().into();
        } else {
            let body =
                if is_responses { responses::whole(&reply) } else { messages::whole(&reply) };
            exchange["response"] = body.to_string().into();
            script = Script::Status(200, http::JSON, body.to_string());
        }
    }
    state.lock().unwrap().exchanges.push(exchange);
    script
}

fn named_event(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
}

fn reject(state: &Mutex<State>, body: &Value, cause: &str) -> Script {
    state.lock().unwrap().rejections.push(format!("{cause}: {body}"));
    Script::error(400, cause)
}

fn play(script: &Script, mut stream: &TcpStream, is_resumed: &dyn Fn() -> bool) {
    match script {
        Script::Status(status, headers, body) => respond(stream, *status, headers, body),
        Script::Stream(pieces) => send_pieces(pieces, stream, is_resumed),
        Script::Stall(pieces) => {
            send_pieces(pieces, stream, is_resumed);
            // This returns when the client hangs up.
            let _ = stream.read(&mut [0]);
        }
    }
}

fn send_pieces(pieces: &[String], mut stream: &TcpStream, is_resumed: &dyn Fn() -> bool) {
    respond(stream, 200, http::EVENTS, "");
    for piece in pieces {
        while piece == PAUSE && !is_resumed() {
            std::thread::sleep(Duration::from_millis(50));
        }
        if stream.write_all(piece.as_bytes()).is_err() {
            return;
        }
    }
}
