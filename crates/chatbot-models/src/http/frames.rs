//! Cuts a response body into JSON values, whether it is server-sent events or plain JSON, and
//! however it is split into reads.

use serde_json::{Value, json};
use session_core::{rpc::LINE_BYTES, text};
use std::mem::take;

#[derive(Debug, PartialEq)]
pub(super) enum Frame {
    Json(Value),
    /// `[DONE]`, or the end of a body that is one JSON value.
    End,
    /// What could not be read. Skipping it would lose words in silence.
    Garbled(String),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum BodyKind {
    /// Only white space and a byte order mark have come.
    #[default]
    Unknown,
    Events,
    Plain,
}

#[derive(Default)]
pub(super) struct FrameSplitter {
    kind: BodyKind,
    /// The unfinished line or, for plain JSON, the whole body.
    pending: Vec<u8>,
    /// The last line ended in a carriage return, so a line feed that follows belongs to it.
    is_after_return: bool,
    event_data: Vec<u8>,
    event_is_error: bool,
}

impl FrameSplitter {
    pub fn push(&mut self, mut bytes: &[u8]) -> Vec<Frame> {
        let mut frames = Vec::new();
        if self.kind == BodyKind::Unknown {
            let Some(start) = bytes.iter().position(|&byte| !is_padding(byte)) else {
                return frames;
            };
            bytes = &bytes[start..];
            let is_plain = matches!(bytes[0], b'{' | b'[' | b'<');
            self.kind = if is_plain { BodyKind::Plain } else { BodyKind::Events };
        }

        if self.kind == BodyKind::Events {
            bytes = self.read_whole_lines(bytes, &mut frames);
        }
        self.pending.extend(bytes);

        if self.pending.len() + self.event_data.len() > LINE_BYTES {
            *self = Self::default();
            frames.push(Frame::Garbled("an event of more than 64 MiB".into()));
        }
        frames
    }

    pub fn finish(&mut self) -> Vec<Frame> {
        if self.kind == BodyKind::Plain {
            return plain_frames(take(&mut self.pending));
        }
        Vec::from_iter(self.end_line())
    }

    /// Returns what follows the last line break.
    fn read_whole_lines<'a>(&mut self, mut bytes: &'a [u8], frames: &mut Vec<Frame>) -> &'a [u8] {
        while let Some(end) = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r')) {
            self.pending.extend(&bytes[..end]);
            let completes_break =
                self.is_after_return && self.pending.is_empty() && bytes[end] == b'\n';
            self.is_after_return = bytes[end] == b'\r';
            if !completes_break && let Some(frame) = self.end_line() {
                frames.push(frame);
            }
            bytes = &bytes[end + 1..];
        }
        bytes
    }

    fn end_line(&mut self) -> Option<Frame> {
        let line = take(&mut self.pending);
        if line.is_empty() {
            return self.end_event();
        }
        if let Some(name) = line.strip_prefix(b"event:") {
            self.event_is_error = name.trim_ascii() == b"error";
            return None;
        }
        if let Some(data) = line.strip_prefix(b"error:") {
            self.event_is_error = true;
            return self.add_data(data);
        }
        self.add_data(line.strip_prefix(b"data:")?)
    }

    /// Some servers leave out the blank line, so an event counts as soon as it is whole.
    fn add_data(&mut self, data: &[u8]) -> Option<Frame> {
        self.event_data.extend(data);
        let frame = self.whole_event()?;
        self.event_data.clear();
        Some(frame)
    }

    fn whole_event(&self) -> Option<Frame> {
        let data = self.event_data.trim_ascii();
        if data == b"[DONE]" {
            return Some(Frame::End);
        }
        if !data.ends_with(b"}") && !data.ends_with(b"]") {
            return None;
        }
        let value: Value = text::parse_json(String::from_utf8_lossy(data).as_bytes()).ok()?;
        if self.event_is_error && value.get("error").is_none() {
            return Some(Frame::Json(json!({"error": value})));
        }
        Some(Frame::Json(value))
    }

    /// Accounts for data that never became whole JSON.
    fn end_event(&mut self) -> Option<Frame> {
        let unread = take(&mut self.event_data);
        let is_error = take(&mut self.event_is_error);
        if unread.trim_ascii().is_empty() {
            return None;
        }
        if is_error {
            return Some(Frame::Json(json!({"error": String::from_utf8_lossy(&unread).trim()})));
        }
        // A keep-alive may be any word.
        if !unread.trim_ascii_start().starts_with(b"{") {
            return None;
        }
        Some(garbled(&unread))
    }
}

fn is_padding(byte: u8) -> bool {
    byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(&byte)
}

fn plain_frames(body: Vec<u8>) -> Vec<Frame> {
    let body = text::repair_surrogates(&body).unwrap_or(body);
    let mut values = serde_json::Deserializer::from_slice(&body).into_iter();
    let mut frames = Vec::new();
    while let Some(Ok(value)) = values.next() {
        frames.push(Frame::Json(value));
    }

    let unread = &body[values.byte_offset()..];
    if !unread.trim_ascii().is_empty() {
        frames.push(garbled(unread));
    } else if frames.len() == 1 {
        frames.push(Frame::End);
    }
    frames
}

fn garbled(bytes: &[u8]) -> Frame {
    let start = &bytes[..bytes.len().min(1_000)];
    Frame::Garbled(text::one_line(&String::from_utf8_lossy(start), 120))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frames(body: &str) -> Vec<Frame> {
        let mut splitter = FrameSplitter::default();
        let mut frames = splitter.push(body.as_bytes());
        frames.extend(splitter.finish());
        frames
    }

    #[test]
    fn an_error_event_is_an_error_whatever_its_data() {
        let error = |cause: Value| [Frame::Json(json!({"error": cause}))];
        assert_eq!(frames("event: error\ndata: {\"a\":1}\n\n"), error(json!({"a": 1})));
        assert_eq!(frames("error: out of memory\n\n"), error(json!("out of memory")));
    }

    #[test]
    fn broken_json_is_reported_and_a_keep_alive_is_not() {
        assert_eq!(frames("data: ping\n\ndata: {\"a\":\n\n"), [Frame::Garbled("{\"a\":".into())]);
    }
}
