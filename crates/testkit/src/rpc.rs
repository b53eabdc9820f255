//! A bare MCP client on stdio, which shares no code with the product.

use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

/// The most messages that one `append_messages` takes.
const BATCH_MESSAGES: usize = 1_000;

/// Tool calls over any transport.
pub trait Mcp {
    /// The whole response, or `None` if the server is gone.
    fn request(&mut self, method: &str, params: Value) -> Option<Value>;

    /// The result's text, as an error if the tool reports one.
    fn try_call(&mut self, tool: &str, arguments: Value) -> Option<Result<String, String>> {
        let response = self.request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        let result = &response["result"];
        let Some(text) = result["content"][0]["text"].as_str() else {
            panic!("the response holds no text: {response}");
        };

        if result["isError"] == true {
            return Some(Err(text.to_owned()));
        }
        Some(Ok(text.to_owned()))
    }

    /// The text of a call that must succeed.
    #[track_caller]
    fn text(&mut self, tool: &str, arguments: Value) -> String {
        self.try_call(tool, arguments).expect("the server is running").unwrap()
    }

    /// The same, read as JSON.
    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.text(tool, arguments)).unwrap()
    }

    /// The text of a call that must fail.
    #[track_caller]
    fn error(&mut self, tool: &str, arguments: Value) -> String {
        self.try_call(tool, arguments).expect("the server is running").unwrap_err()
    }

    /// A new session that holds `messages`.
    fn session(&mut self, messages: impl IntoIterator<Item = Value>) -> String
    where
        Self: Sized,
    {
        let id = self.text("start_session", json!({}));
        for batch in Vec::from_iter(messages).chunks(BATCH_MESSAGES) {
            self.call("append_messages", json!({"sessionId": id, "messages": batch}));
        }
        id
    }

    /// Everything in a session.
    fn messages(&mut self, id: &str) -> Vec<Value> {
        let mut messages = Vec::new();
        loop {
            let arguments = json!({"sessionId": id, "from": messages.len()});
            let mut page = self.call("read_messages", arguments);
            messages.append(page["messages"].as_array_mut().unwrap());
            if page["count"] == messages.len() {
                return messages;
            }
        }
    }

    /// One field of each hit of a search.
    fn found(&mut self, arguments: Value, field: &str) -> Vec<String> {
        let result = self.call("search_messages", arguments);
        let hits = result["hits"].as_array().unwrap();
        hits.iter().map(|hit| hit[field].as_str().unwrap().to_owned()).collect()
    }
}

/// A program that writes a JSON value to a line, killed when it is dropped.
pub struct Rpc {
    pub child: Child,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Rpc {
    /// Starts the server and says nothing to it.
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let input = child.stdin.take();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self { child, input, output, last_id: 0 }
    }

    /// Starts the server and goes through the handshake.
    pub fn start(command: &mut Command) -> Self {
        let mut rpc = Self::spawn(command);
        let response = rpc.request("initialize", Self::hello("2025-06-18"));
        let response = response.expect("the server starts");
        assert!(response["result"].is_object(), "{response}");

        rpc.write_line(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        rpc
    }

    /// The parameters of `initialize` for one revision of the protocol.
    pub fn hello(revision: &str) -> Value {
        json!({
            "protocolVersion": revision,
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        })
    }

    /// What the newest revision sends with every request in place of a handshake.
    pub fn stateless_meta() -> Value {
        json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        })
    }

    /// Writes to the program's stdin. If the program is gone, the next read says so.
    pub fn write(&mut self, text: &str) {
        let input = self.input.as_mut().expect("the input is open");
        let _ = input.write_all(text.as_bytes());
    }

    fn write_line(&mut self, message: &Value) {
        self.write(&format!("{message}\n"));
    }

    /// Sends a request with the next id, and does not wait for its response.
    pub fn send(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        let id = self.last_id;
        self.write_line(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
    }

    /// The next whole line, or `None` if the program is gone.
    pub fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        self.output.read_line(&mut line).ok()?;
        if !line.ends_with('\n') {
            return None;
        }
        Some(serde_json::from_str(&line).expect("stdout carries only protocol"))
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }
}

impl Mcp for Rpc {
    fn request(&mut self, method: &str, params: Value) -> Option<Value> {
        self.send(method, params);
        loop {
            let message = self.receive()?;
            if message["id"] == self.last_id {
                return Some(message);
            }
        }
    }
}

impl Drop for Rpc {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
