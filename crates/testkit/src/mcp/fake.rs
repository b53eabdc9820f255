//! What the fake server answers, on any transport.

use crate::process::wait_until;
use serde_json::{Value, json};
use std::{
    fs::File,
    io::Write,
    sync::{Condvar, Mutex, MutexGuard},
    time::Duration,
};

const DEFAULT_TOOLS: &str = "echo count sleep crash env big grow cancelled pid ask odd";

/// An MCP server with no transport. These flags change what it does:
///
/// - `modern`: it speaks only the revision that has no handshake.
/// - `tools=A B`: it lists these tools.
/// - `many=N`: it lists N tools.
/// - `endless`: its list of tools has no last page.
/// - `instructions=TEXT`: it says this about its tools.
/// - `tool=JSON`: it lists this tool too.
/// - `result=JSON`: a tool with no behaviour of its own gives this.
/// - `log=PATH`: `crash` adds a line to this file.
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
    /// The client's answer to our question, until `ask` takes it.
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

    fn json(&self, name: &str) -> Option<Value> {
        Some(serde_json::from_str(self.value(name)?).unwrap())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Sends whatever the message causes, its response last.
    pub fn handle(&self, message: &Value, send: &dyn Fn(Value)) {
        let Some(method) = message["method"].as_str() else {
            self.state().answer = Some(message["result"].clone());
            self.answered.notify_all();
            return;
        };
        if method == "notifications/cancelled" {
            self.state().cancelled += 1;
            return;
        }
        let id = &message["id"];
        if id.is_null() {
            return;
        }

        let Some(mut result) = self.result_of(method, &message["params"], send) else {
            let error = json!({"code": -32601, "message": "unknown method"});
            send(json!({"jsonrpc": "2.0", "id": id, "error": error}));
            return;
        };
        if self.has("modern") && result["resultType"].is_null() {
            result["resultType"] = "complete".into();
        }
        send(json!({"jsonrpc": "2.0", "id": id, "result": result}));
    }

    /// `None` for a method that it does not know.
    fn result_of(&self, method: &str, params: &Value, send: &dyn Fn(Value)) -> Option<Value> {
        let result = match method {
            "initialize" if !self.has("modern") => json!({
                "protocolVersion": "2024-11-05",
                "capabilities": capabilities(),
                "serverInfo": {"name": "fake", "version": "1"},
                "instructions": self.value("instructions"),
            }),
            "server/discover" if self.has("modern") => json!({
                "supportedVersions": ["2026-07-28"],
                "capabilities": capabilities(),
                "ttlMs": 0,
                "cacheScope": "private",
            }),
            "tools/list" => self.list_tools(params),
            "tools/call" => self.call_tool(params, send),
            "resources/list" => json!({"resources": [{"uri": "fake://menu", "name": "Menu"}]}),
            "resources/read" => {
                json!({"contents": [{"uri": "fake://menu", "text": "Soup of the day"}]})
            }
            "prompts/list" => {
                let who = json!({"name": "who", "required": true});
                json!({"prompts": [{"name": "greet", "arguments": [who]}]})
            }
            "prompts/get" => {
                let text = format!("Greet {}", params["arguments"]["who"]);
                json!({"messages": [{"role": "user", "content": {"type": "text", "text": text}}]})
            }
            _ => return None,
        };
        Some(result)
    }

    fn list_tools(&self, params: &Value) -> Value {
        if let Some(count) = self.value("many") {
            let numbers = 0..count.parse::<usize>().unwrap();
            let tools: Vec<_> = numbers.map(|n| json!({"name": format!("tool{n}")})).collect();
            return json!({"tools": tools});
        }

        let names = self.value("tools").unwrap_or(DEFAULT_TOOLS);
        let mut tools: Vec<_> = names.split(' ').map(describe_tool).collect();
        tools.extend(self.json("tool"));
        if self.state().has_grown {
            tools.push(describe_tool("extra"));
        }
        if !self.has("endless") {
            return json!({"tools": tools});
        }

        let page: usize = params["cursor"].as_str().unwrap_or("0").parse().unwrap();
        json!({"tools": [tools[page % tools.len()]], "nextCursor": (page + 1).to_string()})
    }

    fn call_tool(&self, params: &Value, send: &dyn Fn(Value)) -> Value {
        let arguments = &params["arguments"];
        match params["name"].as_str().unwrap() {
            "count" => self.count(),
            "sleep" => self.sleep(params, send),
            "crash" => self.crash(),
            "env" => text_result(&format!("{:?}", Vec::from_iter(std::env::vars()))),
            "big" => {
                let bytes = arguments["bytes"].as_u64().unwrap_or(5_000_000) as usize;
                text_result(&"é".repeat(bytes / "é".len()))
            }
            "grow" => self.grow(send),
            "cancelled" => text_result(&self.state().cancelled.to_string()),
            "pid" => text_result(&std::process::id().to_string()),
            "ask" if self.has("modern") => ask_in_result(params),
            "ask" => self.ask_by_request(send),
            "odd" => {
                let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAA"});
                json!({"content": [{"type": "hologram"}, image]})
            }
            name => self
                .json("result")
                .unwrap_or_else(|| text_result(arguments["text"].as_str().unwrap_or(name))),
        }
    }

    fn count(&self) -> Value {
        let mut state = self.state();
        state.count += 1;
        text_result(&state.count.to_string())
    }

    fn sleep(&self, params: &Value, send: &dyn Fn(Value)) -> Value {
        let arguments = &params["arguments"];
        for step in 0..arguments["steps"].as_u64().unwrap() {
            std::thread::sleep(Duration::from_millis(100));
            if arguments["progress"] == true {
                send(progress_notification(&params["_meta"]["progressToken"], step));
            }
        }
        if arguments["untilCounted"] == true {
            wait_until("`count` is called", || self.state().count > 0);
        }
        text_result("rested")
    }

    fn crash(&self) -> ! {
        if let Some(path) = self.value("log") {
            let mut log = File::options().append(true).create(true).open(path).unwrap();
            log.write_all(b"crash\n").unwrap();
        }
        std::process::exit(3)
    }

    fn grow(&self, send: &dyn Fn(Value)) -> Value {
        self.state().has_grown = true;
        send(json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}));
        text_result("grown")
    }

    /// Puts the question as the older revisions do, and returns the answer.
    fn ask_by_request(&self, send: &dyn Fn(Value)) -> Value {
        let method = "elicitation/create";
        send(json!({"jsonrpc": "2.0", "id": "q", "method": method, "params": question()}));

        let waited = self.answered.wait_while(self.state(), |state| state.answer.is_none());
        let answer = waited.unwrap().answer.take().unwrap();
        text_result(&answer.to_string())
    }
}

/// Puts the question as the newest revision does. The client calls again with the answer.
fn ask_in_result(params: &Value) -> Value {
    if params["requestState"] == "asked" {
        return text_result(&params["inputResponses"]["q"].to_string());
    }
    json!({
        "resultType": "input_required",
        "requestState": "asked",
        "inputRequests": {"q": {"method": "elicitation/create", "params": question()}},
    })
}

fn question() -> Value {
    let properties = json!({
        "age": {"type": "integer"},
        "city": {"type": "string", "default": "Oslo"},
    });
    json!({"message": "Who?", "requestedSchema": {"type": "object", "properties": properties}})
}

fn capabilities() -> Value {
    json!({"tools": {}, "resources": {}, "prompts": {}})
}

/// `odd` has no schema, and the others have one that strict providers would refuse as it is.
fn describe_tool(name: &str) -> Value {
    if name == "odd" {
        return json!({"name": name});
    }
    let properties = json!({"list": {"type": "array"}, "map": {"type": "object"}});
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties}})
}

fn progress_notification(token: &Value, step: u64) -> Value {
    let params = json!({"progressToken": token, "progress": step, "message": "working"});
    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
}

fn text_result(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}
