//! An MCP server that misbehaves on request, on stdio (`test-mcp-server FLAG…`) or over HTTP.

use crate::http::{self, Message, Server, respond};
use serde_json::{Value, json};
use std::{
    io::Write,
    net::TcpStream,
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};

const TOOLS: &str = "echo count sleep crash env big grow cancelled pid ask odd";

#[derive(Default)]
pub struct Fake {
    flags: Vec<String>,
    state: Mutex<State>,
    answered: Condvar,
}

#[derive(Default)]
struct State {
    count: u64,
    cancelled: u64,
    has_grown: bool,
    answer: Option<Value>,
}

impl Fake {
    pub fn new(flags: Vec<String>) -> Self {
        Self { flags, ..Self::default() }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }

    /// The value of a flag of the form `name=value`.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.flags.iter().find_map(|flag| flag.strip_prefix(name)?.strip_prefix('='))
    }

    /// Sends whatever the message causes, its response last.
    pub fn handle(&self, message: &Value, send: &dyn Fn(Value)) {
        let (id, params) = (&message["id"], &message["params"]);
        let capabilities = json!({"tools": {}, "resources": {}, "prompts": {}});
        let mut result = match (message["method"].as_str(), self.has("modern")) {
            (None, _) => {
                self.state.lock().unwrap().answer = Some(message["result"].clone());
                return self.answered.notify_all();
            }
            (Some("notifications/cancelled"), _) => {
                return self.state.lock().unwrap().cancelled += 1;
            }
            _ if id.is_null() => return,
            (Some("initialize"), false) => {
                json!({"protocolVersion": "2024-11-05", "capabilities": capabilities, "serverInfo": {"name": "fake", "version": "1"}})
            }
            (Some("server/discover"), true) => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities, "ttlMs": 0, "cacheScope": "private"})
            }
            (Some("tools/list"), _) => {
                self.tools(params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap()))
            }
            (Some("tools/call"), _) => self.call(params, send),
            (Some("resources/list"), _) => {
                json!({"resources": [{"uri": "fake://menu", "name": "Menu"}]})
            }
            (Some("resources/read"), _) => {
                json!({"contents": [{"uri": "fake://menu", "text": "Soup of the day"}]})
            }
            (Some("prompts/list"), _) => {
                json!({"prompts": [{"name": "greet", "arguments": [{"name": "who", "required": true}]}]})
            }
            (Some("prompts/get"), _) => {
                json!({"messages": [{"role": "user", "content": {"type": "text", "text": format!("Greet {}", params["arguments"]["who"])}}]})
            }
            _ => {
                return send(
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "unknown method"}}),
                );
            }
        };
        if self.has("modern") && result["resultType"].is_null() {
            result["resultType"] = "complete".into();
        }
        send(json!({"jsonrpc": "2.0", "id": id, "result": result}));
    }

    fn tools(&self, page: usize) -> Value {
        if let Some(count) = self.value("many") {
            let tool = |n: usize| json!({"name": format!("tool{n}")});
            return json!({"tools": Vec::from_iter((0..count.parse().unwrap()).map(tool))});
        }
        let named = self
            .value("tools")
            .unwrap_or(TOOLS)
            .split(' ')
            .chain(self.state.lock().unwrap().has_grown.then_some("extra"));
        let schema = json!({"type": "object", "properties": {"list": {"type": "array"}, "map": {"type": "object"}}});
        let tools: Vec<_> = named
            .map(|name| {
                if name == "odd" {
                    json!({"name": name})
                } else {
                    json!({"name": name, "inputSchema": schema})
                }
            })
            .collect();
        match self.has("endless") {
            true => {
                json!({"tools": [tools[page % tools.len()]], "nextCursor": (page + 1).to_string()})
            }
            false => json!({"tools": tools}),
        }
    }

    fn call(&self, params: &Value, send: &dyn Fn(Value)) -> Value {
        let arguments = &params["arguments"];
        let form = json!({"message": "Who?", "requestedSchema": {"type": "object", "properties": {"age": {"type": "integer"}, "city": {"type": "string", "default": "Oslo"}}}});
        let text = match params["name"].as_str().unwrap() {
            "count" => {
                let mut state = self.state.lock().unwrap();
                state.count += 1;
                state.count.to_string()
            }
            "sleep" => {
                for step in 0..arguments["steps"].as_u64().unwrap() {
                    std::thread::sleep(Duration::from_millis(100));
                    let progress = json!({"progressToken": params["_meta"]["progressToken"], "progress": step, "message": "working"});
                    if arguments["progress"] == true {
                        send(
                            json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress}),
                        );
                    }
                }
                if arguments["untilCounted"] == true {
                    crate::wait_until("`count` is called", || self.state.lock().unwrap().count > 0);
                }
                "rested".into()
            }
            "crash" => {
                self.value("log").map(|log| {
                    std::fs::File::options()
                        .append(true)
                        .create(true)
                        .open(log)
                        .unwrap()
                        .write_all(b"crash\n")
                });
                std::process::exit(3)
            }
            "env" => format!("{:?}", Vec::from_iter(std::env::vars())),
            "big" => "é".repeat(arguments["bytes"].as_u64().unwrap_or(5_000_000) as usize / 2),
            "grow" => {
                self.state.lock().unwrap().has_grown = true;
                send(json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}));
                "grown".into()
            }
            "cancelled" => self.state.lock().unwrap().cancelled.to_string(),
            "pid" => std::process::id().to_string(),
            "ask" if !self.has("modern") => {
                send(
                    json!({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": form}),
                );
                self.answered
                    .wait_while(self.state.lock().unwrap(), |state| state.answer.is_none())
                    .unwrap()
                    .answer
                    .take()
                    .unwrap()
                    .to_string()
            }
            "ask" if params["requestState"] == "asked" => params["inputResponses"]["q"].to_string(),
            "ask" => {
                return json!({"resultType": "input_required", "requestState": "asked", "inputRequests": {"q": {"method": "elicitation/create", "params": form}}});
            }
            "odd" => {
                return json!({"content": [{"type": "hologram"}, {"type": "image", "mimeType": "image/png", "data": "AAAA"}]});
            }
            name => arguments["text"].as_str().unwrap_or(name).to_owned(),
        };
        json!({"content": [{"type": "text", "text": text}]})
    }
}

