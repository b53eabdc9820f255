//! Reading a request or a response.

use serde_json::Value;
use std::{
    collections::HashMap,
    io::{BufRead, Read},
};

/// The header line of a JSON body.
pub const JSON: &str = "Content-Type: application/json\r\n";
/// The header line of a stream of events.
pub const EVENTS: &str = "Content-Type: text/event-stream\r\n";

/// A request or a response.
#[derive(Clone, Debug)]
pub struct Message {
    /// The first line, split at its spaces.
    pub line: Vec<String>,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    /// The body, with its chunks joined.
    pub body: Vec<u8>,
}

impl Message {
    /// The next message, or `None` if the connection ends or breaks first.
    pub fn read(input: &mut impl BufRead) -> Option<Self> {
        let mut message = Self::read_head(input)?;

        let length = message.header("content-length").parse().unwrap_or(0);
        input.take(length).read_to_end(&mut message.body).ok()?;
        if message.header("transfer-encoding") == "chunked" {
            read_chunks(input, &mut message.body)?;
        }
        Some(message)
    }

    fn read_head(input: &mut impl BufRead) -> Option<Self> {
        let mut lines = input.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let line = lines.next()?.split(' ').map(str::to_owned).collect();

        let mut headers = HashMap::new();
        for header in lines {
            if let Some((name, value)) = header.split_once(':') {
                headers.insert(name.to_lowercase(), value.trim().to_owned());
            }
        }
        Some(Self { line, headers, body: Vec::new() })
    }

    /// The value of a header that is named in lower case. It is empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn method(&self) -> &str {
        &self.line[0]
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

    /// The body, or its last event. It is null if that is not JSON.
    pub fn json(&self) -> Value {
        let text = self.text();
        let last_event = text.lines().rev().find_map(|line| line.strip_prefix("data:"));
        serde_json::from_str(last_event.unwrap_or(&text)).unwrap_or_default()
    }
}

fn read_chunks(input: &mut impl BufRead, body: &mut Vec<u8>) -> Option<()> {
    loop {
        let size_line = input.lines().next()?.ok()?;
        let size = u64::from_str_radix(&size_line, 16).ok()?;
        input.take(size).read_to_end(body).ok()?;
        let _end_of_chunk = input.lines().next();
        if size == 0 {
            return Some(());
        }
    }
}
