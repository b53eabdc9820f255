//! One turn as it runs: the front end that the engine talks to, and that any number of readers follow.

use crate::{advice, failure::Failure};
use chatbot_engine::{
    Advice, ApprovalRequest, BoxFuture, CallOutcome, CancellationToken, Decision, Ending, Event,
    Frontend, Outcome,
};
use parking_lot::Mutex;
use session_core::{WebSearch, text};
use std::{collections::BTreeSet, time::Duration};
use tokio::sync::{oneshot, watch};

/// After this, a call that nobody has approved is refused, so that its turn can end.
const APPROVAL_TIME: Duration = Duration::from_secs(3_600);
pub(crate) const SHOWN_RESULT_BYTES: usize = 4_000;

/// Whom a turn is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    Operator,
    /// Warnings may show the operator's settings, and go to the log instead.
    Member,
    /// It cannot be asked for approvals either.
    Program,
}

#[derive(Clone, Debug)]
pub(crate) enum Block {
    Text(String),
    Reasoning(String),
    /// It has its result once it has ended.
    Call {
        id: String,
        tool: String,
        result: Option<(CallOutcome, String)>,
    },
    Searched(WebSearch),
    Notice(String),
    Remembered(String),
}

/// All that has happened so far. Only the last block grows, and a call gets its result.
#[derive(Default)]
pub(crate) struct Progress {
    /// The session's length once the input was stored.
    pub start: Option<u64>,
    pub model: String,
    pub searches_web: bool,
    /// The user's [count](chatbot_engine::Transcripts::erasure_count) when it began.
    pub erasure_count: Option<u64>,
    pub blocks: Vec<Block>,
    /// What is waited for.
    pub status: String,
    pub question: Option<ApprovalRequest>,
    /// Providers repeat their calls' ids, so this tells one question from the next.
    pub questions_asked: u64,
    /// The fields of a program's request that the model was asked without.
    pub left_out: BTreeSet<String>,
    pub outcome: Outcome,
    pub failure: Option<Failure>,
    pub is_over: bool,
    /// Its first block begins with the stored reply that it continues.
    pub is_continuation: bool,
    /// Where the continuation begins in that block, until its first line is whole.
    seam: Option<usize>,
    /// The next text begins another block.
    has_reply_ended: bool,
    /// The next text begins another paragraph, so that all texts together are the outcome's reply.
    owes_break: bool,
}

pub(crate) struct Turn {
    pub audience: Audience,
    pub cancel: CancellationToken,
    pub progress: watch::Sender<Progress>,
    answer: Mutex<Option<oneshot::Sender<Decision>>>,
    /// Delegates may ask side by side, and the user sees one question at a time.
    asking: tokio::sync::Mutex<()>,
}

impl Turn {
    pub fn new(audience: Audience, cancel: CancellationToken) -> Self {
        let progress = watch::Sender::new(Progress::default());
        Self {
            audience,
            cancel,
            progress,
            answer: Mutex::default(),
            asking: tokio::sync::Mutex::default(),
        }
    }

    pub async fn wait_until(&self, holds: impl FnMut(&Progress) -> bool) {
        // It fails only without a sender, and we are that.
        let _ = self.progress.subscribe().wait_for(holds).await;
    }

    /// Does nothing if that call is no longer asked about, as when another tab has answered.
    pub fn decide(&self, call_id: &str, number: Option<u64>, decision: Decision) {
        self.progress.send_if_modified(|progress| {
            let is_latest = number.is_none_or(|number| number == progress.questions_asked);
            let is_asked =
                progress.question.take_if(|asked| is_latest && asked.call_id == call_id).is_some();
            if is_asked && let Some(answer) = self.answer.lock().take() {
                let _ = answer.send(decision);
            }
            is_asked
        });
    }

    pub fn fail(&self, failure: Failure) {
        self.progress.send_modify(|progress| progress.failure = Some(failure));
    }

    async fn ask(&self, request: ApprovalRequest) -> Decision {
        if self.audience == Audience::Program {
            return Decision::NobodyToAsk;
        }
        let _one_at_a_time = self.asking.lock().await;
        let (sender, answer) = oneshot::channel();
        *self.answer.lock() = Some(sender);
        self.progress.send_modify(|progress| {
            progress.status = "Waiting for your answer".to_owned();
            progress.question = Some(request);
            progress.questions_asked += 1;
        });

        let decision = tokio::time::timeout(APPROVAL_TIME, answer).await;
        self.progress.send_modify(|progress| {
            progress.status.clear();
            progress.question = None;
        });
        decision.ok().and_then(Result::ok).unwrap_or(Decision::Refuse)
    }
}

