//! Why a request is turned away, and the status that says so.

use crate::error::Failure;
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode, header};
use session_core::value_limit::TooManyValues;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("this Host is not allowed; start the server with --allow-host NAME")]
    ForeignHost,
    #[error("this Origin is not allowed; start the server with --allow-origin ORIGIN")]
    ForeignOrigin,
    #[error("MCP is at /mcp")]
    NoSuchRoute,
    #[error("send a token from `chatbot-server token add` as Authorization: Bearer")]
    NoValidToken,
    #[error("this token is not valid, and too many logins have failed; wait a second")]
    TooManyFailedLogins,
    #[error("this user has too many requests going; slow down")]
    OverQuota,
    #[error("the body is larger than the limit of 16 MiB; send less at once")]
    BodyTooLarge,
    #[error("the body did not arrive within 60 s")]
    BodyTooSlow,
    #[error("the body is cut off")]
    BodyCutOff,
    #[error(transparent)]
    TooManyValues(#[from] TooManyValues),
    #[error("the store is unavailable; the server's log says why")]
    StoreDown,
}

impl Refusal {
    /// The cause goes to the log alone, because the caller may be a stranger.
    pub fn log_store_failure(failure: Failure) -> Self {
        tracing::warn!("{failure}");
        Self::StoreDown
    }

    fn status(self) -> StatusCode {
        match self {
            Self::ForeignHost | Self::ForeignOrigin => StatusCode::FORBIDDEN,
            Self::NoSuchRoute => StatusCode::NOT_FOUND,
            Self::NoValidToken => StatusCode::UNAUTHORIZED,
            Self::OverQuota | Self::TooManyFailedLogins => StatusCode::TOO_MANY_REQUESTS,
            Self::BodyTooLarge | Self::TooManyValues(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::BodyTooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::BodyCutOff => StatusCode::BAD_REQUEST,
            Self::StoreDown => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status(), format!("{self}\n")).into_response();
        // So that outer layers can tell our refusals from a library's.
        response.extensions_mut().insert(self);

        let headers = response.headers_mut();
        match self {
            Self::NoValidToken => {
                headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            Self::OverQuota | Self::TooManyFailedLogins | Self::StoreDown => {
                headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
            }
            _ => {}
        }
        response
    }
}
