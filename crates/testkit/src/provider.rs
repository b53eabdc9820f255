//! A scripted OpenAI-compatible provider. It rejects whatever a strict real one would.

use crate::http::{self, Message, Server, respond};
use serde_json::{Value, json};
use std::{
    collections::{HashSet, VecDeque},
    io::{Read, Write},
    sync::{Arc, Mutex},
};

#[derive(Clone)]
pub enum Script {
    /// A body that is written piece by piece, and then closed.
    Stream(Vec<String>),
    /// The same, but left open until the client hangs up.
    Stall(Vec<String>),
    /// A status, header lines and a body.
    Status(u16, &'static str, String),
}

pub fn event(delta: Value) -> String {
    format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta}]}))
}

pub fn words(text: &str) -> Vec<String> {
    text.split_inclusive(' ').map(|word| event(json!({"content": word}))).collect()
}

impl Script {
    pub fn finished(mut events: Vec<String>) -> Self {
        let finish = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
        let usage = json!({"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7}});
        events.push(format!("data: {finish}\n\ndata: {usage}\n\ndata: [DONE]\n\n"));
        Self::Stream(events)
    }

    pub fn text(text: &str) -> Self {
        Self::finished(words(text))
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::calls(&[(name, arguments)])
    }

    /// Arguments that are a string are sent as they are, so they may be broken.
    pub fn calls(calls: &[(&str, Value)]) -> Self {
        let call = |(index, (name, arguments)): (usize, &(&str, Value))| {
            let arguments = arguments.as_str().map_or(arguments.to_string(), str::to_owned);
            event(
                json!({"tool_calls": [{"index": index, "id": format!("call_{index}"), "function": {"name": name, "arguments": arguments}}]}),
            )
        };
        Self::finished(calls.iter().enumerate().map(call).collect())
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::Status(status, http::JSON, json!({"error": {"message": message}}).to_string())
    }
}

#[derive(Default)]
struct Log {
    requests: Vec<Message>,
    rejections: Vec<String>,
    window: Option<u64>,
}

pub struct Provider {
    server: Server,
    log: Arc<Mutex<Log>>,
}

impl Provider {
    /// Plays `scripts` in order, and then answers "ok".
    pub fn playing(scripts: impl IntoIterator<Item = Script>) -> Self {
        let scripts = Mutex::new(VecDeque::from_iter(scripts));
        Self::answering(move |_| {
            scripts.lock().unwrap().pop_front().unwrap_or_else(|| Script::text("ok"))
        })
    }

    pub fn answering(answer: impl Fn(&Value) -> Script + Send + Sync + 'static) -> Self {
        let log = Arc::<Mutex<Log>>::default();
        let shared = log.clone();
        let server = Server::start(0, move |request, mut stream| {
            if request.line[0] == "GET" {
                let models = json!({"data": [{"id": "small", "meta": {"n_ctx": shared.lock().unwrap().window}}, {"id": "large"}]});
                return respond(stream, 200, http::JSON, &models.to_string());
            }
            let body = request.json();
            let rejection = if request.path().contains("/chat/completions") {
                check(&body).err()
            } else {
                None
            };
            shared
                .lock()
                .unwrap()
                .rejections
                .extend(rejection.iter().map(|cause| format!("{cause}: {body}")));
            shared.lock().unwrap().requests.push(request);
            let script = rejection.map_or_else(|| answer(&body), |cause| Script::error(400, cause));
            match &script {
                Script::Status(status, headers, body) => respond(stream, *status, headers, body),
                Script::Stream(pieces) | Script::Stall(pieces) => {
                    respond(stream, 200, http::EVENTS, "");
                    let _ = pieces.iter().try_for_each(|piece| stream.write_all(piece.as_bytes()));
                }
            }
            if matches!(script, Script::Stall(_)) {
                let _ = stream.read(&mut [0]);
            }
        });
        Self { server, log }
    }

    /// Makes the list of models give this window for "small".
    pub fn report_window(&self, tokens: u64) {
        self.log.lock().unwrap().window = Some(tokens);
    }

    pub fn url(&self) -> String {
        format!("{}/v1", self.server.origin())
    }

    /// Takes the requests so far, with their headers.
    pub fn take_requests(&self) -> Vec<Message> {
        std::mem::take(&mut self.log.lock().unwrap().requests)
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.log.lock().unwrap().requests.iter().map(Message::json).collect()
    }

    pub fn count(&self) -> usize {
        self.log.lock().unwrap().requests.len()
    }

    pub fn last(&self) -> Value {
        self.log.lock().unwrap().requests.last().expect("a request was made").json()
    }
}

/// A request that was rejected fails the test, even if the client recovered.
impl Drop for Provider {
    fn drop(&mut self) {
        let rejections = std::mem::take(&mut self.log.lock().unwrap().rejections);
        assert!(rejections.is_empty() || std::thread::panicking(), "{rejections:#?}");
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The contents of a request's messages of one role.
pub fn contents(body: &Value, role: &str) -> Vec<String> {
    let text = |message: &Value| {
        message["content"].as_str().map_or(message["content"].to_string(), str::to_owned)
    };
    list(&body["messages"]).iter().filter(|message| message["role"] == role).map(text).collect()
}

pub fn tool_names(body: &Value) -> Vec<&str> {
    list(&body["tools"]).iter().map(|tool| tool["function"]["name"].as_str().unwrap()).collect()
}

fn check(body: &Value) -> Result<(), &'static str> {
    let require = |holds: bool, cause| holds.then_some(()).ok_or(cause);
    let is_name = |name: &str| {
        (1..=64).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    let (mut previous, mut open, mut ids) = ("", HashSet::new(), HashSet::new());
    for message in list(&body["messages"]) {
        let role = message["role"].as_str().unwrap_or_default();
        let may_follow: &[&str] = match role {
            "system" => &[""],
            "user" => &["", "system", "assistant"],
            "assistant" => &["user", "tool"],
            _ => &["assistant", "tool"],
        };
        require(may_follow.contains(&previous), "roles must alternate, after one system message")?;
        match role {
            "tool" => require(open.remove(&message["tool_call_id"]), "a result has no call")?,
            _ => require(open.is_empty(), "a call has no result")?,
        }
        for call in list(&message["tool_calls"]) {
            let id = call["id"].as_str().unwrap_or_default();
            require(
                !id.is_empty() && ids.insert(id) && open.insert(&call["id"]),
                "call ids must be unique",
            )?;
            let is_short = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
            require(
                is_short || !body["model"].to_string().contains("mistral"),
                "Mistral wants nine letters and digits",
            )?;
            require(
                is_name(call["function"]["name"].as_str().unwrap_or_default()),
                "a call's name is illegal",
            )?;
            let arguments = serde_json::from_str::<Value>(
                call["function"]["arguments"].as_str().unwrap_or_default(),
            );
            require(
                arguments.is_ok_and(|arguments| arguments.is_object()),
                "arguments must be a JSON object",
            )?;
        }
        require(
            !matches!(message["content"].as_str().map(str::trim), Some("")) || !open.is_empty(),
            "a message is empty",
        )?;
        previous = role;
    }
    require(
        open.is_empty() && matches!(previous, "user" | "tool"),
        "the last message must be the user's or a result",
    )?;
    let names = tool_names(body);
    require(
        names.len() <= 128
            && names.iter().all(|name| is_name(name))
            && HashSet::<&&str>::from_iter(&names).len() == names.len(),
        "bad tool names",
    )?;
    require(
        list(&body["tools"]).iter().all(|tool| is_complete(&tool["function"]["parameters"])),
        "a schema lacks properties or items",
    )
}

fn is_complete(schema: &Value) -> bool {
    match schema["type"].as_str() {
        Some("object") => schema["properties"]
            .as_object()
            .is_some_and(|properties| properties.values().all(is_complete)),
        Some("array") => schema["items"].is_object() && is_complete(&schema["items"]),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_rejects_what_strict_providers_do() {
        let (user, result) = (
            json!({"role": "user", "content": "x"}),
            json!({"role": "tool", "content": "x", "tool_call_id": "c"}),
        );
        let call = json!({"role": "assistant", "content": "", "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}]});
        assert_eq!(check(&json!({"messages": [user, call, result]})), Ok(()));
        let (empty, system) = (
            json!({"role": "assistant", "content": ""}),
            json!({"role": "system", "content": "x"}),
        );
        for messages in [
            json!([user, user]),
            json!([user, call, user]),
            json!([user, result]),
            json!([user, empty, user]),
            json!([user, system, user]),
        ] {
            assert!(check(&json!({"messages": messages})).is_err(), "{messages}");
        }
    }
}
