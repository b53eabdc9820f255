//! Why a request fails. The page and the API each show that in their own form.

use crate::advice;
use axum::http::StatusCode;
use chatbot_engine::{ErrorKind, Fault};
use session_core::SessionId;

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

const ASK_OPERATOR: &str =
    "the server is not set up for that; choose another model or agent, or ask whoever runs it";
const SERVER_TROUBLE: &str =
    "the server has a problem; try again in a while, or tell whoever runs it";
const NO_MODEL: &str = "no model is set up yet; choose one in Settings";
const NO_STORE: &str = "your chats cannot be reached just now; try again in a while";
const GONE: &str = "that was not found; it may have been deleted";

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub status: StatusCode,
    /// The cause and the way out.
    pub message: String,
    /// The request's field that is at fault.
    pub field: Option<String>,
    /// What kind of error a provider gave.
    pub fault: Fault,
    /// The message may show the operator's settings or paths.
    is_private: bool,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            field: None,
            fault: Fault::Other,
            is_private: false,
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn in_field(field: &str, message: impl Into<String>) -> Self {
        Self::invalid(message).about(field)
    }

    pub fn about(self, field: &str) -> Self {
        Self { field: Some(field.to_owned()), ..self }
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub fn too_many(message: impl Into<String>) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, message)
    }

    pub fn too_large(what: &str, limit: usize) -> Self {
        let message = format!("{what} is larger than the limit of {limit} bytes; split it");
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        let message = format!("the server failed: {cause}");
        Self { is_private: true, ..Self::new(StatusCode::INTERNAL_SERVER_ERROR, message) }
    }

    /// As someone other than the operator may see it.
    pub fn for_member(self) -> Self {
        let message = match (self.is_private, self.status) {
            (false, _) => return Self { message: without_addresses(&self.message), ..self },
            (true, StatusCode::INTERNAL_SERVER_ERROR) => SERVER_TROUBLE,
            (true, _) => ASK_OPERATOR,
        };
        tracing::warn!("{}", self.message);
        Self { message: message.to_owned(), is_private: false, ..self }
    }
}

/// Those of the operator's providers and servers may be inside their network.
fn without_addresses(message: &str) -> String {
    let words = message.split_inclusive(char::is_whitespace);
    words.map(|word| if word.contains("://") { "its server " } else { word }).collect()
}

fn names_an_id(message: &str) -> bool {
    let mut words = message.split(|letter: char| !letter.is_ascii_hexdigit() && letter != '-');
    words.any(|word| word.parse::<SessionId>().is_ok())
}

impl From<chatbot_engine::Error> for Failure {
    fn from(error: chatbot_engine::Error) -> Self {
        let kind = error.kind();
        let status = match kind {
            ErrorKind::NotFound | ErrorKind::UnknownProject => StatusCode::NOT_FOUND,
            ErrorKind::Invalid | ErrorKind::Configuration | ErrorKind::UnknownKey => {
                StatusCode::BAD_REQUEST
            }
            ErrorKind::Busy | ErrorKind::Cancelled | ErrorKind::Erased => StatusCode::CONFLICT,
            ErrorKind::NoModel | ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::Model | ErrorKind::ToolServer | ErrorKind::Limit => StatusCode::BAD_GATEWAY,
            ErrorKind::Damaged | ErrorKind::Storage | ErrorKind::File | ErrorKind::Schema => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        let worded = advice::word(&error);
        let message = match kind {
            ErrorKind::NoModel => NO_MODEL,
            ErrorKind::NotFound | ErrorKind::UnknownProject if names_an_id(&worded) => GONE,
            ErrorKind::Unavailable => {
                tracing::warn!("{worded}");
                NO_STORE
            }
            _ => &worded,
        };
        let is_private = matches!(
            kind,
            ErrorKind::NoModel | ErrorKind::Configuration | ErrorKind::File | ErrorKind::Damaged
        );
        Self { is_private, fault: error.fault(), ..Self::new(status, message) }
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::internal(error)
    }
}
