//! What can go wrong: a kind for programs, and a text for people.

use chatbot_models::Fault;
use serde::{Deserialize, Serialize};
use session_core::{Advice, InvalidMessage, wire::ErrorCode};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

const OUT_OF_CALLS: &str = "the turn has used up its budget of model calls. What came is kept";
const OUT_OF_TIME: &str = "the turn has used up its budget of time. What came is kept";

/// A failure. It is plain data, so that it can travel in an [`Event`](crate::Event).
///
/// Its text names the cause, and holds no secret. A way out that depends on the front end's controls
/// is its [`advice`](Self::advice).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    advice: Option<Advice>,
    fault: Fault,
}

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ErrorKind {
    /// No model is set up. [`Engine::save_setting`](crate::Engine::save_setting) can fix that.
    NoModel,
    /// A setting, an agent or a provider is wrong or unknown.
    Configuration,
    /// A key does not show whose it is. It was sent nowhere; ask, and give it again with the answer.
    UnknownKey,
    /// There is no such session, message, note or prompt for this user.
    NotFound,
    /// No project has that name.
    UnknownProject,
    /// What was asked cannot be done as it was asked.
    Invalid,
    /// A stored session cannot be read. It was left untouched.
    Damaged,
    /// The store failed, as on a full disk.
    Storage,
    /// The transcript server, or its database, cannot be reached or used.
    Unavailable,
    /// The model could not be reached, refused, or broke off.
    Model,
    /// One of the MCP servers that offer tools failed.
    ToolServer,
    /// A file cannot be read or written.
    File,
    /// The reply does not fit the chat's schema.
    Schema,
    /// A reply was not stored, because something that it may repeat was erased meanwhile.
    Erased,
    /// A turn reached one of its limits.
    Limit,
    /// Another turn is running in the session.
    Busy,
    /// The caller cancelled it.
    Cancelled,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), advice: None, fault: Fault::Other }
    }

    pub(crate) fn with_advice(self, advice: impl Into<Option<Advice>>) -> Self {
        Self { advice: advice.into(), ..self }
    }

    /// The same error, after what could not be done because of it.
    pub(crate) fn within(self, task: &str) -> Self {
        Self { message: format!("{task}: {}", self.message), ..self }
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "interrupted")
    }

    /// The transcript server understood a call, and says that it failed.
    pub(crate) fn from_server(code: ErrorCode, message: &str) -> Self {
        let kind = match code {
            ErrorCode::NotFound => ErrorKind::NotFound,
            ErrorCode::UnknownProject => {
                return Self::new(ErrorKind::UnknownProject, message)
                    .with_advice(Advice::ListProjects);
            }
            ErrorCode::Invalid => ErrorKind::Invalid,
            ErrorCode::Erased => ErrorKind::Erased,
            ErrorCode::Damaged => ErrorKind::Damaged,
            ErrorCode::Unavailable => ErrorKind::Unavailable,
            ErrorCode::Other => ErrorKind::Storage,
        };
        Self::new(kind, message)
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// For [`ErrorKind::Model`], what kind of error the provider gave.
    pub fn fault(&self) -> Fault {
        self.fault
    }

    /// What the user can do, for the front end to word.
    pub fn advice(&self) -> Option<&Advice> {
        self.advice.as_ref()
    }
}

impl From<chatbot_models::Error> for Error {
    fn from(error: chatbot_models::Error) -> Self {
        use chatbot_models::Error::{
            Failed, NoBuiltInModel, OutOfCalls, OutOfTime, Overflow, Provider, WrongKey,
        };
        let of_kind = |kind| Self::new(kind, error.to_string());
        match &error {
            Provider(chatbot_models::providers::Error::Unconfigured(_)) => {
                of_kind(ErrorKind::NoModel).with_advice(Advice::SetUpModel)
            }
            Provider(chatbot_models::providers::Error::NoKey { provider, variable }) => {
                Self::new(ErrorKind::Configuration, format!("provider \"{provider}\" needs a key"))
                    .with_advice(Advice::SetKey { variable: variable.clone() })
            }
            Provider(_) | NoBuiltInModel | WrongKey(_) => of_kind(ErrorKind::Configuration),
            OutOfCalls => {
                Self::new(ErrorKind::Limit, OUT_OF_CALLS).with_advice(Advice::RaiseMaxCalls)
            }
            OutOfTime => Self::new(ErrorKind::Limit, OUT_OF_TIME).with_advice(Advice::RaiseMaxTime),
            Overflow(_) => Self { fault: Fault::Overflow, ..of_kind(ErrorKind::Model) },
            Failed { advice, fault, .. } => {
                Self { fault: *fault, advice: advice.clone(), ..of_kind(ErrorKind::Model) }
            }
        }
    }
}

impl From<mcp_manager::Error> for Error {
    fn from(error: mcp_manager::Error) -> Self {
        let needs_login = matches!(error.trouble, mcp_manager::ErrorKind::LoginRequired);
        let advice = needs_login.then(|| Advice::LogIn { server: error.server.clone() });
        Self::new(ErrorKind::ToolServer, error.to_string()).with_advice(advice)
    }
}

impl From<InvalidMessage> for Error {
    fn from(error: InvalidMessage) -> Self {
        Self::new(ErrorKind::Invalid, error.to_string())
    }
}

impl From<chatbot_files::Error> for Error {
    fn from(error: chatbot_files::Error) -> Self {
        Self::new(ErrorKind::File, error.to_string())
    }
}
