//! A server whose handler writes the response's bytes itself.

use super::message::Message;
use std::{
    io::{BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::JoinHandle,
};

type Handler = Arc<dyn Fn(Message, &TcpStream) + Send + Sync>;

/// Serves each connection's one request on a thread, until it is dropped.
pub struct Server {
    pub port: u16,
    is_stopped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    /// Port 0 is any free one.
    pub fn start(port: u16, handle: impl Fn(Message, &TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let is_stopped = Arc::new(AtomicBool::new(false));

        let thread = std::thread::spawn({
            let is_stopped = is_stopped.clone();
            move || accept_until_stopped(&listener, &is_stopped, Arc::new(handle))
        });
        Self { port, is_stopped, thread: Some(thread) }
    }

    /// Its URL, with no path.
    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }
}

fn accept_until_stopped(listener: &TcpListener, is_stopped: &AtomicBool, handle: Handler) {
    for stream in listener.incoming().flatten() {
        if is_stopped.load(Ordering::SeqCst) {
            return;
        }
        let _ = stream.set_nodelay(true);
        let handle = handle.clone();
        std::thread::spawn(move || {
            if let Some(request) = Message::read(&mut BufReader::new(&stream)) {
                handle(request, &stream);
            }
        });
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // Only a connection wakes the thread.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

/// Sends a head whose body ends when the connection does. Each of `headers` ends in CRLF.
pub fn respond(mut stream: &TcpStream, status: u16, headers: &str, body: &str) {
    let response = format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}\r\n{body}");
    // The client is free to hang up first.
    let _ = stream.write_all(response.as_bytes());
}

pub fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}
