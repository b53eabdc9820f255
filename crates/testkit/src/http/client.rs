//! A bare HTTP client, which shares no code with the product.

use super::message::{JSON, Message};
use crate::rpc::Mcp;
use serde_json::{Value, json};
use std::{
    io::{BufReader, Write},
    net::TcpStream,
};

const ACCEPT: &str = "Accept: application/json, text/event-stream\r\n";

/// A client that keeps its connection, and connects again after losing it.
pub struct Client {
    pub port: u16,
    /// Sent with every request; each ends in CRLF.
    pub headers: String,
    connection: Option<BufReader<TcpStream>>,
}

impl Client {
    /// With an empty `token`, it sends no `Authorization`.
    pub fn new(port: u16, token: &str) -> Self {
        let mut headers = format!("Host: 127.0.0.1:{port}\r\n");
        if !token.is_empty() {
            headers += &format!("Authorization: Bearer {token}\r\n");
        }
        Self { port, headers, connection: None }
    }

    /// The response, or `None` if the server is gone.
    pub fn send(&mut self, method_and_path: &str, body: &str) -> Option<Message> {
        let mut connection = self.write(method_and_path, body)?;
        let response = Message::read(&mut connection)?;
        if response.status() < 400 && response.header("connection") != "close" {
            self.connection = Some(connection);
        }
        Some(response)
    }

    /// Calls a tool and reads nothing. The connection stays open for as long as the result lives.
    pub fn call_without_reading(&mut self, tool: &str, arguments: Value) -> TcpStream {
        let params = json!({"name": tool, "arguments": arguments});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        self.write("POST /mcp", &body.to_string()).expect("the server is running").into_inner()
    }

    fn write(&mut self, method_and_path: &str, body: &str) -> Option<BufReader<TcpStream>> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => BufReader::new(TcpStream::connect(("127.0.0.1", self.port)).ok()?),
        };

        let headers = &self.headers;
        let media_type = if headers.contains("Content-Type:") { "" } else { JSON };
        let length = body.len();
        let request = format!(
            "{method_and_path} HTTP/1.1\r\n{headers}{media_type}{ACCEPT}\
             Content-Length: {length}\r\n\r\n{body}"
        );
        // A server that refuses early may stop reading, and its answer is still there.
        let _ = connection.get_mut().write_all(request.as_bytes());
        Some(connection)
    }
}

impl Mcp for Client {
    fn request(&mut self, method: &str, params: Value) -> Option<Value> {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let response = self.send("POST /mcp", &body.to_string())?;
        if response.status() != 200 {
            return None;
        }
        Some(response.json())
    }
}
