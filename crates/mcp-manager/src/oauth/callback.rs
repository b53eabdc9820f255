//! The loopback address that the browser comes back to. It serves one request and is gone.

use std::{io, time::Duration};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    time::timeout,
};

const MAX_HEAD_BYTES: u64 = 64 * 1024;
/// Browsers open idle connections too, which must not hold up the real one.
const TIME_FOR_HEAD: Duration = Duration::from_secs(2);

pub(super) struct CallbackListener {
    listener: TcpListener,
    origin: String,
}

impl CallbackListener {
    /// Port 0 is any free one.
    pub async fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", port)).await?;
        let origin = format!("http://{}", listener.local_addr()?);
        Ok(Self { listener, origin })
    }

    pub fn redirect_uri(&self) -> String {
        format!("{}/callback", self.origin)
    }

    pub async fn accept(&self) -> io::Result<Callback> {
        loop {
            let (mut browser, _) = self.listener.accept().await?;
            let mut head = String::new();
            let _ = timeout(TIME_FOR_HEAD, read_head(&mut browser, &mut head)).await;

            let Some(path) = head.split(' ').nth(1) else { continue };
            if path.starts_with("/callback?") {
                return Ok(Callback { browser, url: format!("{}{path}", self.origin) });
            }
        }
    }
}

/// Reads up to the first empty line. What came stays in `head` if the time runs out.
async fn read_head(browser: &mut TcpStream, head: &mut String) {
    let mut reader = BufReader::new(browser.take(MAX_HEAD_BYTES));
    while let Ok(line_length) = reader.read_line(head).await {
        if line_length <= "\r\n".len() {
            break;
        }
    }
}

/// The browser, back from the login page and waiting for an answer.
pub(super) struct Callback {
    browser: TcpStream,
    pub url: String,
}

impl Callback {
    pub async fn show(mut self, text: &str) {
        let response = format!(
            "HTTP/1.1 200 OK\r\n\
             Content-Type: text/plain\r\n\
             Content-Length: {}\r\n\
             Connection: close\r\n\
             \r\n\
             {text}",
            text.len()
        );
        // The outcome stands even if the tab was closed.
        let _ = self.browser.write_all(response.as_bytes()).await;
    }
}
