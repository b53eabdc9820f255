//! One request on one connection: its time limit, its progress and its cancellation.

use crate::{
    classify,
    error::ErrorKind,
    link::Link,
    options::CallOptions,
    transport::{decode::REPLY_LOST, delivery::Delivery},
};
use rmcp::{
    RoleClient, ServiceError,
    model::{CallToolRequestParams, ClientRequest, GetExtensions, Request, ServerResult},
    service::{PeerRequestOptions, RequestHandle},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::time::Duration;
use tokio::time::{Instant, sleep_until};

/// Progress extends a call to at most this many timeouts.
const MAX_TIMEOUTS: u32 = 20;
const MAX_INPUT_ROUNDS: usize = 10;

pub(crate) enum Failure {
    /// The server never got it, so it may go out on the next connection.
    NotSent(ErrorKind),
    Final(ErrorKind),
}

impl Failure {
    fn protocol(cause: impl Into<String>) -> Self {
        Self::Final(ErrorKind::Protocol(cause.into()))
    }

    fn lost(cause: &str) -> Self {
        Self::Final(ErrorKind::Lost(format!(" ({cause})")))
    }

    fn from_service_error(error: &ServiceError, delivery: &Delivery) -> Self {
        let kind = classify::service_error(error);
        if delivery.withdraw() {
            return Self::NotSent(kind);
        }

        match kind {
            ErrorKind::Unreachable(cause) => Self::lost(&cause),
            kind => Self::Final(kind),
        }
    }
}

impl From<Failure> for ErrorKind {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::NotSent(kind) | Failure::Final(kind) => kind,
        }
    }
}

/// Sends a request, and answers whatever the server must ask before it gives the result.
pub(crate) async fn send(
    link: &Link,
    method: &str,
    params: &mut Value,
    timeout: Duration,
    options: &CallOptions,
) -> Result<Value, Failure> {
    for _ in 0..MAX_INPUT_ROUNDS {
        let mut result = exchange(link, method, params, timeout, options).await?;
        if result["resultType"] != "input_required" {
            return Ok(result);
        }

        params["inputResponses"] = answer_all(link, &result["inputRequests"], options).await?;
        params["requestState"] = result["requestState"].take();
        if let Some(params) = params.as_object_mut() {
            params.retain(|_, value| !value.is_null());
        }
    }

    let cause = format!("it asked for input more than {MAX_INPUT_ROUNDS} times in one call");
    Err(Failure::protocol(cause))
}

/// The answers under the requests' keys, or null if nothing was asked.
async fn answer_all(
    link: &Link,
    input_requests: &Value,
    options: &CallOptions,
) -> Result<Value, Failure> {
    let Some(input_requests) = input_requests.as_object() else { return Ok(Value::Null) };
    let questioner = options.questioner.as_ref();

    let mut answers = Map::new();
    for (key, request) in input_requests {
        let method = &request["method"];
        if method != "elicitation/create" {
            let cause = format!("it needs {method}, which this client does not offer");
            return Err(Failure::protocol(cause));
        }
        let answer = link.inbox.questions.answer_for_call(questioner, &request["params"]).await;
        answers.insert(key.clone(), answer);
    }

    if answers.is_empty() {
        return Ok(Value::Null);
    }
    Ok(Value::Object(answers))
}

/// One request and its reply.
async fn exchange(
    link: &Link,
    method: &str,
    params: &Value,
    timeout: Duration,
    options: &CallOptions,
) -> Result<Value, Failure> {
    let Ok(mut request) = build_request(method, params) else {
        return Err(Failure::protocol("the arguments must be a JSON object"));
    };
    let delivery = Delivery::default();
    request.extensions_mut().insert(delivery.clone());

    let sent = link.peer.send_request_with_option(request, PeerRequestOptions::no_options()).await;
    let handle = sent.map_err(|error| Failure::from_service_error(&error, &delivery))?;

    let reply = wait_for_reply(link, handle, timeout, options).await?;
    // This request may have run, and is not sent again. The next one gets a new session.
    if delivery.is_session_in_doubt() {
        link.lost.cancel();
    }
    match reply {
        Ok(ServerResult::CustomResult(result)) => Ok(result.0),
        Ok(result) => Ok(json!(result)),
        Err(ServiceError::McpError(error)) if error.code.0 == REPLY_LOST => {
            Err(Failure::lost(&error.message))
        }
        Err(error) => Err(Failure::from_service_error(&error, &delivery)),
    }
}

fn build_request(method: &str, params: &Value) -> serde_json::Result<ClientRequest> {
    // The common case skips the search through every kind of request.
    if method == "tools/call" {
        let params = CallToolRequestParams::deserialize(params)?;
        return Ok(ClientRequest::CallToolRequest(Request::new(params)));
    }
    serde_json::from_value(json!({"method": method, "params": params}))
}

type Reply = Result<ServerResult, ServiceError>;

/// Passes on progress until the reply comes. It fails only by timing out.
async fn wait_for_reply(
    link: &Link,
    handle: RequestHandle<RoleClient>,
    timeout: Duration,
    options: &CallOptions,
) -> Result<Reply, Failure> {
    let mut progress = link.inbox.watch_progress(handle.progress_token.clone());
    let mut pending = PendingRequest { link, handle: None, is_answered: false };
    let handle = pending.handle.insert(handle);
    let mut limit = TimeLimit::starting_now(timeout);

    let reply = loop {
        tokio::select! {
            biased;
            reply = &mut handle.rx => break reply.unwrap_or(Err(ServiceError::TransportClosed)),
            Ok(()) = progress.changed() => {
                limit.renew();
                if let Some(on_progress) = &options.on_progress {
                    on_progress(progress.borrow_and_update().clone());
                }
            }
            () = sleep_until(limit.deadline) => {
                if !link.inbox.questions.is_asking(options.questioner.as_ref()) {
                    return Err(Failure::Final(ErrorKind::Timeout(limit.exceeded())));
                }
                limit.postpone();
            }
        }
    };

    pending.is_answered = true;
    Ok(reply)
}

/// When a request is given up.
struct TimeLimit {
    timeout: Duration,
    started: Instant,
    deadline: Instant,
    /// Progress moves the deadline no further than this.
    last_deadline: Instant,
}

impl TimeLimit {
    fn starting_now(timeout: Duration) -> Self {
        let started = Instant::now();
        Self {
            timeout,
            started,
            deadline: started + timeout,
            last_deadline: started + timeout * MAX_TIMEOUTS,
        }
    }

    /// For a sign of life from the server.
    fn renew(&mut self) {
        self.deadline = self.last_deadline.min(Instant::now() + self.timeout);
    }

    /// For time that the user takes, which does not count against the server.
    fn postpone(&mut self) {
        self.deadline += self.timeout;
        self.last_deadline += self.timeout;
    }

    /// The length of whichever limit ran out.
    fn exceeded(&self) -> Duration {
        if self.deadline == self.last_deadline {
            return self.last_deadline - self.started;
        }
        self.timeout
    }
}

/// Tells the server when a request is dropped before its answer.
struct PendingRequest<'a> {
    link: &'a Link,
    /// An option, so that `drop` can take it.
    handle: Option<RequestHandle<RoleClient>>,
    is_answered: bool,
}

impl Drop for PendingRequest<'_> {
    fn drop(&mut self) {
        let Some(handle) = self.handle.take() else { return };
        self.link.inbox.stop_watching_progress(&handle.progress_token);
        if self.is_answered {
            return;
        }

        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let cancellation = handle.cancel(Some("cancelled by the client".into()));
        self.link.cancellations.spawn_on(cancellation, &runtime);
    }
}