impl Frontend for Turn {
    fn show(&self, event: Event) {
        match event {
            Event::Warning(notice)
                if self.audience != Audience::Operator
                    && notice.advice != Some(Advice::AddSearchServer) =>
            {
                tracing::warn!("{}", advice::word(notice))
            }
            event => self.progress.send_modify(|progress| progress.apply(event)),
        }
    }

    fn approve(&self, request: ApprovalRequest) -> BoxFuture<'_, Decision> {
        Box::pin(self.ask(request))
    }
}

impl Progress {
    pub fn over() -> Self {
        Self { is_over: true, ..Self::default() }
    }

    pub fn continue_from(&mut self, cut: String) {
        (self.is_continuation, self.seam) = (true, Some(cut.len()));
        self.blocks.push(Block::Text(cut));
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Began { count, .. } => self.start = Some(count),
            Event::Waiting { reason, .. } => self.status = format!("Waiting: {reason}"),
            Event::Progress { doing, percent: Some(percent), .. } => {
                self.status = format!("{doing}: {percent}%")
            }
            Event::Progress { doing, .. } => self.status = doing,
            Event::CallProgress { message: Some(message), .. } => self.status = message,
            Event::Text { text, .. } if std::mem::take(&mut self.owes_break) => {
                self.add(Block::Text(format!("\n\n{text}")))
            }
            Event::Text { text, .. } => self.add(Block::Text(text)),
            Event::Searched { search } => self.add(Block::Searched(search)),
            Event::LeftOut { field } => {
                self.left_out.insert(field);
            }
            // It would part the reply in two.
            Event::Reasoning { .. } if self.is_continuation => self.status = "Thinking".to_owned(),
            Event::Reasoning { text, .. } => self.add(Block::Reasoning(text)),
            Event::ReplyEnded { .. } => {
                self.has_reply_ended = true;
                self.owes_break = self.blocks.iter().any(|block| matches!(block, Block::Text(_)));
            }
            // It is over by the time that the reply comes.
            Event::Notice(notice) | Event::Warning(notice)
                if notice.advice == Some(Advice::StopWaiting) =>
            {
                self.status = "Still waiting for your chats".to_owned();
            }
            Event::Notice(notice) | Event::Warning(notice) => {
                self.blocks.push(Block::Notice(advice::word(notice)))
            }
            Event::Remembered { text, .. } => self.blocks.push(Block::Remembered(text)),
            Event::CallStarted { call_id, tool, .. } => {
                self.add(Block::Call { id: call_id, tool, result: None });
            }
            Event::CallEnded { call_id, tool, outcome, result, .. } => {
                let is_this =
                    |block: &&mut Block| matches!(block, Block::Call { id, .. } if *id == call_id);
                if let Some(block) = self.blocks.iter_mut().rfind(is_this) {
                    let result =
                        Some((outcome, text::head(&result, SHOWN_RESULT_BYTES).to_owned()));
                    *block = Block::Call { id: call_id, tool, result };
                }
            }
            Event::Finished { outcome, .. } => {
                if let Ending::Failed(error) = &outcome.ending {
                    self.failure = Some(error.clone().into());
                }
                self.outcome = outcome;
            }
            Event::Cited { .. }
            | Event::CallProgress { message: None, .. }
            | Event::Added { .. } => {}
        }
    }

    fn add(&mut self, block: Block) {
        self.status.clear();
        let continues = !std::mem::take(&mut self.has_reply_ended);
        match (self.blocks.last_mut().filter(|_| continues), block) {
            (Some(Block::Text(text)), Block::Text(more))
            | (Some(Block::Reasoning(text)), Block::Reasoning(more)) => *text += &more,
            (_, block) => self.blocks.push(block),
        }

        if let (Some(seam), [Block::Text(text)]) = (self.seam, self.blocks.as_mut_slice())
            && text[seam..].trim_start().contains('\n')
        {
            *text = chatbot_markup::join_continued(&text[..seam], &text[seam..]);
            self.seam = None;
        }
    }
}

/// How far a reader has come.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    pub block: usize,
    /// Within that block's text.
    pub offset: usize,
}

impl Cursor {
    /// The blocks from here on, the first without what was read of it.
    pub fn rest(self, progress: &Progress) -> Vec<Block> {
        let mut blocks = progress.blocks.iter().skip(self.block);
        let first = blocks.next().map(|first| match first {
            Block::Text(text) => Block::Text(text[self.offset..].to_owned()),
            Block::Reasoning(text) => Block::Reasoning(text[self.offset..].to_owned()),
            other => other.clone(),
        });
        first.into_iter().chain(blocks.cloned()).collect()
    }

    pub fn pass_block(&mut self) {
        *self = Self { block: self.block + 1, offset: 0 };
    }
}
