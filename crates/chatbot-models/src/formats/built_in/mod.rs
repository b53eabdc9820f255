//! The built-in model, which runs on a thread of this process and answers one request at a time.
//!
//! A small model that is shown tools calls one for everything, or never. So a reply is made in steps, each
//! with a prompt of its own: it chooses a tool or none (`tool_choice`), and then writes either that tool's
//! arguments or its answer (`chat_prompt`).

mod chat_prompt;
mod invention;
mod steps;
mod tool_choice;
mod worker;

use crate::{
    backend::{Backend, BoxFuture, ListedModel},
    demands::{Demands, Feature},
    event::{EventSink, ModelEvent},
    failure::Failure,
    request::Request,
};
use serde_json::Value;
use steps::Question;
use worker::{Task, Worker};

/// It never makes two calls at once.
const WISHES_KEPT: [&str; 3] = ["temperature", "parallel_tool_calls", Demands::STOP];

pub(super) struct BuiltIn {
    /// Empty for the default model.
    given_name: String,
    name: String,
    worker: Worker,
}

impl BuiltIn {
    pub fn new(given_name: &str) -> Self {
        let name =
            if given_name.is_empty() { local_model::default_chat_model() } else { given_name };
        Self { given_name: given_name.to_owned(), name: name.to_owned(), worker: Worker::new(name) }
    }
}

impl Backend for BuiltIn {
    fn complete<'a>(
        &'a self,
        request: &'a Request<'a>,
        emit: &'a mut EventSink<'_>,
    ) -> BoxFuture<'a, Result<(), Failure>> {
        let wishes = request.demands.iter().flat_map(|demands| demands.wishes.keys());
        for name in wishes.filter(|name| !WISHES_KEPT.contains(&name.as_str())) {
            emit(ModelEvent::LeftOut(name.clone()));
        }
        Box::pin(self.worker.run(Task::Reply(Box::new(Question::of(request))), emit))
    }

    fn takes_tools(&self) -> bool {
        local_model::calls_tools(&self.name)
    }

    fn unmet(&self, demands: &Demands) -> Option<String> {
        let has_parameter = |name: &str, value: &Value| match name {
            "tool_choice" => tool_choice::Demand::read(value).is_some(),
            _ => steps::schema_of_format(value).is_some(),
        };
        demands
            .first_unmet(|feature| feature == Feature::Tools && self.takes_tools(), has_parameter)
    }

    fn needs_download(&self) -> bool {
        local_model::on_disk(&self.name).is_none()
    }

    fn load<'a>(&'a self, emit: &'a mut EventSink<'_>) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(self.worker.run(Task::Load, emit))
    }

    fn list_models(&self) -> BoxFuture<'_, Result<Vec<ListedModel>, Failure>> {
        // Each name follows what precedes this one's in its label.
        let colon = if self.given_name.is_empty() { ":" } else { "" };
        let others = local_model::CHAT_MODELS.iter().filter(|other| other.name != self.name);
        let names =
            others.map(|other| format!("{colon}{}", other.name)).chain([self.given_name.clone()]);

        let models = names.map(|name| ListedModel { name, ..ListedModel::default() }).collect();
        Box::pin(async { Ok(models) })
    }
}
