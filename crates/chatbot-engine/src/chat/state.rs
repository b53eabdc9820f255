//! One session of one user, and who is talking in it.

use super::{
    options::{ApprovalPolicy, ChatOptions, Program},
    project_view::ProjectView,
    shared_set::SharedSet,
    view::SessionView,
};
use crate::{
    config::{Agent, Limits, Recall},
    context::Budget,
    engine::Engine,
    error::{Error, ErrorKind, Result},
    event::Event,
    frontend::Frontend,
    notice::Notice,
    reply_schema::ReplySchema,
    transcripts::Transcripts,
};
use chatbot_env::user_files::UserFiles;
use chatbot_models::{Model, Provider, Sampling, default_model};
use session_core::{
    Advice, Message, Role, SessionId, Source,
    erasure::Given,
    project::{Place, Project},
    recall::Recollection,
    tools::StartSession,
    wire::SessionInfo,
};
use std::sync::Arc;

/// One session of one user, with its own agent, model, settings and approvals.
///
/// A chat does one thing at a time. Other chats, and other programs, may write to the same
/// session meanwhile; it reads what they added before it asks the model.
pub struct Chat {
    pub(crate) setup: ChatSetup,
    pub(crate) view: SessionView,
    pub(crate) project: ProjectView,
    pub(crate) agent: Option<Agent>,
    /// Its agent's, or else those of `config.json`.
    pub(crate) instructions: Option<String>,
    pub(crate) model: Arc<Model>,
    pub(crate) sampling: Sampling,
    pub(crate) recall: Recall,
    /// What the user has said of web search within this chat.
    pub(crate) web: Option<bool>,
    /// The agents above this one, outermost first. It is empty in a user's own chat.
    pub(crate) delegated_by: Vec<String>,
    /// What was recalled for the latest turn.
    pub(crate) recalled: Recollection,
    /// Outside text has been in the model's context, though it may have left the view since.
    pub(crate) has_seen_outside_text: bool,
    /// We made the session, so it is ours to remove if it stays empty.
    pub(crate) is_new: bool,
    /// Why it is not on the model that wrote its last reply, until the user has been told.
    pub(crate) model_notice: Option<Notice>,
    /// What the next turn asks of the model in place of a message of the user's.
    pub(crate) unstored_request: Option<String>,
    /// Only a likeness says that the chat's start is this caller's, so none of it may be recalled.
    pub(crate) has_unsure_start: bool,
    /// Present if a program holds the chat, and not a person.
    pub(crate) program: Option<Program>,
}

/// What a chat passes on to the chats that come from it. Clones share the approvals and warnings.
#[derive(Clone)]
pub(crate) struct ChatSetup {
    pub engine: Engine,
    pub transcripts: Transcripts,
    pub options: ChatOptions,
    pub always_allowed: SharedSet<ServerToolName>,
    /// The addresses of the foreign endpoints that the user has said yes to, and no.
    pub trusted_endpoints: SharedSet<String>,
    pub refused_endpoints: SharedSet<String>,
    pub files: UserFiles,
    shown_warnings: SharedSet<String>,
}

/// Where a new chat begins.
pub(crate) struct Beginning {
    pub project: Project,
    /// What the user called that, if they did.
    pub name: Option<String>,
    /// The chat that delegates it.
    pub parent: Option<SessionId>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ServerToolName {
    pub server: String,
    pub tool: String,
}

impl Chat {
    /// Starts a new session among `transcripts`.
    pub async fn start(
        engine: &Engine,
        transcripts: &Transcripts,
        options: ChatOptions,
    ) -> Result<Self> {
        let setup = ChatSetup::new(engine, transcripts, options);
        let project = setup.transcripts.project(setup.options.project.as_deref()).await?;
        let (agent, model) = setup.first_agent_and_model(&project)?;
        // A folder's or an end user's project is made by this, and takes its name from it.
        let name = setup.options.project.clone();
        setup.start(agent, model, Beginning { name, project, parent: None }).await
    }

    /// The model that [`Self::start`] would give a chat in `project`. No session is made.
    pub fn first_model(
        engine: &Engine,
        transcripts: &Transcripts,
        options: ChatOptions,
        project: &Project,
    ) -> Result<Arc<Model>> {
        let (_, model) =
            ChatSetup::new(engine, transcripts, options).first_agent_and_model(project)?;
        Ok(model)
    }

