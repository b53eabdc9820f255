//! From the lines of stdin to messages. A line that is no message is answered here.

use super::outbox::Outbox;
use crate::transport::repair::repair_request;
use rmcp::model::{
    CallToolRequest, ClientJsonRpcMessage, ErrorCode, InitializedNotification, JsonRpcMessage,
    JsonRpcRequest,
};
use serde_json::{Value, json};
use session_core::{
    limits::MIB,
    rpc::{LINE_BYTES, id_near_ends},
    text, value_limit,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    sync::mpsc,
};

const BUFFER_BYTES: usize = 64 * 1024;
/// How much of the end of a line that is too long is kept, to look for its id.
const KEPT_END_BYTES: usize = 128;
const INITIALIZED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
const TOO_LONG: &str = "the request is larger than the limit of 64 MiB; send less at once";

type Input = BufReader<Box<dyn AsyncRead + Send + Unpin>>;

/// Reads until stdin ends, or until nobody takes the messages.
pub(super) async fn read_messages(incoming: mpsc::Sender<ClientJsonRpcMessage>, outbox: Outbox) {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, open_stdin());
    loop {
        let mut line = Vec::new();
        if read_line_part(&mut input, LINE_BYTES + 1, &mut line).await == 0 {
            return;
        }
        if line.len() > LINE_BYTES {
            let end = skip_rest_of_line(&mut input, &line).await;
            refuse(&outbox, id_near_ends(&line, &end), ErrorCode::INVALID_REQUEST, TOO_LONG);
            continue;
        }

        let Some(message) = parse_or_refuse(line, &outbox) else { continue };
        if incoming.send(message).await.is_err() {
            return;
        }
    }
}

fn open_stdin() -> Box<dyn AsyncRead + Send + Unpin> {
    // A pipe is read on this thread, which spares each request a hand-over between two.
    #[cfg(unix)]
    if let Ok(pipe) = stdin_as_pipe() {
        return Box::new(pipe);
    }
    Box::new(tokio::io::stdin())
}

#[cfg(unix)]
fn stdin_as_pipe() -> std::io::Result<tokio::net::unix::pipe::Receiver> {
    use std::os::fd::AsFd;

    let descriptor = std::io::stdin().as_fd().try_clone_to_owned()?;
    tokio::net::unix::pipe::Receiver::from_owned_fd(descriptor)
}

/// Adds to `line` up to its end or `limit` bytes, and says how many. An error ends the input.
async fn read_line_part(input: &mut Input, limit: usize, line: &mut Vec<u8>) -> usize {
    input.take(limit as u64).read_until(b'\n', line).await.unwrap_or(0)
}

/// Skips what follows `start` on its line, and returns only the end of that.
async fn skip_rest_of_line(input: &mut Input, start: &[u8]) -> Vec<u8> {
    let mut end = Vec::new();
    if start.ends_with(b"\n") {
        return end;
    }

    while read_line_part(input, MIB, &mut end).await > 0 && !end.ends_with(b"\n") {
        end.drain(..end.len().saturating_sub(KEPT_END_BYTES));
    }
    end
}

fn parse_or_refuse(line: Vec<u8>, outbox: &Outbox) -> Option<ClientJsonRpcMessage> {
    if let Err(cause) = value_limit::check(&line) {
        refuse(outbox, id_near_ends(&line, &line), ErrorCode::INVALID_REQUEST, &cause.to_string());
        return None;
    }

    let line = repair_request(line);
    let line = text::without_bom(&line).trim_ascii();
    if line.is_empty() {
        return None;
    }

    match parse(line) {
        Ok(message) => Some(message),
        Err(error) => {
            refuse_unreadable(line, &error, outbox);
            None
        }
    }
}

/// rmcp tries each kind of message in turn, and the usual ones come late.
fn parse(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    if let Ok(call) = serde_json::from_slice::<JsonRpcRequest<CallToolRequest>>(line) {
        return Ok(JsonRpcMessage::request(call.request.into(), call.id));
    }
    if line == INITIALIZED {
        return Ok(JsonRpcMessage::notification(InitializedNotification::default().into()));
    }
    serde_json::from_slice(line)
}

fn refuse_unreadable(line: &[u8], error: &serde_json::Error, outbox: &Outbox) {
    let Ok(message) = text::parse_json::<Value>(line) else {
        let cause = format!("this line is not JSON: {error}");
        refuse(outbox, id_near_ends(line, line), ErrorCode::PARSE_ERROR, &cause);
        return;
    };

    let id = &message["id"];
    let is_notification = message["method"].is_string() && id.is_null();
    if !is_notification {
        refuse(outbox, id.clone(), ErrorCode::INVALID_REQUEST, "this is not an MCP request");
    }
}

fn refuse(outbox: &Outbox, id: Value, code: ErrorCode, cause: &str) {
    let answer = json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": cause}});
    outbox.send(format!("{answer}\n").into_bytes());
}
