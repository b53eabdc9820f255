//! The fake server on streamable HTTP.

use super::fake::Fake;
use crate::http::{self, Message, Server, respond};
use serde_json::{Value, json};
use std::{
    io::Write,
    net::TcpStream,
    sync::{Arc, Mutex},
};

/// A [`Fake`] on streamable HTTP at `/mcp/`. It refuses GET, and redirects `/mcp`.
pub struct HttpServer {
    pub server: Server,
    session: Arc<Mutex<Session>>,
}

/// The one MCP session that the server knows.
#[derive(Clone, Copy)]
struct Session {
    id: u32,
    /// What a request with any other id gets.
    refusal_status: u16,
}

impl HttpServer {
    pub fn start() -> Self {
        Self::start_on(0, |_, _| false)
    }

    /// `intercept` says whether it has dealt with a request itself.
    pub fn start_on(
        port: u16,
        intercept: impl Fn(&Message, &TcpStream) -> bool + Send + Sync + 'static,
    ) -> Self {
        let fake = Fake::default();
        let session = Arc::new(Mutex::new(Session { id: 1, refusal_status: 404 }));
        let shared_session = session.clone();
        let server = Server::start(port, move |request, stream| {
            let session = *shared_session.lock().unwrap();
            if intercept(&request, stream) {
                return;
            }
            match (request.method(), request.path()) {
                (_, "/mcp") => respond(stream, 307, "Location: /mcp/\r\n", ""),
                ("POST", "/mcp/") => answer_post(&fake, session, &request, stream),
                (_, "/mcp/") => respond(stream, 405, "", ""),
                _ => respond(stream, 404, "", ""),
            }
        });
        Self { server, session }
    }

    /// The URL that redirects to its endpoint.
    pub fn url(&self) -> String {
        format!("{}/mcp", self.server.origin())
    }

    /// Forgets the session as a restart does, and answers its id with `status` from now on.
    pub fn restart(&self, status: u16) {
        let mut session = self.session.lock().unwrap();
        session.id += 1;
        session.refusal_status = status;
    }
}

fn answer_post(fake: &Fake, session: Session, request: &Message, stream: &TcpStream) {
    let message = request.json();
    let is_in_session = request.header("mcp-session-id") == session.id.to_string();
    if message["method"] != "initialize" && !is_in_session {
        let error = json!({"code": -32000, "message": "Bad Request: No valid session ID provided"});
        let body = json!({"jsonrpc": "2.0", "id": null, "error": error});
        respond(stream, session.refusal_status, http::JSON, &body.to_string());
        return;
    }

    let expects_reply = !message["id"].is_null() && !message["method"].is_null();
    let status = if expects_reply { 200 } else { 202 };
    let headers = format!("{}Mcp-Session-Id: {}\r\n", http::EVENTS, session.id);
    respond(stream, status, &headers, "");

    // The process is the test's own, so here a crash is a stream that ends with no response.
    if message["params"]["name"] != "crash" {
        fake.handle(&message, &|event| send_event(stream, &event));
    }
}

fn send_event(mut stream: &TcpStream, event: &Value) {
    // The client is free to hang up first.
    let _ = stream.write_all(format!("data: {event}\n\n").as_bytes());
}
