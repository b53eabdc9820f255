//! Cuts a response body into JSON values, whether it is server-sent events or plain JSON, and
//! however it is split into reads.

use serde_json::{Value, json};
use session_core::{rpc::LINE_BYTES, text};

#[derive(Debug, PartialEq)]
pub enum Frame {
    Json(Value),
    /// `[DONE]`, or the end of a body that is plain JSON.
    Done,
    /// What could not be read. Skipping it would lose words in silence.
    Garbled(String),
}

#[derive(Default)]
pub struct Frames {
    /// The unfinished line or, for plain JSON, the whole body.
    pending: Vec<u8>,
    is_plain: Option<bool>,
    data: Vec<u8>,
    is_error: bool,
    after_return: bool,
}

impl Frames {
    pub fn push(&mut self, mut bytes: &[u8], frames: &mut Vec<Frame>) {
        if self.is_plain.is_none() {
            self.pending.extend(bytes);
            let start = self
                .pending
                .iter()
                .position(|byte| !byte.is_ascii_whitespace() && !text::BOM.contains(byte));
            let Some(start) = start else { return self.pending.clear() };
            self.is_plain = Some(matches!(self.pending[start], b'{' | b'[' | b'<'));
            let body = std::mem::take(&mut self.pending);
            return self.push(&body[start..], frames);
        }
        while self.is_plain == Some(false)
            && let Some(end) = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'))
        {
            let is_second_half = std::mem::replace(&mut self.after_return, bytes[end] == b'\r')
                && bytes[0] == b'\n'
                && self.pending.is_empty();
            self.pending.extend(&bytes[..end]);
            if !is_second_half {
                self.line(frames);
            }
            bytes = &bytes[end + 1..];
        }
        self.pending.extend(bytes);
        if self.pending.len() + self.data.len() > LINE_BYTES {
            *self = Self::default();
            frames.push(Frame::Garbled("an event of more than 64 MiB".into()));
        }
    }

    pub fn finish(&mut self, frames: &mut Vec<Frame>) {
        if self.is_plain != Some(true) {
            return self.line(frames);
        }
        let body = std::mem::take(&mut self.pending);
        let body = text::mend_surrogates(&body).unwrap_or(body);
        let (mut values, before) =
            (serde_json::Deserializer::from_slice(&body).into_iter(), frames.len());
        frames.extend(values.by_ref().map_while(Result::ok).map(Frame::Json));
        if !body[values.byte_offset()..].trim_ascii().is_empty() {
            frames.push(garbled(&body[values.byte_offset()..]));
        } else if frames.len() == before + 1 {
            frames.push(Frame::Done);
        }
    }

    fn line(&mut self, frames: &mut Vec<Frame>) {
        let line = std::mem::take(&mut self.pending);
        if line.is_empty() {
            let unread = std::mem::take(&mut self.data);
            match std::mem::take(&mut self.is_error) {
                _ if unread.trim_ascii().is_empty() => {}
                true => frames
                    .push(Frame::Json(json!({"error": String::from_utf8_lossy(&unread).trim()}))),
                // A keep-alive may be any word.
                false if !unread.trim_ascii_start().starts_with(b"{") => {}
                false => frames.push(garbled(&unread)),
            }
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.is_error = name.trim_ascii() == b"error";
        } else if let Some(data) =
            line.strip_prefix(b"data:").or_else(|| line.strip_prefix(b"error:"))
        {
            self.is_error |= line.starts_with(b"error:");
            self.data.extend(data);
            // Some servers leave out the blank line, so an event counts as soon as it is whole.
            let frame = match self.data.trim_ascii() {
                b"[DONE]" => Some(Frame::Done),
                data if data.ends_with(b"}") || data.ends_with(b"]") => {
                    text::parse_json(String::from_utf8_lossy(data).as_bytes()).ok().map(
                        |value: Value| {
                            Frame::Json(if self.is_error && value.get("error").is_none() {
                                json!({"error": value})
                            } else {
                                value
                            })
                        },
                    )
                }
                _ => None,
            };
            if let Some(frame) = frame {
                frames.push(frame);
                self.data.clear();
            }
        }
    }
}

fn garbled(bytes: &[u8]) -> Frame {
    Frame::Garbled(text::one_line(&String::from_utf8_lossy(&bytes[..bytes.len().min(1_000)]), 120))
}
