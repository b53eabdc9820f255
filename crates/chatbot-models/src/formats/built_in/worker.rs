//! The thread that holds the model and its attention caches.

use super::steps::{self, Question, Speaker};
use crate::{
    event::{EventSink, ModelEvent},
    failure::Failure,
};
use local_model::{ChatModel, Choice, Completion, Error, Progress, Prompt, READING, Sampling};
use std::{
    cell::Cell,
    sync::{OnceLock, mpsc},
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

/// Fewer are read before a person would look for progress.
const TOKENS_WORTH_PROGRESS: u64 = 100;

pub(super) struct Worker {
    model: String,
    /// The thread starts at the first use.
    jobs: OnceLock<mpsc::Sender<Job>>,
}

pub(super) enum Task {
    Load,
    Reply(Box<Question>),
}

struct Job {
    task: Task,
    /// Dropping its receiver stops the work.
    outputs: UnboundedSender<Output>,
    last_progress: Cell<Option<ModelEvent>>,
}

enum Output {
    Event(ModelEvent),
    Done(Result<(), Failure>),
}

impl Worker {
    pub fn new(model: &str) -> Self {
        Self { model: model.to_owned(), jobs: OnceLock::new() }
    }

    pub async fn run(&self, task: Task, emit: &mut EventSink<'_>) -> Result<(), Failure> {
        let jobs = self.jobs.get_or_init(|| start(self.model.clone()));
        let (outputs, mut received) = unbounded_channel();
        // If the thread is gone, the job is dropped here and the loop below ends at once.
        let _ = jobs.send(Job { task, outputs, last_progress: Cell::new(None) });

        while let Some(output) = received.recv().await {
            match output {
                Output::Event(event) => emit(event),
                Output::Done(outcome) => return outcome,
            }
        }
        Err(Failure::new("the built-in model crashed; its file may be damaged"))
    }
}

fn start(name: String) -> mpsc::Sender<Job> {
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

fn work(name: &str, loaded: &mut Option<ChatModel>, job: &Job) -> Result<(), Failure> {
    let model = match loaded {
        Some(model) => model,
        None => loaded.insert(ChatModel::load(name, &|step| job.follow(step)).map_err(as_failure)?),
    };
    match &job.task {
        Task::Load => Ok(()),
        Task::Reply(question) => {
            steps::reply(question, &mut AtWork { model, job }, &|event| job.emit(event))
        }
    }
}

struct AtWork<'a> {
    model: &'a mut ChatModel,
    job: &'a Job,
}

impl Speaker for AtWork<'_> {
    fn choose(&mut self, prompt: &Prompt, options: &[&str]) -> Result<Choice, Failure> {
        self.model.choose(prompt, options, &|step| self.job.follow(step)).map_err(as_failure)
    }

    fn write(
        &mut self,
        prompt: &Prompt,
        sampling: &Sampling,
        on_piece: &mut dyn FnMut(&str),
    ) -> Result<Completion, Failure> {
        let mut write = |piece: &str| {
            if !piece.is_empty() {
                on_piece(piece);
            }
            self.job.is_wanted()
        };
        self.model
            .reply(prompt, sampling, &|step| self.job.follow(step), &mut write)
            .map_err(as_failure)
    }
}

impl Job {
    /// Passes on each whole percent, and says whether to go on.
    fn follow(&self, Progress { doing, done, total }: Progress) -> bool {
        let percent = (done * 100).checked_div(total);
        let event = match percent {
            _ if doing == READING && total < TOKENS_WORTH_PROGRESS => return self.is_wanted(),
            // It comes in every turn, so it is a passing status and not a step to announce.
            Some(percent) if doing == READING => {
                ModelEvent::Progress { doing: format!("{READING}: {percent}%"), percent: None }
            }
            _ => ModelEvent::Progress { doing: doing.to_owned(), percent },
        };

        if self.last_progress.replace(Some(event.clone())).as_ref() != Some(&event) {
            self.emit(event);
        }
        self.is_wanted()
    }

    fn emit(&self, event: ModelEvent) {
        let _ = self.outputs.send(Output::Event(event));
    }

    fn is_wanted(&self) -> bool {
        !self.outputs.is_closed()
    }
}

fn as_failure(error: Error) -> Failure {
    match error {
        Error::Overflow { window, .. } => Failure::overflow(error.to_string(), window),
        _ => Failure::new(error.to_string()),
    }
}
