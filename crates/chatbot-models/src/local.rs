//! The built-in model as one more provider: it takes the same request, and feeds the same reader.

use super::{
    failure::Failure,
    reader::{Delta, Reader},
};
use local_model::{ChatModel, Progress, Sampling};
use serde_json::{Value, json};
use std::{
    cell::{Cell, OnceCell},
    sync::mpsc::{Sender, channel},
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

enum Output {
    Step(String, Option<u64>),
    Chunk(Value),
    Done(Result<(), local_model::Error>),
}

/// A request, or `None` only to load the model. Dropping the receiver stops the work.
type Job = (Option<Value>, UnboundedSender<Output>);

pub struct Local {
    name: String,
    /// The thread that holds the model and its attention cache. It starts at the first use.
    worker: OnceCell<Sender<Job>>,
}

impl Local {
    pub fn new(name: &str) -> Self {
        Self {
            name: if name.is_empty() { local_model::DEFAULT_CHAT_MODEL } else { name }.to_owned(),
            worker: OnceCell::new(),
        }
    }

    pub fn is_on_disk(&self) -> bool {
        local_model::on_disk(&self.name).is_some()
    }

    pub async fn run(
        &self,
        body: Option<Value>,
        reader: &mut Reader,
        show: &mut dyn FnMut(Delta),
    ) -> Result<(), Failure> {
        let worker = self.worker.get_or_init(|| {
            let ((worker, jobs), name, mut model) = (channel::<Job>(), self.name.clone(), None);
            std::thread::spawn(move || {
                jobs.iter().for_each(|(body, out)| {
                    drop(out.send(Output::Done(work(&name, &mut model, body, &out))))
                })
            });
            worker
        });
        let (out, mut outputs) = unbounded_channel();
        let _ = worker.send((body, out));
        loop {
            match outputs.recv().await.ok_or_else(|| {
                Failure::plain("the built-in model crashed; its file may be damaged")
            })? {
                Output::Step(doing, percent) => show(Delta::Step(&doing, percent)),
                Output::Chunk(chunk) => reader.chunk(&chunk, show)?,
                Output::Done(Err(error @ local_model::Error::Overflow { .. })) => {
                    return Err(Failure::from_body(None, &error.to_string()));
                }
                Output::Done(outcome) => {
                    return outcome.map_err(|error| Failure::plain(error.to_string()));
                }
            }
        }
    }
}

fn work(
    name: &str,
    slot: &mut Option<ChatModel>,
    body: Option<Value>,
    out: &UnboundedSender<Output>,
) -> Result<(), local_model::Error> {
    let last = Cell::new((0, None));
    let watch = |Progress { doing, done, total, .. }: Progress| {
        let percent = (done * 100).checked_div(total);
        if last.replace((doing.len(), percent)) != (doing.len(), percent) {
            let _ = out.send(Output::Step(doing.to_owned(), percent));
        }
        !out.is_closed()
    };
    let model = match slot {
        Some(model) => model,
        None => slot.insert(ChatModel::load(name, &watch)?),
    };
    let Some(body) = body else { return Ok(()) };
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let messages: Vec<_> = body["messages"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|message| (text(&message["role"]), text(&message["content"])))
        .collect();
    let mut sampling = Sampling::default();
    sampling.temperature =
        body["temperature"].as_f64().map_or(sampling.temperature, |temperature| temperature as f32);
    sampling.max_tokens =
        body["max_tokens"].as_u64().map_or(sampling.max_tokens, |limit| limit as usize);
    let done = model.reply(&messages, &sampling, &mut |piece| {
        out.send(Output::Chunk(json!({"choices": [{"delta": {"content": piece}}]}))).is_ok()
    })?;
    tracing::debug!(
        "the built-in model reused {} of {} prompt tokens",
        done.reused,
        done.prompt.len()
    );
    let usage = json!({"prompt_tokens": done.prompt.len(), "completion_tokens": done.reply.len()});
    let _ = out.send(Output::Chunk(json!({"choices": [{"finish_reason": if done.is_cut { "length" } else { "stop" }}], "usage": usage})));
    Ok(())
}
