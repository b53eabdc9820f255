//! Feeds a response body to the reader of one wire format.

use super::frames::{Frame, FrameSplitter};
use crate::{event::EventSink, failure::Failure};
use serde_json::Value;

/// How far a reply has come, which decides how long the next piece may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// The model may be loading or thinking.
    BeforeFirstWord,
    Writing,
    /// The model has stopped, and only the usage may still come.
    Stopped,
}

/// What a wire format must do to read a reply, streamed or whole.
pub(crate) trait ChunkReader: Send {
    /// Reads one event of a stream, or a whole reply.
    fn read_chunk(&mut self, chunk: &Value, emit: &mut EventSink<'_>) -> Result<(), Failure>;

    fn phase(&self) -> Phase;

    /// How much of the reply has come. Keep-alives add nothing to it.
    fn reply_bytes(&self) -> usize;

    /// Emits what is whole only at the end: the calls, and the fields that go back with the reply.
    fn end(&mut self, emit: &mut EventSink<'_>);
}

pub(crate) struct BodyReader<'a> {
    splitter: FrameSplitter,
    pub chunks: &'a mut dyn ChunkReader,
    /// The end marker came, so nothing more will.
    pub has_ended: bool,
}

impl<'a> BodyReader<'a> {
    pub fn new(chunks: &'a mut dyn ChunkReader) -> Self {
        Self { splitter: FrameSplitter::default(), chunks, has_ended: false }
    }

    pub fn push(&mut self, bytes: &[u8], emit: &mut EventSink<'_>) -> Result<(), Failure> {
        let frames = self.splitter.push(bytes);
        self.read_frames(frames, emit)
    }

    /// Reads what is left when the body has ended, and fails if the reply has not.
    pub fn finish(mut self, emit: &mut EventSink<'_>) -> Result<(), Failure> {
        let frames = self.splitter.finish();
        self.read_frames(frames, emit)?;
        if !self.has_ended && self.chunks.phase() != Phase::Stopped {
            return Err(Failure::new("the stream broke before the reply was finished"));
        }
        self.chunks.end(emit);
        Ok(())
    }

    fn read_frames(&mut self, frames: Vec<Frame>, emit: &mut EventSink<'_>) -> Result<(), Failure> {
        for frame in frames {
            if self.has_ended {
                break;
            }
            match frame {
                Frame::End => self.has_ended = true,
                Frame::Json(Value::Null) => {}
                Frame::Json(Value::Array(chunks)) => {
                    for chunk in &chunks {
                        self.chunks.read_chunk(chunk, emit)?;
                    }
                }
                Frame::Json(chunk) => self.chunks.read_chunk(&chunk, emit)?,
                Frame::Garbled(text) => {
                    let cause = format!("it sent something that is not a chat reply: {text}");
                    return Err(Failure::new(cause));
                }
            }
        }
        Ok(())
    }
}
