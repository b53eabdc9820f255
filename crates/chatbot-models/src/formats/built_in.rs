//! The built-in model, which runs on a thread of this process and answers one request at a time.

use crate::{
    backend::{Backend, BoxFuture, ListedModel},
    dialogue::{self, Abilities},
    event::{EventSink, ModelEvent, StopReason},
    failure::Failure,
    request::Request,
};
use local_model::{ChatModel, Progress};
use session_core::Usage;
use std::{
    cell::Cell,
    sync::{OnceLock, mpsc},
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

/// It gets no tools, because a small model that guessed `end_session` would end the chat.
const ABILITIES: Abilities =
    Abilities { system_role: true, tools: false, images_in_results: false };

pub(super) struct BuiltIn {
    /// Empty for the default model.
    given_name: String,
    /// The thread that holds the model and its attention cache. It starts at the first use.
    worker: OnceLock<mpsc::Sender<Job>>,
}

struct Job {
    task: Task,
    /// Dropping its receiver stops the work.
    outputs: UnboundedSender<Output>,
}

enum Task {
    Load,
    Reply { roles_and_texts: Vec<(String, String)>, sampling: local_model::Sampling },
}

enum Output {
    Event(ModelEvent),
    Done(Result<(), local_model::Error>),
}

impl BuiltIn {
    pub fn new(name: &str) -> Self {
        Self { given_name: name.to_owned(), worker: OnceLock::new() }
    }

    fn name(&self) -> &str {
        if self.given_name.is_empty() { local_model::DEFAULT_CHAT_MODEL } else { &self.given_name }
    }

    async fn run(&self, task: Task, emit: &mut EventSink<'_>) -> Result<(), Failure> {
        let worker = self.worker.get_or_init(|| start_worker(self.name().to_owned()));
        let (outputs, mut received) = unbounded_channel();
        // If the worker is gone, the job is dropped here and the loop below ends at once.
        let _ = worker.send(Job { task, outputs });

        while let Some(output) = received.recv().await {
            match output {
                Output::Event(event) => emit(event),
                Output::Done(outcome) => return outcome.map_err(as_failure),
            }
        }
        Err(Failure::new("the built-in model crashed; its file may be damaged"))
    }
}

impl Backend for BuiltIn {
    fn complete<'a>(
        &'a self,
        request: &'a Request<'a>,
        emit: &'a mut EventSink<'_>,
    ) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(self.run(reply_task(request), emit))
    }

    fn takes_tools(&self) -> bool {
        ABILITIES.tools
    }

    fn needs_download(&self) -> bool {
        local_model::on_disk(self.name()).is_none()
    }

    fn load<'a>(&'a self, emit: &'a mut EventSink<'_>) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(self.run(Task::Load, emit))
    }

    fn list_models(&self) -> BoxFuture<'_, Result<Vec<ListedModel>, Failure>> {
        let own = ListedModel { name: self.given_name.clone(), ..ListedModel::default() };
        Box::pin(async { Ok(vec![own]) })
    }
}

fn reply_task(request: &Request<'_>) -> Task {
    let mut roles_and_texts = Vec::new();
    for utterance in dialogue::arrange(request.prompt, ABILITIES) {
        roles_and_texts.push((utterance.role.as_str().to_owned(), utterance.into_text()));
    }

    let mut sampling = local_model::Sampling::default();
    if let Some(temperature) = request.sampling.temperature {
        sampling.temperature = temperature as f32;
    }
    if let Some(max_tokens) = request.sampling.max_tokens {
        sampling.max_tokens = max_tokens.get() as usize;
    }
    Task::Reply { roles_and_texts, sampling }
}

fn as_failure(error: local_model::Error) -> Failure {
    match error {
        local_model::Error::Overflow { window, .. } => Failure::overflow(error.to_string(), window),
        _ => Failure::new(error.to_string()),
    }
}

fn start_worker(name: String) -> mpsc::Sender<Job> {
    let (sender, jobs) = mpsc::channel::<Job>();
    std::thread::spawn(move || {
        let mut loaded = None;
        for job in jobs {
            let outcome = work(&name, &mut loaded, &job);
            let _ = job.outputs.send(Output::Done(outcome));
        }
    });
    sender
}

fn work(name: &str, loaded: &mut Option<ChatModel>, job: &Job) -> Result<(), local_model::Error> {
    let model = match loaded {
        Some(model) => model,
        None => loaded.insert(load(name, job)?),
    };
    let Task::Reply { roles_and_texts, sampling } = &job.task else {
        return Ok(());
    };

    let mut on_piece = |piece: &str| {
        if !piece.is_empty() {
            job.emit(ModelEvent::Text(piece.to_owned()));
        }
        job.is_wanted()
    };
    let completion = model.reply(roles_and_texts, sampling, &mut on_piece)?;

    let prompt_tokens = completion.prompt.len() as u64;
    let completion_tokens = completion.reply.len() as u64;
    let reused = completion.reused;
    tracing::debug!("the built-in model reused {reused} of {prompt_tokens} prompt tokens");
    job.emit(ModelEvent::Usage(Usage { prompt_tokens, completion_tokens }));

    let reason =
        if completion.is_cut { StopReason::Cut("length".into()) } else { StopReason::Complete };
    job.emit(ModelEvent::Stopped(reason));
    Ok(())
}

fn load(name: &str, job: &Job) -> Result<ChatModel, local_model::Error> {
    // A download reports each block, and the user needs only each percent.
    let last_emitted = Cell::new(None);
    let on_progress = |progress: Progress| {
        let percent = (progress.done * 100).checked_div(progress.total);
        let event = ModelEvent::Progress { doing: progress.doing.to_owned(), percent };
        if last_emitted.replace(Some(event.clone())).as_ref() != Some(&event) {
            job.emit(event);
        }
        job.is_wanted()
    };
    ChatModel::load(name, &on_progress)
}

impl Job {
    fn emit(&self, event: ModelEvent) {
        let _ = self.outputs.send(Output::Event(event));
    }

    fn is_wanted(&self) -> bool {
        !self.outputs.is_closed()
    }
}
