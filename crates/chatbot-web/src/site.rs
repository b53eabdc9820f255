//! What all requests share.

use crate::{
    accounts::Accounts,
    failure::{Failure, Result},
    phone::Phone,
};
use chatbot_engine::{
    CancellationToken, Chat, ChatOptions, Engine, MemoryQuestion, Recall, ServerCommand,
    Transcripts,
};
use chatbot_files::Reader;
use chatbot_models::{ListedModel, Model, built_in_name};
use parking_lot::Mutex;
use session_core::project::Project;
use std::{
    sync::Arc,
    time::{Duration, Instant},
};
use tokio_util::task::TaskTracker;

const MODEL_LIST_LIFETIME: Duration = Duration::from_secs(300);
const LABEL_BYTES: usize = 256;

pub struct Options {
    /// What each chat starts with.
    pub chat: ChatOptions,
    /// Further values of `Host` that are ours, such as a proxy's name.
    pub allowed_hosts: Vec<String>,
    /// The origins of the pages, extensions and apps that may call the API.
    pub allowed_origins: Vec<String>,
    pub(crate) reader: Reader,
    pub(crate) unsaved_server: ServerCommand,
}

impl Options {
    /// The defaults. `reader` parses the files that people attach, and `unsaved_server` holds temporary chats.
    pub fn new(reader: Reader, unsaved_server: ServerCommand) -> Self {
        Self {
            chat: ChatOptions::default(),
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            reader,
            unsaved_server,
        }
    }
}

pub(crate) struct Site {
    pub engine: Engine,
    pub options: Options,
    pub accounts: Accounts,
    pub phone: Phone,
    /// A browser sends a host's cookies to all of its ports, so the name holds ours.
    pub cookie_name: String,
    /// The turns and imports, which are stopped and waited for at the end.
    pub tasks: TaskTracker,
    pub shutdown: CancellationToken,
    pub model_list: Mutex<Option<(Instant, Vec<ListedModel>)>>,
}

impl Site {
    /// A stored session keeps its own agent.
    pub fn options_for_stored(&self) -> ChatOptions {
        let mut options = self.options.chat.clone();
        options.agent = None;
        options
    }

    pub fn default_model(
        &self,
        transcripts: &Transcripts,
    ) -> Result<Arc<Model>, chatbot_engine::Error> {
        Chat::first_model(&self.engine, transcripts, self.options.chat.clone(), &Project::default())
    }

    /// The model that a request names.
    pub fn model(&self, label: &str, transcripts: &Transcripts) -> Result<Arc<Model>> {
        if label.len() > LABEL_BYTES {
            return Err(Failure::in_field(
                "model",
                format!("a model's name has at most {LABEL_BYTES} bytes"),
            ));
        }
        // Such a label can name a file, or start a download.
        if self.accounts.is_team()
            && built_in_name(label).is_some()
            && self.default_model(transcripts)?.label() != label
        {
            return Err(Failure::forbidden(
                "only the operator can choose a built-in model; choose another",
            ));
        }
        Ok(self.engine.model(label)?)
    }

    /// Those of all providers.
    pub async fn models(&self) -> Vec<ListedModel> {
        if let Some((listed_at, models)) = &*self.model_list.lock()
            && listed_at.elapsed() < MODEL_LIST_LIFETIME
        {
            return models.clone();
        }
        let models = self.engine.available_models().await;
        *self.model_list.lock() = Some((Instant::now(), models.clone()));
        models
    }

    /// The default one, and then the others.
    pub async fn model_labels(&self, transcripts: &Transcripts) -> Vec<String> {
        let default = self.default_model(transcripts).ok().map(|model| model.label().to_owned());
        let listed = self.models().await.into_iter().map(|model| model.name);
        default
            .clone()
            .into_iter()
            .chain(listed.filter(|name| Some(name) != default.as_ref()))
            .collect()
    }

    /// Of a chat whose agent does not choose.
    pub fn recall(&self) -> Recall {
        self.options.chat.recall.or(self.engine.default_recall()).unwrap_or_default()
    }

    pub fn memory_question(&self) -> Option<MemoryQuestion> {
        self.engine.memory_question().filter(|_| self.options.chat.recall.is_none())
    }

    pub fn agent_names(&self) -> Vec<String> {
        let config = self.engine.config();
        let usable = config.agents.iter().filter(|(_, agent)| agent.is_ok());
        usable.map(|(name, _)| name.clone()).collect()
    }

    /// Says where the sound goes. `None` if there is nowhere.
    pub fn receiver_of_sound(&self, project: &Project) -> Option<String> {
        let transcriber = self.engine.transcriber().ok()?;
        // The operator's addresses may be inside their network.
        let place = if self.accounts.is_team() {
            String::new()
        } else {
            format!(" at {}", transcriber.address())
        };
        let remark = if self.engine.is_outside_project(&transcriber, project) {
            ", which is not where this project's model is"
        } else {
            ""
        };
        Some(format!(
            "The sound goes to {}{place}{remark}. Chatbot keeps none of it.",
            transcriber.label()
        ))
    }

    /// A failure as this site's visitors may see it.
    pub fn shown(&self, failure: Failure) -> Failure {
        if self.accounts.is_team() { failure.for_member() } else { failure }
    }
}
