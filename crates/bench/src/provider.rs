//! A provider that costs next to nothing.

use serde_json::{Value, json};
use std::sync::{Arc, Mutex};
use testkit::{
    http::{self, Message},
    provider::messages_to_read,
};

/// Streams the same reply to every request.
pub struct Provider {
    server: http::Server,
    last_request: Arc<Mutex<Option<Message>>>,
}

impl Provider {
    pub fn replying(reply: &str) -> Self {
        Self::reading_with(reply, |_| Vec::new())
    }

    /// `notice` gives the facts in each message that it is asked to read.
    pub fn reading_with(
        reply: &str,
        notice: impl Fn(&str) -> Vec<Value> + Send + Sync + 'static,
    ) -> Self {
        let body = stream_of(reply);
        let last_request = Arc::new(Mutex::new(None));
        let shared_request = last_request.clone();
        let server = http::Server::start(0, move |request, stream| {
            if request.method() != "POST" {
                http::respond(stream, 404, "", "");
                return;
            }
            // A turn's request may be large, and parsing it would be timed.
            if request.text().contains("<message>")
                && let Some(messages) = messages_to_read(&request.json())
            {
                let facts = Vec::from_iter(messages.iter().flat_map(|message| notice(message)));
                let answer =
                    event(json!({"content": json!({"facts": facts}).to_string()}), Some("stop"));
                return http::respond(stream, 200, http::EVENTS, &(answer + "data: [DONE]\n\n"));
            }
            *shared_request.lock().unwrap() = Some(request);
            http::respond(stream, 200, http::EVENTS, &body);
        });
        Self { server, last_request }
    }

    pub fn url(&self) -> String {
        format!("{}/v1", self.server.origin())
    }

    /// The body of the latest turn's request. There must have been one since the last call.
    pub fn take_request(&self) -> Value {
        let request = self.last_request.lock().unwrap().take();
        request.expect("the provider was asked").json()
    }
}

fn stream_of(reply: &str) -> String {
    let mut body = String::new();
    for word in reply.split_inclusive(' ') {
        body += &event(json!({"role": "assistant", "content": word}), None);
    }
    body += &event(json!({}), Some("stop"));
    body + "data: [DONE]\n\n"
}

/// It has every field, because some peers insist on them.
fn event(delta: Value, finish_reason: Option<&str>) -> String {
    let chunk = json!({
        "id": "1",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "m",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    });
    format!("data: {chunk}\n\n")
}
