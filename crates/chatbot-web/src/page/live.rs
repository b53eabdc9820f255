//! A running turn, as a stream of HTML. Any number of tabs may follow it, each from its start.

use super::{calls, frame::render, markdown, words};
use crate::{
    failure::Result,
    turn::{Block, Cursor, Progress},
    visitor::Visitor,
};
use askama::Template;
use axum::{
    extract::Path,
    response::{IntoResponse, Sse, sse::Event, sse::KeepAlive},
};
use chatbot_engine::{ApprovalReason, ApprovalRequest};
use chatbot_markup::settled_length;
use serde::Serialize;
use session_core::SessionId;
use std::time::{Duration, Instant};
use tokio::sync::watch;

const LEAST_PAUSE: Duration = Duration::from_millis(50);
/// A long block is rendered again at each update, so the pause grows with the time that takes.
const PAUSE_PER_RENDERING: u32 = 4;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Update {
    /// To be added to what came before.
    settled: String,
    /// Each of the others takes the place of the last one.
    tail: String,
    status: String,
    question: String,
    is_over: bool,
}

#[derive(Template)]
#[template(path = "block.html")]
struct BlockView<'a> {
    block: &'a Block,
}

#[derive(Template)]
#[template(path = "question.html")]
struct QuestionView<'a> {
    session: SessionId,
    request: &'a ApprovalRequest,
    number: u64,
    is_operator: bool,
}

struct Follower {
    session: SessionId,
    is_operator: bool,
    progress: watch::Receiver<Progress>,
    cursor: Cursor,
    pause: Duration,
}

pub(super) async fn follow(visitor: Visitor, Path(session): Path<SessionId>) -> impl IntoResponse {
    let mut progress = match visitor.account.turns.running(session) {
        Some(turn) => turn.progress.subscribe(),
        None => watch::channel(Progress::over()).1,
    };
    progress.mark_changed();
    let follower = Follower {
        session,
        is_operator: visitor.is_operator(),
        progress,
        cursor: Cursor::default(),
        pause: Duration::ZERO,
    };
    let events = futures::stream::unfold(Some(follower), async |follower| {
        let mut follower = follower?;
        let update = follower.next_update().await.ok()?;
        Some((Event::default().json_data(&update), (!update.is_over).then_some(follower)))
    });
    // The header keeps nginx from holding the events back.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default()))
}

impl Follower {
    async fn next_update(&mut self) -> Result<Update> {
        tokio::time::sleep(self.pause).await;
        let is_gone = self.progress.changed().await.is_err();
        let mut update = Update::default();
        let blocks = {
            let progress = self.progress.borrow_and_update();
            update.is_over = is_gone || progress.is_over;
            update.status.clone_from(&progress.status);
            if let Some(request) = &progress.question {
                let Self { session, is_operator, .. } = *self;
                update.question = render(&QuestionView {
                    session,
                    request,
                    number: progress.questions_asked,
                    is_operator,
                })?
                .0;
            }
            self.cursor.rest(&progress)
        };

        let started = Instant::now();
        let cursor = self.cursor;
        let rendering = tokio::task::spawn_blocking(move || with_blocks(update, &blocks, cursor));
        let (update, cursor) = rendering.await??;
        self.cursor = cursor;
        self.pause = LEAST_PAUSE.max(started.elapsed() * PAUSE_PER_RENDERING);
        Ok(update)
    }
}

/// Also returns the place after what is settled.
fn with_blocks(
    mut update: Update,
    blocks: &[Block],
    mut cursor: Cursor,
) -> Result<(Update, Cursor)> {
    let mut is_settled = true;
    for (place, block) in blocks.iter().enumerate() {
        let is_last = place + 1 == blocks.len();
        if is_settled
            && is_last
            && let Block::Text(text) = block
        {
            let (whole, rest) = text.split_at(settled_length(text));
            cursor.offset += whole.len();
            update.settled += &markdown::to_html(whole);
            update.tail = markdown::to_html(rest);
            break;
        }

        is_settled &= !is_last && !matches!(block, Block::Call { result: None, .. });
        let html = render(&BlockView { block })?.0;
        if is_settled {
            update.settled += &html;
            cursor.pass_block();
        } else {
            update.tail += &html;
        }
    }
    Ok((update, cursor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_paragraphs_are_sent_once_and_a_running_call_holds_back_what_follows() {
        let text = Block::Text("One.\n\nTwo".to_owned());
        let (update, cursor) =
            with_blocks(Update::default(), std::slice::from_ref(&text), Cursor::default()).unwrap();
        assert_eq!(update.settled.trim(), "<p>One.</p>");
        assert_eq!(update.tail.trim(), "<p>Two</p>");
        assert_eq!(cursor.offset, 6);

        let call = Block::Call { id: "1".into(), tool: "look".into(), result: None };
        let (update, cursor) =
            with_blocks(Update::default(), &[call, text], Cursor::default()).unwrap();
        assert_eq!(update.settled, "");
        assert_eq!(cursor.block, 0);
    }
}
