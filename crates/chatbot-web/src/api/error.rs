//! A failure in OpenAI's shape.

use crate::failure::Failure;
use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

pub(super) fn error_body(failure: &Failure) -> Value {
    let (kind, code) = match failure.status {
        StatusCode::UNAUTHORIZED => ("invalid_request_error", Some("invalid_api_key")),
        StatusCode::FORBIDDEN => ("permission_error", None),
        StatusCode::TOO_MANY_REQUESTS => ("rate_limit_error", Some("rate_limit_exceeded")),
        status if status.is_client_error() => ("invalid_request_error", None),
        _ => ("server_error", None),
    };
    json!({"error": {"message": failure.message, "type": kind, "param": failure.field, "code": code}})
}

pub(super) fn error_response(failure: &Failure) -> Response {
    let body = Json(error_body(failure));
    match failure.status {
        // We have tried the provider again already, and OpenAI's SDKs would do so too.
        StatusCode::BAD_GATEWAY => {
            (failure.status, [("x-should-retry", "false")], body).into_response()
        }
        StatusCode::TOO_MANY_REQUESTS => {
            (failure.status, [("retry-after", "1")], body).into_response()
        }
        StatusCode::UNAUTHORIZED => {
            (failure.status, [("www-authenticate", "Bearer")], body).into_response()
        }
        status => (status, body).into_response(),
    }
}