    /// The model that [`Self::open`] would give a chat, told without reading its session.
    /// `last_used` is the model of its latest reply.
    pub fn resumed_model(
        engine: &Engine,
        transcripts: &Transcripts,
        options: ChatOptions,
        session: &SessionInfo,
        project: &Project,
        last_used: Option<&str>,
    ) -> Result<Arc<Model>> {
        let name = options.agent.as_ref().or(session.agent.as_ref());
        let config = engine.config();
        let agent = name.map(|name| config.agent(name)).transpose()?;
        ChatSetup::new(engine, transcripts, options).choose_model(agent, project, last_used)
    }

    /// Goes on with a stored session.
    pub async fn open(
        engine: &Engine,
        transcripts: &Transcripts,
        id: SessionId,
        options: ChatOptions,
    ) -> Result<Self> {
        let agent = options.agent.clone();
        ChatSetup::new(engine, transcripts, options).open(id, agent.as_deref()).await
    }

    /// Its session's id.
    pub fn id(&self) -> SessionId {
        self.view.id()
    }

    /// Its session's title, dates and length when it was opened. Only the length is kept current;
    /// [`Transcripts::session`] reads them anew.
    pub fn session(&self) -> &SessionInfo {
        &self.view.context.session
    }

    /// Whether its session was made for it, and not stored before.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Its project, as that was at its latest turn.
    pub fn project(&self) -> &Project {
        &self.project.place.project
    }

    /// Whether models are kept from it in all other chats.
    pub fn is_private(&self) -> bool {
        self.project.place.private
    }

    /// The sessions of its user.
    pub fn transcripts(&self) -> &Transcripts {
        &self.setup.transcripts
    }

    /// The engine that it runs on.
    pub fn engine(&self) -> &Engine {
        &self.setup.engine
    }

    /// Makes `agent` the session's own, with its settings other than the model.
    pub(crate) async fn take_on_agent(&mut self, agent: Option<Agent>) -> Result<()> {
        let name = agent.as_ref().map(|agent| agent.name.clone());
        if self.session().agent != name && self.view.is_stored {
            self.transcripts().set_agent(self.id(), name.clone()).await?;
            self.view.context.session.agent = name;
        }

        let chosen = &self.setup.options;
        let agents_own = agent.clone().unwrap_or_default();
        let defaults = &self.setup.engine.config().defaults;
        self.sampling = chosen.sampling.or(&agents_own.sampling).or(&defaults.sampling);
        let default_recall = self.setup.engine.default_recall();
        self.recall = chosen.recall.or(agents_own.recall).or(default_recall).unwrap_or_default();
        self.instructions = agent.as_ref().map_or(&defaults.system, |own| &own.system).clone();
        self.agent = agent;
        Ok(())
    }

    /// Whether nothing but our own default has chosen its model.
    pub(crate) fn has_default_model(&self) -> bool {
        let options = &self.setup.options;
        let agents_own = self.agent.as_ref().and_then(|agent| agent.model.as_ref());
        let projects_own = self.project.projects().find_map(|project| project.model.as_ref());
        options
            .model
            .as_ref()
            .or(options.usual_model.as_ref())
            .or(agents_own)
            .or(projects_own)
            .is_none()
            && self.model.label() == default_model(&self.engine().providers())
    }

    pub(crate) fn is_delegate(&self) -> bool {
        !self.delegated_by.is_empty()
    }

    /// Whether its model is at an endpoint that only the working folder's `.env` names, and the user
    /// has not said yes to. That gets nothing but this chat.
    pub(crate) fn is_restricted(&self) -> bool {
        self.model.provider().is_some_and(Provider::is_foreign)
            && self.setup.options.approval != ApprovalPolicy::AllowAll
            && !self.setup.trusted_endpoints.contains(&self.model.address())
    }

    pub(crate) fn recall_in_force(&self) -> Recall {
        let recall =
            if self.is_restricted() { self.recall.min(Recall::Session) } else { self.recall };
        if self.has_unsure_start && recall == Recall::Session { Recall::Off } else { recall }
    }

    /// Goes on in a new session, with what the user wrote that is not stored yet.
    pub(crate) async fn replace_deleted_session(&mut self) -> Result<()> {
        let start = StartSession {
            agent: self.agent.as_ref().map(|agent| agent.name.clone()),
            project: Some(self.project().id.to_string()),
            ..StartSession::default()
        };
        let new_view = SessionView::start(self.transcripts(), start).await?;

        let mut old_view = std::mem::replace(&mut self.view, new_view);
        self.view.unsent = old_view.take_unsent();
        self.view.must_be_private = old_view.must_be_private || self.is_private();
        self.view.unsent.retain(|message| message.role == Role::User || message.is_note());
        self.recalled = Recollection::default();
        self.is_new = true;
        Ok(())
    }

