//! The connection to the transcript server, and one call on it.

use super::{api_chat_cache::ApiCaches, stall::Responsiveness};
use crate::error::{Error, ErrorKind, Result};
use chatbot_env::user_files::UserFiles;
use mcp_manager::{
    CallOptions, Content, ErrorKind as Failure, ServerConfig, SessionManager, ToolResult, Transport,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use session_core::{
    UserId,
    tools::{
        EmbedMessages, IndexMessages, PROJECT_VARIABLE, TOOLS_CAPABILITY, TOOLS_VERSION, Tool,
    },
    wire::{ErrorCode, UNSAVED_STORE},
};
use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

const SERVER_NAME: &str = "transcripts";
const CONNECT_TIME: Duration = Duration::from_secs(30);
/// How long a call waits for a server that is restarting.
const RESTART_TIME: Duration = Duration::from_secs(10);
const ANSWER_TIME: Duration = Duration::from_secs(120);
/// A first search indexes the whole store, and a fork copies a whole session.
const SLOW_ANSWER_TIME: Duration = Duration::from_secs(3_600);
/// What a server gets to end in, if it is still at work on a call that was given up.
const ABANDONING_TIME: Duration = Duration::from_millis(300);
const REPEATS: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(50);
pub(super) const TOKEN_REFUSED: &str = "the transcript server refused our token; \
    set CHATBOT_TOKEN to one from `chatbot-server token add`";
const SERVER_TOO_OLD: &str = "the transcript server is older than this program, or is not a \
    chatbot-server; upgrade the server first";

/// How to start a transcript server as a child process. It gets our whole environment.
#[derive(Clone)]
#[non_exhaustive]
pub struct ServerCommand {
    /// A folder, `sqlite:PATH` or `postgres://…`, in place of the server's own choice.
    pub store: Option<String>,
    /// Whose sessions, in place of the server's own choice.
    pub user: Option<UserId>,
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
    /// Then its tools need not be listed, which saves a round trip.
    is_this_program: bool,
}

impl ServerCommand {
    /// A program such as `chatbot-server`, which is looked for on the `PATH`.
    pub fn new(program: impl Into<String>, arguments: Vec<String>) -> Self {
        Self { store: None, user: None, program: program.into(), arguments, is_this_program: false }
    }

    /// The running executable, for a program that calls `chatbot_server::run` when its first
    /// argument is `flag`. Such a program needs nothing else installed.
    pub fn this_program(flag: &str) -> Result<Self> {
        let path = std::env::current_exe().map_err(|cause| {
            let message =
                format!("cannot find this program's own file; name a chatbot-server: {cause}");
            Error::new(ErrorKind::File, message)
        })?;
        let command = Self::new(path.display().to_string(), vec![flag.to_owned()]);
        Ok(Self { is_this_program: true, ..command })
    }

    /// In the environment, a database's password stays out of the process list.
    pub(super) fn environment(&self) -> BTreeMap<String, String> {
        let store = self.store.clone().map(|store| ("CHATBOT_STORE".to_owned(), store));
        let user = self.user.as_ref().map(|user| ("CHATBOT_USER".to_owned(), user.to_string()));
        // A person reaches all of their projects, and the engine names the chat for what a model asks.
        store
            .into_iter()
            .chain(user)
            .chain([(PROJECT_VARIABLE.to_owned(), "all".to_owned())])
            .collect()
    }
}

/// One user's sessions. The connection decides the user, so no call can reach another's.
///
/// Clones share the connection, which ends with the last of them. Give all chats of one user
/// clones of one.
#[derive(Clone)]
pub struct Transcripts {
    manager: SessionManager,
    responsiveness: Arc<Responsiveness>,
    /// The user whom the server was started for.
    user: UserId,
    has_token: bool,
    /// It is known to reach every project, so it need not be asked which it has.
    pub(super) has_all_projects: bool,
    /// How the server was started, if it is our own executable on a lasting store.
    pub(super) own_server: Option<ServerCommand>,
    /// Its store is only in its server's memory.
    pub(crate) is_unsaved: bool,
    pub(crate) files: Option<UserFiles>,
    pub(super) api: Arc<ApiCaches>,
}

struct Call {
    tool: &'static str,
    arguments: Value,
    answer_time: Duration,
    most_repeats: u32,
}

struct CallFailure {
    error: Error,
    /// The same call may succeed in a moment.
    may_pass: bool,
}

impl Transcripts {
    /// Starts a server for one user, and returns at once. It is started again if it dies.
    ///
    /// # Panics
    /// Outside a tokio runtime.
    pub fn spawn(command: ServerCommand) -> Self {
        let mut server = server_config(Transport::Stdio {
            command: command.program.clone(),
            args: command.arguments.clone(),
            env: command.environment(),
            cwd: None,
        });
        server.unlisted = command.is_this_program;
        let user = command.user.clone().unwrap_or_default();
        Self {
            has_all_projects: command.is_this_program,
            own_server: command.is_this_program.then_some(command),
            ..Self::new(server, user)
        }
    }

    /// As [`Self::spawn`], on a new store that is only in the server's memory. Its chats keep no
    /// unsent input or unfinished reply on disk either.
    pub fn spawn_unsaved(mut command: ServerCommand) -> Self {
        command.store = Some(UNSAVED_STORE.to_owned());
        Self {
            files: Some(UserFiles::none()),
            own_server: None,
            is_unsaved: true,
            ..Self::spawn(command)
        }
    }

    /// Starts connecting to a server over HTTP, and returns at once. The token names the user.
    ///
    /// # Panics
    /// Outside a tokio runtime.
    pub fn connect(url: &str, token: Option<&str>) -> Self {
        let mut headers = BTreeMap::new();
        if let Some(token) = token {
            headers.insert("Authorization".to_owned(), format!("Bearer {token}"));
        }
        let server = server_config(Transport::StreamableHttp { url: url.to_owned(), headers });
        Self { has_token: token.is_some(), ..Self::new(server, UserId::default()) }
    }

    fn new(server: ServerConfig, user: UserId) -> Self {
        let manager = SessionManager::initialize([server]);
        Self {
            manager,
            responsiveness: Arc::default(),
            user,
            has_token: false,
            has_all_projects: false,
            own_server: None,
            is_unsaved: false,
            files: None,
            api: Arc::default(),
        }
    }

    /// Names the home in which `user` has their input history, unsent input and unfinished replies.
    /// Without this, a chat uses its engine's.
    #[must_use]
    pub fn with_home(mut self, home: &Path, user: &UserId) -> Self {
        self.files = Some(UserFiles::new(home, user));
        self
    }

    /// Whether we reach the server with a token, so that others may write to the same sessions.
    pub fn has_token(&self) -> bool {
        self.has_token
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.responsiveness, &other.responsiveness)
    }

    pub(crate) fn files_or_those_in(&self, home: &Path) -> UserFiles {
        self.files.clone().unwrap_or_else(|| UserFiles::new(home, &self.user))
    }

    /// Ends the connection for all clones, and returns when a server that it started is gone. One
    /// that is stalled is not waited for.
    pub async fn close(&self) {
        if self.responsiveness.has_unanswered() {
            let _ = tokio::time::timeout(ABANDONING_TIME, self.manager.close()).await;
        } else {
            self.manager.close().await;
        }
    }

    /// A token of a lesser role is not offered every tool.
    pub(super) async fn offers<T: Tool>(&self) -> bool {
        let found = self.responsiveness.wait_for(self.manager.tool(SERVER_NAME, T::NAME)).await;
        !matches!(found, Some(Err(error)) if matches!(error.trouble, Failure::UnknownTool { .. }))
    }

    /// Calls a tool whose answer is JSON.
    pub(crate) async fn ask<T: Tool<Answer: DeserializeOwned>>(
        &self,
        call: T,
    ) -> Result<T::Answer> {
        let result = self.call(call).await?;
        let [Content::Text(json)] = result.content.as_slice() else {
            return Err(unknown_form(T::NAME, "it is not one text"));
        };
        serde_json::from_str(json).map_err(|cause| unknown_form(T::NAME, cause))
    }

    pub(super) async fn call<T: Tool>(&self, call: T) -> Result<ToolResult> {
        let call = Call {
            tool: T::NAME,
            arguments: json!(call),
            answer_time: if T::IS_SLOW { SLOW_ANSWER_TIME } else { ANSWER_TIME },
            most_repeats: if T::IS_IDEMPOTENT { REPEATS } else { 0 },
        };
        let calling = Box::pin(self.call_until_answered(call));
        // Its caller shows its progress.
        if [EmbedMessages::NAME, IndexMessages::NAME].contains(&T::NAME) {
            return calling.await;
        }
        self.responsiveness.wait_for(calling).await.ok_or_else(Error::cancelled)?
    }

    async fn call_until_answered(&self, call: Call) -> Result<ToolResult> {
        let mut repeats = 0;
        loop {
            let failure = match self.call_once(&call).await {
                Ok(result) => return Ok(result),
                Err(failure) => failure,
            };
            if !failure.may_pass || repeats == call.most_repeats {
                return Err(failure.error);
            }
            tracing::debug!("repeating {}: {}", call.tool, failure.error);
            tokio::time::sleep(FIRST_BACKOFF * 3_u32.pow(repeats)).await;
            repeats += 1;
        }
    }

    async fn call_once(&self, call: &Call) -> Result<ToolResult, CallFailure> {
        let handle = self.manager.tool(SERVER_NAME, call.tool).await;
        if self.is_server_too_old() {
            let error = Error::new(ErrorKind::Unavailable, SERVER_TOO_OLD);
            return Err(CallFailure { error, may_pass: false });
        }

        let mut options = CallOptions::default();
        options.timeout = Some(call.answer_time);
        let result = handle?.call_with(call.arguments.clone(), &options).await?;
        if !result.is_error {
            return Ok(result);
        }

        let code = ErrorCode::of(result.meta.as_ref());
        let error = Error::from_server(code, result.text().trim_start_matches("Error: "));
        Err(CallFailure { error, may_pass: code == ErrorCode::Unavailable })
    }

    /// A server that is our own executable is never asked, and so has no capabilities here.
    fn is_server_too_old(&self) -> bool {
        self.manager.capabilities(SERVER_NAME).is_some_and(|declared| {
            declared["experimental"][TOOLS_CAPABILITY]["version"].as_u64() < Some(TOOLS_VERSION)
        })
    }
}

impl From<mcp_manager::Error> for CallFailure {
    fn from(error: mcp_manager::Error) -> Self {
        let message = match &error.trouble {
            Failure::LoginRequired => TOKEN_REFUSED.to_owned(),
            Failure::UnknownTool { name, .. } => format!(
                "the transcript server has no tool {name} for us, because our token's role or its \
                 set of tools does not allow it"
            ),
            cause => format!("the transcript server failed: {cause}"),
        };
        let may_pass = matches!(error.trouble, Failure::Lost(_));
        Self { error: Error::new(ErrorKind::Unavailable, message), may_pass }
    }
}

fn server_config(transport: Transport) -> ServerConfig {
    let mut server = ServerConfig::new(SERVER_NAME, transport);
    server.trusted = true;
    server.timeout = RESTART_TIME;
    server.connect_timeout = CONNECT_TIME;
    server
}

pub(super) fn unknown_form(tool: &str, cause: impl std::fmt::Display) -> Error {
    let message = format!("the transcript server's answer to {tool} has an unknown form: {cause}");
    Error::new(ErrorKind::Unavailable, message)
}
