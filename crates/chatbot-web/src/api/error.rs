//! A failure in OpenAI's shape.

use crate::failure::Failure;
use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use chatbot_engine::Fault;
use serde_json::{Value, json};

pub(super) const PREVIOUS_RESPONSE: &str = "previous_response_id";

/// A provider's error keeps its kind. One about the provider's key does not, since the caller's is good.
fn status_of(failure: &Failure) -> StatusCode {
    match failure.fault {
        Fault::Overflow | Fault::BadRequest => StatusCode::BAD_REQUEST,
        Fault::RateLimit { .. } | Fault::NoCredit => StatusCode::TOO_MANY_REQUESTS,
        Fault::NoSuchModel => StatusCode::NOT_FOUND,
        Fault::Other => failure.status,
    }
}

pub(super) fn error_body(failure: &Failure) -> Value {
    const INVALID: &str = "invalid_request_error";
    let field = failure.field.as_deref();
    let (kind, code) = match (failure.fault, status_of(failure)) {
        (Fault::Overflow, _) => (INVALID, Some("context_length_exceeded")),
        (Fault::NoCredit, _) => ("insufficient_quota", Some("insufficient_quota")),
        (Fault::NoSuchModel, _) => (INVALID, Some("model_not_found")),
        (_, StatusCode::NOT_FOUND) if field == Some(PREVIOUS_RESPONSE) => {
            (INVALID, Some("previous_response_not_found"))
        }
        (_, StatusCode::UNAUTHORIZED) => (INVALID, Some("invalid_api_key")),
        (_, StatusCode::FORBIDDEN) => ("permission_error", None),
        (_, StatusCode::TOO_MANY_REQUESTS) => ("rate_limit_error", Some("rate_limit_exceeded")),
        (_, status) if status.is_client_error() => (INVALID, None),
        _ => ("server_error", None),
    };
    json!({"error": {"message": failure.message, "type": kind, "param": field, "code": code}})
}

pub(super) fn error_response(failure: &Failure) -> Response {
    let status = status_of(failure);
    let header = match (failure.fault, status) {
        (Fault::RateLimit { wait_seconds: Some(wait) }, _) => {
            Some(("retry-after", wait.to_string()))
        }
        // We have tried the provider again already, and OpenAI's SDKs would do so too.
        (Fault::NoCredit, _) | (_, StatusCode::BAD_GATEWAY) => {
            Some(("x-should-retry", "false".to_owned()))
        }
        (_, StatusCode::TOO_MANY_REQUESTS) => Some(("retry-after", "1".to_owned())),
        (_, StatusCode::UNAUTHORIZED) => Some(("www-authenticate", "Bearer".to_owned())),
        _ => None,
    };
    (status, header.map(|header| [header]), Json(error_body(failure))).into_response()
}
