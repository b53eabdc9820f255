//! Sorts rmcp's errors into our kinds, each with what to try.

use crate::{
    error::ErrorKind,
    transport::streamable::{self, HttpError},
};
use chatbot_env::net;
use rmcp::{
    ServiceError, model::ErrorData, service::ClientInitializeError,
    transport::DynamicTransportError,
};
use session_core::text;
use std::fmt::Display;

const SERVER_MESSAGE_CHARS: usize = 2_000;
const LIBRARY_MESSAGE_CHARS: usize = 300;
const CONNECTION_CLOSED: &str = "the connection closed";

pub(crate) fn handshake_error(error: ClientInitializeError) -> ErrorKind {
    match error {
        ClientInitializeError::JsonRpcError(error) => refusal(&error),
        ClientInitializeError::TransportError { error, .. } => transport_error(&error),
        ClientInitializeError::ConnectionClosed(_) => {
            ErrorKind::Unreachable("it closed the connection before it was ready".into())
        }
        other => {
            let cause = on_one_line(&other);
            ErrorKind::Protocol(format!("its handshake is not MCP as we know it: {cause}"))
        }
    }
}

pub(crate) fn service_error(error: &ServiceError) -> ErrorKind {
    match error {
        ServiceError::McpError(error) => refusal(error),
        ServiceError::TransportSend(error) => transport_error(error),
        ServiceError::TransportClosed => ErrorKind::Unreachable(CONNECTION_CLOSED.into()),
        other => ErrorKind::Protocol(on_one_line(other)),
    }
}

fn refusal(error: &ErrorData) -> ErrorKind {
    let message = text::one_line(&error.message, SERVER_MESSAGE_CHARS);
    ErrorKind::Refused { code: error.code.0, message }
}

fn transport_error(error: &DynamicTransportError) -> ErrorKind {
    match error.error.downcast_ref::<HttpError>() {
        Some(error) => http_error(error),
        None => ErrorKind::Unreachable(error.error.to_string()),
    }
}

fn http_error(error: &HttpError) -> ErrorKind {
    if matches!(error, HttpError::InsufficientScope(_)) {
        return ErrorKind::LoginRequired;
    }
    if let Some(status) = streamable::status(error) {
        return http_status(status);
    }

    match error {
        HttpError::Client(error) => ErrorKind::Unreachable(net::explain_http_error(error)),
        HttpError::TransportChannelClosed => ErrorKind::Unreachable(CONNECTION_CLOSED.into()),
        other => ErrorKind::Protocol(on_one_line(other)),
    }
}

fn http_status(status: u16) -> ErrorKind {
    match status {
        401 => ErrorKind::LoginRequired,
        413 => ErrorKind::Protocol("it answered HTTP 413: the request is too large for it".into()),
        429 | 500.. => ErrorKind::Unreachable(format!(
            "it answered HTTP {status}; try again soon, or look at its log"
        )),
        _ => ErrorKind::Protocol(format!(
            "it answered HTTP {status}; check the URL's path, the headers and the transport"
        )),
    }
}

fn on_one_line(error: &impl Display) -> String {
    text::one_line(&error.to_string(), LIBRARY_MESSAGE_CHARS)
}
