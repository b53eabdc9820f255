//! One run of learning, which can be stopped after any request and resumed.

use super::{
    batches::{self, Batch, ReadCounts},
    proposals::{self, Proposal},
};
use crate::{
    chat::{ChatOptions, ChatSetup},
    context::{Budget, tokens},
    engine::Engine,
    error::{Error, ErrorKind, Result},
    transcripts::Transcripts,
};
use chatbot_env::files;
use chatbot_models::{CancellationToken, Model, ReplyEnding, Request, Sampling};
use session_core::{SessionId, limits::MIB, project::ProjectId, tools::Remember};
use std::{
    collections::{HashSet, VecDeque},
    path::{Path, PathBuf},
    sync::Arc,
};

/// Models overlook more in a longer request.
const MOST_BATCH_TOKENS: usize = 4_000;
const PROGRESS_FILE_BYTES: usize = 64 * MIB;

/// Has a model read the user's own messages, a request at a time, and propose memories.
///
/// Nothing is sent before [`propose`](Self::propose), and nothing is saved without
/// [`accept`](Self::accept).
pub struct Learner {
    transcripts: Transcripts,
    project: ProjectId,
    model: Arc<Model>,
    sampling: Sampling,
    batches: VecDeque<Batch>,
    batch_tokens: usize,
    read: ReadCounts,
    progress_file: PathBuf,
}

/// Where a [`Learner`] begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LearningStart {
    /// After what earlier runs have read.
    WhereItStopped,
    /// With the oldest message.
    Afresh,
}

/// How much a [`Learner`] has yet to send.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Workload {
    /// How many chats the messages are from.
    pub chats: usize,
    /// How many of the user's messages.
    pub messages: usize,
    /// About how many tokens those are.
    pub tokens: usize,
    /// How many requests they take.
    pub requests: usize,
}

impl Learner {
    /// Finds what is still to be read. The project and the model are those that a chat with `options`
    /// would have, and private chats are left out.
    ///
    /// `owner` is any text that tells these transcripts from the others that one home may reach. The
    /// progress is kept under its hash, as ids and counts.
    pub async fn prepare(
        engine: &Engine,
        transcripts: &Transcripts,
        options: ChatOptions,
        owner: &str,
        start: LearningStart,
    ) -> Result<Self> {
        let name = format!("learned-{}.json", SessionId::derived_from(owner).short());
        let progress_file = engine.home().join("state").join(name);
        if start == LearningStart::Afresh {
            files::if_found(std::fs::remove_file(&progress_file))
                .map_err(|cause| file_error(&progress_file, cause))?;
        }

        let sampling = options.sampling.or(&engine.config().defaults.sampling);
        let project = transcripts.project(options.project.as_deref()).await?;
        let model =
            ChatSetup::new(engine, transcripts, options).choose_model(None, &project, None)?;
        model.ask_for_facts(&mut |_| {}).await;
        let budget = Budget::new(model.window().tokens, None, model.token_ratio());
        let batch_tokens = (budget.request / 2).min(MOST_BATCH_TOKENS);

        let read = load(&progress_file)?;
        let batches = batches::unread(transcripts, project.id, &read, batch_tokens).await?.into();
        let transcripts = transcripts.clone();
        Ok(Self {
            transcripts,
            project: project.id,
            model,
            sampling,
            batches,
            batch_tokens,
            read,
            progress_file,
        })
    }

    /// The model that is sent the messages.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// What is left to send.
    pub fn workload(&self) -> Workload {
        let mut workload = Workload { requests: self.batches.len(), ..Workload::default() };
        let mut chats = HashSet::new();
        for said in self.batches.iter().flat_map(|batch| &batch.messages) {
            chats.insert(said.source.session_id);
            workload.messages += 1;
            workload.tokens += tokens::of_text(&said.text);
        }
        Workload { chats: chats.len(), ..workload }
    }

    /// Sends the next request, or returns `None` if there is none. The same messages are sent again
    /// until [`advance`](Self::advance) is called.
    pub async fn propose(&self, cancel: &CancellationToken) -> Result<Option<Vec<Proposal>>> {
        let Some(batch) = self.batches.front() else {
            return Ok(None);
        };
        let mut known = self.transcripts.memories(self.project).await?;
        known.retain(|memory| !memory.private);
        let prompt = proposals::prompt(&batch.messages, &known, self.batch_tokens / 3);
        let mut request = Request::new(&prompt, &self.sampling);
        request.estimated_tokens = tokens::of_texts(&prompt);

        let reply = self.model.complete(&request, &mut |_| {}, cancel).await;
        match reply.ending {
            ReplyEnding::Finished => {
                Ok(Some(proposals::read(&reply.text, &batch.messages, &known)))
            }
            ReplyEnding::Failed(error) => Err(error.into()),
            ReplyEnding::Cancelled => Err(Error::cancelled()),
        }
    }

    /// Saves a proposal as a memory, and returns its id.
    pub async fn accept(&self, proposal: &Proposal) -> Result<String> {
        let mut memory = Remember {
            session_id: Some(proposal.source.session_id),
            index: Some(proposal.source.index),
            ..Remember::new(&proposal.text)
        };
        if let Some(old) = &proposal.replaces {
            // Another proposal of the same request may have superseded it already.
            let in_force = self.transcripts.memories(self.project).await?;
            memory.replaces = in_force.contains(old).then(|| old.id.clone());
        }
        self.transcripts.remember(memory).await
    }

    /// Records that the proposals of the last request have been decided.
    pub fn advance(&mut self) -> Result<()> {
        for said in self.batches.pop_front().unwrap_or_default().messages {
            self.read.insert(said.source.session_id, said.source.index + 1);
        }
        let json = serde_json::json!(self.read).to_string();
        files::replace(&self.progress_file, json.as_bytes())
            .map_err(|cause| file_error(&self.progress_file, cause))
    }
}

fn load(path: &Path) -> Result<ReadCounts> {
    let json =
        files::read_text(path, PROGRESS_FILE_BYTES).map_err(|cause| file_error(path, cause))?;
    let Some(json) = json else {
        return Ok(ReadCounts::new());
    };
    serde_json::from_str(&json).map_err(|cause| file_error(path, cause))
}

fn file_error(path: &Path, cause: impl std::fmt::Display) -> Error {
    let message =
        format!("cannot use {}: {cause}. Delete it to learn from the start", path.display());
    Error::new(ErrorKind::File, message)
}
