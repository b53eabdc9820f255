//! Follows a turn, and answers with it: whole, or as a stream of events.

use super::{error::error_response, request::ApiRequest};
use crate::{
    failure::Failure,
    site::Site,
    turn::{Block, Cursor, Progress, Turn},
};
use axum::{
    Json,
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use chatbot_engine::Outcome;
use serde_json::Value;
use session_core::Citation;
use std::{collections::BTreeSet, convert::Infallible, sync::Arc, time::Duration};
use tokio::{sync::watch, time::timeout};
use tokio_util::sync::DropGuard;

/// A stream is never silent for longer. The engine's own retries for a program take less.
const KEEP_ALIVE_TIME: Duration = Duration::from_secs(5);
const KEEP_ALIVE: &str = ": keep-alive\n\n";
const LEFT_OUT_HEADER: &str = "x-chatbot-left-out";
const MOST_NAMED: usize = 32;
const NAME_CHARS: usize = 64;

/// One format's way to write a reply. Each function but the last returns events.
pub(super) trait Writer: Send + Sync {
    /// `start` is the session's length once the input was stored.
    fn begin(&mut self, start: u64) -> String;
    /// The text in `block` is only what is new of it.
    fn add(&mut self, block: &Block) -> String;
    fn end(&mut self, outcome: &Outcome) -> String;
    fn fail(&mut self, failure: &Failure) -> String;
    fn whole(&mut self, progress: &Progress) -> Value;
}

pub(super) struct Reply {
    site: Arc<Site>,
    turn: Arc<Turn>,
    progress: watch::Receiver<Progress>,
    writer: Box<dyn Writer>,
    is_streamed: bool,
    left_out: Vec<String>,
    cursor: Cursor,
    has_begun: bool,
    /// A program stops a reply by hanging up.
    _stop: DropGuard,
}

impl Reply {
    pub fn new(
        site: Arc<Site>,
        turn: Arc<Turn>,
        writer: Box<dyn Writer>,
        request: ApiRequest,
    ) -> Self {
        Self {
            site,
            progress: turn.progress.subscribe(),
            _stop: turn.cancel.clone().drop_guard(),
            turn,
            writer,
            is_streamed: request.is_streamed,
            left_out: request.left_out,
            cursor: Cursor::default(),
            has_begun: false,
        }
    }

    /// A stream begins with its first word, so that an earlier failure still gets its own status. It does not
    /// wait long for that, since proxies hang up on silence.
    pub async fn respond(mut self) -> Response {
        let has_words = |progress: &Progress| {
            progress
                .blocks
                .iter()
                .any(|block| matches!(block, Block::Text(_) | Block::Reasoning(_)))
        };
        if self.is_streamed {
            let speaking = self.turn.wait_until(|progress| progress.is_over || has_words(progress));
            let _ = timeout(KEEP_ALIVE_TIME, speaking).await;
        }
        self.turn
            .wait_until(|progress| {
                progress.is_over || (self.is_streamed && progress.start.is_some())
            })
            .await;

        let is_streaming = self.is_streamed && has_words(&self.progress.borrow());
        let left_out = self.left_out_header();
        if !is_streaming && let Some(failure) = self.failure() {
            return error_response(&failure);
        }
        if !self.is_streamed {
            return (left_out, Json(self.writer.whole(&self.progress.borrow()))).into_response();
        }

        let events = futures::stream::unfold(Some(self), async |reply| {
            let mut reply = reply?;
            let (events, is_over) = reply.next_events().await;
            Some((Ok::<_, Infallible>(events), (!is_over).then_some(reply)))
        });
        let headers =
            [(header::CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")];
        (headers, left_out, Body::from_stream(events)).into_response()
    }

    fn left_out_header(&self) -> Option<[(&'static str, String); 1]> {
        let plain = |name: &String| {
            let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_.-".contains(letter);
            String::from_iter(
                name.chars()
                    .take(NAME_CHARS)
                    .map(|letter| if is_plain(letter) { letter } else { '_' }),
            )
        };
        let progress = self.progress.borrow();
        let names = BTreeSet::from_iter(
            progress.left_out.iter().chain(&self.left_out).take(MOST_NAMED).map(plain),
        );
        (!names.is_empty()).then(|| [(LEFT_OUT_HEADER, Vec::from_iter(names).join(", "))])
    }

    fn failure(&self) -> Option<Failure> {
        self.progress.borrow().failure.clone().map(|failure| self.site.shown(failure))
    }

    /// Also says whether they are the last.
    async fn next_events(&mut self) -> (String, bool) {
        let mut events = String::new();
        if !std::mem::replace(&mut self.has_begun, true) {
            events += &self.writer.begin(self.progress.borrow().start.unwrap_or_default());
        }
        let silent_until = tokio::time::Instant::now() + KEEP_ALIVE_TIME;
        loop {
            let (blocks, is_over) = {
                let progress = self.progress.borrow_and_update();
                (self.cursor.rest(&progress), progress.is_over)
            };
            for (place, block) in blocks.iter().enumerate() {
                if place > 0 {
                    self.cursor.pass_block();
                }
                events += &self.events_of(block);
            }
            if is_over {
                events += &match self.failure() {
                    Some(failure) => self.writer.fail(&failure),
                    None => self.writer.end(&self.progress.borrow().outcome),
                };
                return (events, true);
            }
            if !events.is_empty() {
                return (events, false);
            }
            if tokio::time::timeout_at(silent_until, self.progress.changed()).await.is_err() {
                return (KEEP_ALIVE.to_owned(), false);
            }
        }
    }

    fn events_of(&mut self, block: &Block) -> String {
        let new_bytes = match block {
            Block::Text(text) | Block::Reasoning(text) => text.len(),
            // It does not grow, and is seen again until another block follows it.
            _ => usize::from(self.cursor.offset == 0),
        };
        self.cursor.offset += new_bytes;
        if new_bytes == 0 { String::new() } else { self.writer.add(block) }
    }
}

/// Why a reply was cut short, in the two words that both formats know.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cut {
    Length,
    Filter,
}

pub(super) fn cut_of(outcome: &Outcome) -> Option<Cut> {
    let reason = outcome.cut_reason.as_deref().filter(|_| outcome.calls.is_empty())?;
    Some(if reason == "content_filter" || reason.starts_with("refusal") {
        Cut::Filter
    } else {
        Cut::Length
    })
}

/// The fields of a `url_citation`. We do not keep which words it bears on, so it spans them all.
pub(super) fn url_citation(page: &Citation, reply: &str) -> Value {
    let title = page.title.as_ref().unwrap_or(&page.url);
    serde_json::json!({"url": page.url, "title": title, "start_index": 0, "end_index": reply.chars().count()})
}
