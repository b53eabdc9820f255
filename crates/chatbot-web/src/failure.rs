//! Why a request fails. The page and the API each show that in their own form.

use crate::advice;
use axum::http::StatusCode;
use chatbot_engine::ErrorKind;

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

const ASK_OPERATOR: &str =
    "the server is not set up for that; choose another model or agent, or ask whoever runs it";

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub status: StatusCode,
    /// The cause and the way out.
    pub message: String,
    /// The request's field that is at fault.
    pub field: Option<String>,
    /// The message may show the operator's settings or paths.
    is_private: bool,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), field: None, is_private: false }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn in_field(field: &str, message: impl Into<String>) -> Self {
        Self { field: Some(field.to_owned()), ..Self::invalid(message) }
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
        if !self.is_private {
            return self;
        }
        tracing::warn!("{}", self.message);
        Self { message: ASK_OPERATOR.to_owned(), is_private: false, ..self }
    }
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
        let is_private =
            matches!(kind, ErrorKind::NoModel | ErrorKind::Configuration | ErrorKind::File);
        Self { is_private, ..Self::new(status, advice::word(&error)) }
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
