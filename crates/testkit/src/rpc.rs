//! A bare MCP client on stdio, which shares no code with the product.

use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

/// Tool calls over any transport.
pub trait Mcp {
    /// The whole response, or `None` if the server is gone.
    fn request(&mut self, method: &str, params: Value) -> Option<Value>;

    /// The result's text, as an error if the tool reports one.
    fn try_call(&mut self, tool: &str, arguments: Value) -> Option<Result<String, String>> {
        let response = self.request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        let text = response["result"]["content"][0]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("{response}"))
            .to_owned();
        Some(if response["result"]["isError"] == true { Err(text) } else { Ok(text) })
    }

    #[track_caller]
    fn text(&mut self, tool: &str, arguments: Value) -> String {
        self.try_call(tool, arguments).expect("the server is running").unwrap()
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.text(tool, arguments)).unwrap()
    }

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
        for batch in Vec::from_iter(messages).chunks(1_000) {
            self.call("append_messages", json!({"sessionId": id, "messages": batch}));
        }
        id
    }

    /// Everything in a session.
    fn messages(&mut self, id: &str) -> Vec<Value> {
        let mut messages = Vec::new();
        loop {
            let mut page =
                self.call("read_messages", json!({"sessionId": id, "from": messages.len()}));
            messages.append(page["messages"].as_array_mut().unwrap());
            if page["count"] == messages.len() {
                return messages;
            }
        }
    }

    /// One field of each hit.
    fn found(&mut self, arguments: Value, field: &str) -> Vec<String> {
        self.call("search_messages", arguments)["hits"]
            .as_array()
            .unwrap()
            .iter()
            .map(|hit| hit[field].as_str().unwrap().to_owned())
            .collect()
    }
}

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
        Self {
            input: child.stdin.take(),
            output: BufReader::new(child.stdout.take().unwrap()),
            child,
            last_id: 0,
        }
    }

    pub fn start(command: &mut Command) -> Self {
        let mut rpc = Self::spawn(command);
        let response =
            rpc.request("initialize", Self::hello("2025-06-18")).expect("the server starts");
        assert!(response["result"].is_object(), "{response}");
        rpc.write(&format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
        ));
        rpc
    }

    pub fn hello(revision: &str) -> Value {
        json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}})
    }

    /// What the newest revision sends with every request in place of a handshake.
    pub fn stateless_meta() -> Value {
        json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        })
    }

    pub fn write(&mut self, text: &str) {
        let _ = self.input.as_mut().unwrap().write_all(text.as_bytes());
    }

    pub fn send(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.write(&format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
        ));
    }

    pub fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        self.output.read_line(&mut line).ok()?;
        line.ends_with('\n')
            .then(|| serde_json::from_str(&line).expect("stdout carries only protocol"))
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }
}

impl Mcp for Rpc {
    fn request(&mut self, method: &str, params: Value) -> Option<Value> {
        self.send(method, params);
        let id = self.last_id;
        std::iter::from_fn(|| self.receive()).find(|message| message["id"] == id)
    }
}

impl Drop for Rpc {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
