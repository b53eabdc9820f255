//! The provider's server, and its record of what it was asked.

use super::{script::Script, strict};
use crate::http::{self, Message, Server, respond};
use serde_json::{Value, json};
use std::{
    collections::VecDeque,
    io::{Read, Write},
    net::TcpStream,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, MutexGuard},
};

/// A provider on a loopback port. If it rejected a request, dropping it fails the test, even if
/// the client recovered.
pub struct Provider {
    server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    requests: Vec<Message>,
    rejections: Vec<String>,
    window: Option<u64>,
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
            let script = if request.method() == "GET" {
                list_models(&shared_state)
            } else {
                choose_script(&shared_state, request, &answer)
            };
            play(&script, stream);
        });
        Self { server, state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Makes the list of models give this window for "small".
    pub fn report_window(&self, tokens: u64) {
        self.state().window = Some(tokens);
    }

    /// Its base URL.
    pub fn url(&self) -> String {
        format!("{}/v1", self.server.origin())
    }

    /// Takes the requests so far, with their headers.
    pub fn take_requests(&self) -> Vec<Message> {
        std::mem::take(&mut self.state().requests)
    }

    /// The bodies of the requests so far.
    pub fn bodies(&self) -> Vec<Value> {
        self.state().requests.iter().map(Message::json).collect()
    }

    /// How many requests there have been, apart from those for the list of models.
    pub fn count(&self) -> usize {
        self.state().requests.len()
    }

    /// The body of the latest request.
    #[track_caller]
    pub fn last(&self) -> Value {
        let body = self.state().requests.last().map(Message::json);
        body.expect("a request was made")
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        let rejections = std::mem::take(&mut self.state().rejections);
        assert!(rejections.is_empty(), "{rejections:#?}");
    }
}

fn list_models(state: &Mutex<State>) -> Script {
    let window = state.lock().unwrap().window;
    let models = json!({"data": [{"id": "small", "meta": {"n_ctx": window}}, {"id": "large"}]});
    Script::Status(200, http::JSON, models.to_string())
}

fn choose_script(
    state: &Mutex<State>,
    request: Message,
    answer: &dyn Fn(&Value) -> Script,
) -> Script {
    let body = request.json();
    let is_chat = request.path().contains("/chat/completions");
    state.lock().unwrap().requests.push(request);

    if is_chat && let Err(cause) = strict::check(&body) {
        return reject(state, &body, cause);
    }
    // A panic on this thread would only drop the connection, and the test might not notice.
    match catch_unwind(AssertUnwindSafe(|| answer(&body))) {
        Ok(script) => script,
        Err(_) => reject(state, &body, "the test's answer panicked"),
    }
}

fn reject(state: &Mutex<State>, body: &Value, cause: &str) -> Script {
    state.lock().unwrap().rejections.push(format!("{cause}: {body}"));
    Script::error(400, cause)
}

fn play(script: &Script, mut stream: &TcpStream) {
    match script {
        Script::Status(status, headers, body) => respond(stream, *status, headers, body),
        Script::Stream(pieces) => send_pieces(pieces, stream),
        Script::Stall(pieces) => {
            send_pieces(pieces, stream);
            // This returns when the client hangs up.
            let _ = stream.read(&mut [0]);
        }
    }
}

fn send_pieces(pieces: &[String], mut stream: &TcpStream) {
    respond(stream, 200, http::EVENTS, "");
    for piece in pieces {
        if stream.write_all(piece.as_bytes()).is_err() {
            return;
        }
    }
}