    /// The ids of all that its model is given.
    pub(crate) fn given(&self) -> Given {
        let mut given = self.view.given_with(&self.recalled);
        given
            .quotations
            .extend(self.project.files_in_view().into_iter().map(|file| Source::new(file, 0)));
        given
    }

    pub(crate) fn limits(&self) -> Limits {
        self.setup.options.limits.or(self.engine().config().defaults.limits)
    }

    /// A delegate answers its parent, and not the program that gave the schema.
    pub(crate) fn schema(&self) -> Option<&ReplySchema> {
        self.setup.options.schema.as_ref().filter(|_| !self.is_delegate())
    }

    pub(crate) fn budget(&self) -> Budget {
        let window = self.model.window();
        let ratio = self.model.token_ratio();
        let reply_limit = self.sampling.max_tokens.map(|limit| limit.get() as usize);
        let mut budget = Budget::new(window.tokens, reply_limit, ratio);
        budget.sees_one_tool = self.model.is_built_in();
        budget.compacting_at((self.limits().compaction_tokens(window) as f64 / ratio) as usize)
    }

    /// Reads what others have added to the session.
    pub(crate) async fn refresh(&mut self) -> Result<()> {
        self.view.refresh(self.budget()).await
    }

    /// Reads as far back as the model could be shown.
    pub(crate) async fn read_back(&mut self) -> Result<()> {
        self.view.read_back(self.budget()).await
    }
}

impl ChatSetup {
    pub fn new(engine: &Engine, transcripts: &Transcripts, options: ChatOptions) -> Self {
        let files = transcripts.files_or_those_in(engine.home());
        let mut transcripts = transcripts.clone();
        transcripts.files = Some(files.clone());
        Self {
            engine: engine.clone(),
            transcripts,
            files,
            trusted_endpoints: SharedSet::default(),
            refused_endpoints: SharedSet::default(),
            options,
            always_allowed: SharedSet::default(),
            shown_warnings: SharedSet::default(),
        }
    }

    /// For another chat of the same user, which begins with these approvals and then has its own.
    pub fn separate_copy(&self) -> Self {
        Self {
            always_allowed: self.always_allowed.separate_copy(),
            trusted_endpoints: self.trusted_endpoints.separate_copy(),
            refused_endpoints: self.refused_endpoints.separate_copy(),
            shown_warnings: self.shown_warnings.separate_copy(),
            ..self.clone()
        }
    }

    pub async fn start(
        self,
        agent: Option<Agent>,
        model: Arc<Model>,
        Beginning { project, name, parent }: Beginning,
    ) -> Result<Chat> {
        let start = StartSession {
            agent: agent.as_ref().map(|agent| agent.name.clone()),
            parent,
            project: name.or((!project.is_none()).then(|| project.id.to_string())),
            ..StartSession::default()
        };

        let view = SessionView::start(&self.transcripts, start).await?;
        let mut chat =
            self.into_chat(view, Place { project, private: false }, agent, model).await?;
        chat.is_new = true;
        Ok(chat)
    }

    fn first_agent_and_model(&self, project: &Project) -> Result<(Option<Agent>, Arc<Model>)> {
        let agent = match &self.options.agent {
            Some(name) => Some(self.engine.config().agent(name)?.clone()),
            None => None,
        };
        let model = self.choose_model(agent.as_ref(), project, None)?;
        Ok((agent, model))
    }

    /// A chat in `project` that writes nothing, and begins with what a stored session holds, or with nothing.
    pub async fn start_unstored(
        mut self,
        project: Project,
        from: Option<SessionId>,
    ) -> Result<Chat> {
        self.files = UserFiles::none();
        let mut view = match from {
            Some(id) => SessionView::open(&self.transcripts, id).await?,
            None => {
                SessionView::empty(&self.transcripts, SessionId::random(), StartSession::default())
            }
        };
        view.is_stored = false;
        let (agent, model) = self.first_agent_and_model(&project)?;
        let mut chat =
            self.into_chat(view, Place { project, private: false }, agent, model).await?;
        chat.is_new = from.is_none();
        Ok(chat)
    }

    /// Opens a session with the agent of that name, or else with its own.
    pub async fn open(self, id: SessionId, agent_name: Option<&str>) -> Result<Chat> {
        self.transcripts.recover_replies().await;
        if !id.is_chat() {
            return Err(Error::new(
                ErrorKind::Invalid,
                format!("{id} holds memories, a project or a file, and is no chat"),
            ));
        }
        let (view, place) = futures::try_join!(
            SessionView::open(&self.transcripts, id),
            self.transcripts.place_of(id)
        )?;
        let agent = match agent_name.or(view.context.session.agent.as_deref()) {
            Some(name) => Some(self.agent_of_stored_session(name)?),
            None => None,
        };

        let mut newest_first = view.context.messages.iter().rev();
        let last_reply = newest_first.find(|entry| entry.message.model.is_some());
        let last_used = last_reply.and_then(|entry| entry.message.model.as_deref());
        let model = self.choose_model(agent.as_ref(), &place.project, last_used)?;
        let model_notice = last_reply.and_then(|entry| self.change_since(&entry.message, &model));

        let mut chat = self.into_chat(view, place, agent, model).await?;
        chat.model_notice = model_notice;
        Ok(chat)
    }