/// The same server on streamable HTTP at `/mcp/`. It refuses GET, and redirects `/mcp`.
pub struct HttpServer {
    pub server: Server,
    session: Arc<Mutex<(u32, u16)>>,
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
        let (fake, session) = (Fake::default(), Arc::new(Mutex::new((1, 404))));
        let shared = session.clone();
        let server = Server::start(port, move |request, stream| {
            let ((session, status), message) = (*shared.lock().unwrap(), request.json());
            match (request.line[0].as_str(), request.path()) {
                _ if intercept(&request, stream) => {}
                (_, "/mcp") => respond(stream, 307, "Location: /mcp/\r\n", ""),
                ("POST", "/mcp/")
                    if message["method"] != "initialize"
                        && request.header("mcp-session-id") != session.to_string() =>
                {
                    let error = json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32000, "message": "Bad Request: No valid session ID provided"}});
                    respond(stream, status, http::JSON, &error.to_string());
                }
                ("POST", "/mcp/") => {
                    let expects_reply = !message["id"].is_null() && !message["method"].is_null();
                    respond(
                        stream,
                        if expects_reply { 200 } else { 202 },
                        &format!("{}Mcp-Session-Id: {session}\r\n", http::EVENTS),
                        "",
                    );
                    if message["params"]["name"] != "crash" {
                        fake.handle(&message, &|message| {
                            drop({ stream }.write_all(format!("data: {message}\n\n").as_bytes()))
                        });
                    }
                }
                (_, path) => respond(stream, if path == "/mcp/" { 405 } else { 404 }, "", ""),
            }
        });
        Self { server, session }
    }

    pub fn url(&self) -> String {
        format!("{}/mcp", self.server.origin())
    }

    /// Forgets the session as a restart does, and answers its id with `status` from now on.
    pub fn restart(&self, status: u16) {
        let mut session = self.session.lock().unwrap();
        *session = (session.0 + 1, status);
    }
}
