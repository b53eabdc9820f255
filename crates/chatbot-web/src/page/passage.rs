//! Some words of a file, or of a very long message, with what stands around them.

use super::{
    frame::{Frame, Page},
    words,
};
use crate::{
    failure::{Failure, Result},
    visitor::Visitor,
};
use askama::Template;
use chatbot_engine::SHOWN_TEXT_BYTES;
use serde::Deserialize;
use session_core::{Message, Source};
use std::ops::Range;

const BYTES_AROUND: usize = 20_000;

/// Bytes of a message's full text.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Marked {
    from: usize,
    to: usize,
}

#[derive(Template)]
#[template(path = "passage.html")]
struct PassagePage<'a> {
    title: String,
    /// The address and the name of what holds it.
    holder: (String, &'static str),
    source: &'a Source,
    before: &'a str,
    marked: &'a str,
    after: &'a str,
    /// Offsets at which to open it for more.
    earlier: Option<usize>,
    later: Option<usize>,
}

impl Marked {
    pub fn span(&self) -> Range<usize> {
        self.from..self.to.max(self.from)
    }
}

/// `None` if the chat's own screen does not show those bytes.
pub(super) async fn words_in_thread(
    visitor: &Visitor,
    source: &Source,
    span: Range<usize>,
) -> Result<Option<String>> {
    if source.session_id.is_file() {
        return Ok(None);
    } else if span.end == 0 {
        return Ok(Some(String::new()));
    }
    let message = visitor.transcripts().source(source).await?.unwrap_or_default();
    if span.end > message.content.len().min(SHOWN_TEXT_BYTES)
        && span.end <= message.full_text().len()
    {
        return Ok(None);
    }
    Ok(Some(message.content.get(span).unwrap_or_default().to_owned()))
}

pub(super) async fn show(visitor: &Visitor, source: &Source, span: Range<usize>) -> Result<Page> {
    let frame = Frame::read(visitor, Some(source.session_id)).await?;
    let message = visitor.transcripts().source(source).await?;
    let message = message.ok_or_else(|| Failure::not_found("that file is no longer here"))?;
    let text = message.full_text();
    let own = part_holding(&message, span.end, source.session_id.is_file());
    let within = |offset: usize| text.floor_char_boundary(offset.clamp(own.start, own.end));

    let marked = within(span.start)..within(span.end.min(span.start.saturating_add(BYTES_AROUND)));
    let start = within(marked.start.saturating_sub(BYTES_AROUND));
    let end = within(marked.end + BYTES_AROUND);
    let holder = if source.session_id.is_file() {
        let project = visitor.transcripts().place_of(source.session_id).await?.project.id;
        (words::address_of_memories(&project), "Open the project")
    } else {
        (words::address_of(source), "Open the chat")
    };
    let page = PassagePage {
        title: message
            .file_at(marked.start..marked.start + 1)
            .unwrap_or("A long message".to_owned()),
        holder,
        source,
        before: &text[start..marked.start],
        marked: &text[marked.clone()],
        after: &text[marked.end..end],
        earlier: (start > own.start).then_some(start),
        later: (end < own.end).then_some(end),
    };
    frame.around(&page.title, &page)
}

/// The bytes of the content, or of the one file, that ends at `offset` or after it.
fn part_holding(message: &Message, offset: usize, is_only_a_file: bool) -> Range<usize> {
    let mut part = 0..message.content.len();
    for (place, file) in message.file_spans().enumerate() {
        if offset > part.end || (is_only_a_file && place == 0) {
            part = file.1;
        }
    }
    part
}