    /// A warning, if the user chose no model, and the session does not go on where `reply` was written.
    fn change_since(&self, reply: &Message, model: &Model) -> Option<Notice> {
        if self.options.model.is_some() || self.options.usual_model.is_some() {
            return None;
        }
        let (label, other) = (reply.model.as_deref()?, model.label());
        let former = match self.engine.model(label) {
            Ok(former) => former,
            Err(cause) => {
                // The usual words for that say that there is no model at all.
                let is_gone = cause.kind() == ErrorKind::NoModel;
                let cause = if is_gone { "that is no longer set up" } else { &cause.to_string() };
                let words =
                    format!("this chat's model was {label}, but {cause}. It goes on with {other}.");
                return Some(words.into());
            }
        };

        let (address, other_address) =
            (reply.endpoint.clone().unwrap_or(former.address()), model.address());
        if address == other_address {
            return None;
        }
        let text = format!(
            "this session was held with {label} at {address}, \
             and now goes to {other} at {other_address}."
        );
        let is_still_there = former.address() == address;
        Some(Notice::new(
            text,
            is_still_there.then(|| Advice::ReturnToModel { label: label.into() }),
        ))
    }

    fn agent_of_stored_session(&self, name: &str) -> Result<Agent> {
        self.engine.config().agent(name).cloned().map_err(|error| {
            Error::new(ErrorKind::Configuration, format!("{error}."))
                .with_advice(Advice::ChooseAgent)
        })
    }

    async fn into_chat(
        self,
        view: SessionView,
        place: Place,
        agent: Option<Agent>,
        model: Arc<Model>,
    ) -> Result<Chat> {
        let mut chat = Chat {
            setup: self,
            view,
            project: ProjectView::new(place),
            has_unsure_start: false,
            agent: None,
            instructions: None,
            model,
            sampling: Sampling::default(),
            recall: Recall::default(),
            web: None,
            delegated_by: Vec::new(),
            recalled: Recollection::default(),
            has_seen_outside_text: false,
            is_new: false,
            model_notice: None,
            unstored_request: None,
            program: None,
        };
        chat.take_on_agent(agent).await?;
        Ok(chat)
    }

    /// The model for a chat, given the label of the one that wrote its last reply.
    pub fn choose_model(
        &self,
        agent: Option<&Agent>,
        project: &Project,
        last_used: Option<&str>,
    ) -> Result<Arc<Model>> {
        if let (None, Some(label)) = (&self.options.model, &project.model) {
            return self.projects_model(project, label);
        }
        let agents_own = agent.and_then(|agent| agent.model.as_ref());
        if let Some(label) =
            self.options.model.as_ref().or(self.options.usual_model.as_ref()).or(agents_own)
        {
            return self.engine.model(label);
        }
        if let Some(label) = self.engine.setting("OPENAI_MODEL") {
            return self.engine.model(&label);
        }
        // A transcript may come from anyone, so it must not start a download.
        if let Some(label) = last_used
            && let Ok(model) = self.engine.model(label)
            && !model.needs_download()
        {
            return Ok(model);
        }
        self.engine.model(&self.default_label())
    }

    /// A project may come from anyone too.
    fn projects_model(&self, project: &Project, label: &str) -> Result<Arc<Model>> {
        let model = self.engine.model(label)?;
        if model.needs_download() {
            let message = format!("{} names {label}, which is not downloaded yet", project.name);
            let advice = Advice::UseProjectsModel { label: label.to_owned() };
            return Err(Error::new(ErrorKind::Configuration, message).with_advice(advice));
        }
        Ok(model)
    }

    fn default_label(&self) -> String {
        let configured = self.engine.config().defaults.model.clone();
        configured.unwrap_or_else(|| default_model(&self.engine.providers()).to_owned())
    }

    pub fn warn_once(&self, frontend: &dyn Frontend, warning: impl Into<Notice>) {
        let warning = warning.into();
        if self.shown_warnings.insert(warning.text.clone()) {
            frontend.show(Event::Warning(warning));
        }
    }
}
