//! HTTP on loopback at the level of bytes, so that a test can break it in any way.

use serde_json::Value;
use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

/// A request or a response.
#[derive(Clone, Debug)]
pub struct Message {
    /// The first line, split at its spaces.
    pub line: Vec<String>,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Message {
    pub fn read(input: &mut impl BufRead) -> Option<Self> {
        let mut lines = input.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let line = lines.next()?.split(' ').map(str::to_owned).collect();
        let header = |line: String| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
        };
        let mut message =
            Self { line, headers: lines.filter_map(header).collect(), body: Vec::new() };
        input
            .take(message.header("content-length").parse().unwrap_or(0))
            .read_to_end(&mut message.body)
            .ok()?;
        while message.header("transfer-encoding") == "chunked" {
            let size = u64::from_str_radix(&input.lines().next()?.ok()?, 16).ok()?;
            input.take(size).read_to_end(&mut message.body).ok()?;
            input.lines().next();
            if size == 0 {
                break;
            }
        }
        Some(message)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn path(&self) -> &str {
        &self.line[1]
    }

    pub fn status(&self) -> u16 {
        self.line[1].parse().unwrap()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body, or its last event.
    pub fn json(&self) -> Value {
        let text = self.text();
        serde_json::from_str(
            text.lines().filter_map(|line| line.strip_prefix("data:")).next_back().unwrap_or(&text),
        )
        .unwrap_or_default()
    }
}

/// Sends a head whose body ends when the connection does. Each of `headers` ends in CRLF.
pub fn respond(mut stream: &TcpStream, status: u16, headers: &str, body: &str) {
    let _ = stream.write_all(
        format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}\r\n{body}").as_bytes(),
    );
}

pub const JSON: &str = "Content-Type: application/json\r\n";
pub const EVENTS: &str = "Content-Type: text/event-stream\r\n";

/// Serves each connection's one request on a thread, until it is dropped.
pub struct Server {
    pub port: u16,
    stopped: Arc<AtomicBool>,
    thread: Option<std::thread::JoinHandle<()>>,
}

impl Server {
    /// Port 0 is any free one.
    pub fn start(port: u16, handle: impl Fn(Message, &TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let (port, stopped, handle) =
            (listener.local_addr().unwrap().port(), Arc::<AtomicBool>::default(), Arc::new(handle));
        let stop = stopped.clone();
        let thread = std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stop.load(Ordering::SeqCst))
            {
                let handle = handle.clone();
                let _ = stream.set_nodelay(true);
                std::thread::spawn(move || {
                    Message::read(&mut BufReader::new(&stream))
                        .map(|request| handle(request, &stream))
                });
            }
        });
        Self { port, stopped, thread: Some(thread) }
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
        let _ = self.thread.take().map(std::thread::JoinHandle::join);
    }
}

/// A port that nothing listens on.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A client that keeps its connection, and connects again after losing it.
pub struct Client {
    pub port: u16,
    /// Sent with every request; each ends in CRLF.
    pub headers: String,
    connection: Option<BufReader<TcpStream>>,
}

impl Client {
    pub fn new(port: u16, token: &str) -> Self {
        let authorization = if token.is_empty() {
            String::new()
        } else {
            format!("Authorization: Bearer {token}\r\n")
        };
        Self {
            port,
            headers: format!("Host: 127.0.0.1:{port}\r\n{authorization}"),
            connection: None,
        }
    }

    pub fn send(&mut self, method_and_path: &str, body: &str) -> Option<Message> {
        let mut connection = self
            .connection
            .take()
            .or_else(|| TcpStream::connect(("127.0.0.1", self.port)).ok().map(BufReader::new))?;
        let (headers, length) = (&self.headers, body.len());
        let request = format!(
            "{method_and_path} HTTP/1.1\r\n{headers}{JSON}Accept: application/json, text/event-stream\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        // A server that refuses early may stop reading, and its answer is still there.
        let _ = connection.get_mut().write_all(request.as_bytes());
        let response = Message::read(&mut connection)?;
        self.connection = Some(connection)
            .filter(|_| response.status() < 400 && response.header("connection") != "close");
        Some(response)
    }
}

impl crate::Mcp for Client {
    fn request(&mut self, method: &str, params: Value) -> Option<Value> {
        let body =
            serde_json::json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        Some(
            self.send("POST /mcp", &body.to_string())
                .filter(|response| response.status() == 200)?
                .json(),
        )
    }
}
