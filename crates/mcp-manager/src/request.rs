//! One request on one connection: its time limit, its progress and its cancellation.

use crate::{
    Questioner, Trouble, connect,
    link::Link,
    transport::{Delivery, REPLY_LOST},
};
use rmcp::{
    RoleClient, ServiceError,
    model::{CallToolRequestParams, ClientRequest, GetExtensions, Request, ServerResult},
    service::{PeerRequestOptions, RequestHandle},
};
use serde_json::{Map, Value, json};
use std::{sync::Arc, time::Duration};
use tokio::{sync::watch, time::Instant};

/// Progress extends a call to at most this many timeouts.
const PROGRESS_CAP: u32 = 20;
const INPUT_ROUNDS: usize = 10;

/// How far a call has come, as its server reports it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    pub done: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct CallOptions {
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// In place of the server's `timeout`, for the answer only.
    pub timeout: Option<Duration>,
    /// Answers the questions that this call causes, in place of
    /// [`Options::questioner`](crate::Options::questioner). That one must be set too, if only to
    /// decline, or servers are told that nobody can be asked.
    ///
    /// Before revision 2026-07-28, a question does not say which call caused it. It goes to the
    /// questioner that all calls running on that server share, and is declined if they do not all
    /// share one. So give the calls of one user clones of one `Arc`. A call that was dropped or
    /// timed out no longer counts as running, even if its server goes on with it.
    pub questioner: Option<Questioner>,
}

pub(crate) enum Failure {
    /// The server never got it, so it may go out on the next connection.
    NotSent(Trouble),
    Final(Trouble),
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        let (Failure::NotSent(trouble) | Failure::Final(trouble)) = failure;
        trouble
    }
}

/// Tells the server when a call is dropped before its answer.
struct Pending<'a> {
    link: &'a Link,
    handle: Option<RequestHandle<RoleClient>>,
    answered: bool,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let Some(handle) = self.handle.take() else { return };
        self.link.inbox.progress().remove(&handle.progress_token);
        if !self.answered
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            self.link
                .farewells
                .spawn_on(handle.cancel(Some("cancelled by the client".into())), &runtime);
        }
    }
}

fn build(method: &str, params: &Value) -> serde_json::Result<ClientRequest> {
    match method {
        // The common case skips the search through every kind of request.
        "tools/call" => Ok(ClientRequest::CallToolRequest(Request::new(
            serde::Deserialize::deserialize(params).map(|params: CallToolRequestParams| params)?,
        ))),
        _ => serde_json::from_value(json!({"method": method, "params": params})),
    }
}

/// Sends a request, and answers whatever the server must ask before it gives the result.
pub(crate) async fn request(
    link: &Link,
    method: &str,
    params: &mut Value,
    timeout: Duration,
    options: &CallOptions,
) -> Result<Value, Failure> {
    for _ in 0..INPUT_ROUNDS {
        let mut result = exchange(link, method, params, timeout, options).await?;
        if result["resultType"] != "input_required" {
            return Ok(result);
        }
        let mut answers = Map::new();
        for (key, asked) in result["inputRequests"].as_object().into_iter().flatten() {
            if asked["method"] != "elicitation/create" {
                return Err(Failure::Final(Trouble::Protocol(format!(
                    "it needs {}, which this client does not offer",
                    asked["method"]
                ))));
            }
            answers.insert(
                key.clone(),
                link.inbox
                    .questions
                    .answer_for_call(options.questioner.as_ref(), &asked["params"])
                    .await,
            );
        }
        params["inputResponses"] = if answers.is_empty() { Value::Null } else { answers.into() };
        params["requestState"] = result["requestState"].take();
        params
            .as_object_mut()
            .into_iter()
            .for_each(|params| params.retain(|_, value| !value.is_null()));
    }
    Err(Failure::Final(Trouble::Protocol(format!(
        "it asked for input more than {INPUT_ROUNDS} times in one call"
    ))))
}

async fn exchange(
    link: &Link,
    method: &str,
    params: &Value,
    timeout: Duration,
    options: &CallOptions,
) -> Result<Value, Failure> {
    let mut request = build(method, params).map_err(|_| {
        Failure::Final(Trouble::Protocol("the arguments must be a JSON object".into()))
    })?;
    let delivery = Delivery::default();
    request.extensions_mut().insert(delivery.clone());
    let broken = |error: ServiceError| match connect::trouble_of(&error) {
        trouble if delivery.withdraw() => Failure::NotSent(trouble),
        Trouble::Unreachable(cause) => Failure::Final(Trouble::Lost(format!(" ({cause})"))),
        trouble => Failure::Final(trouble),
    };
    let handle = link
        .peer
        .send_request_with_option(request, PeerRequestOptions::no_options())
        .await
        .map_err(broken)?;
    let (reporter, mut progress) = watch::channel(Progress::default());
    link.inbox.progress().insert(handle.progress_token.clone(), reporter);
    let mut pending = Pending { link, handle: None, answered: false };
    let handle = pending.handle.insert(handle);

    let started = Instant::now();
    let (mut deadline, mut cap) = (started + timeout, started + timeout * PROGRESS_CAP);
    let outcome = loop {
        tokio::select! {
            biased;
            outcome = &mut handle.rx => break outcome.unwrap_or(Err(ServiceError::TransportClosed)),
            Ok(()) = progress.changed() => {
                deadline = cap.min(Instant::now() + timeout);
                if let Some(report) = &options.on_progress {
                    report(progress.borrow_and_update().clone());
                }
            }
            () = tokio::time::sleep_until(deadline) => {
                if !link.inbox.questions.is_asking(options.questioner.as_ref()) {
                    return Err(Failure::Final(Trouble::Timeout(if deadline == cap { cap - started } else { timeout })));
                }
                deadline += timeout;
                cap += timeout;
            }
        }
    };
    pending.answered = true;
    match outcome {
        Ok(ServerResult::CustomResult(result)) => Ok(result.0),
        Ok(result) => Ok(json!(result)),
        Err(ServiceError::McpError(error)) if error.code.0 == REPLY_LOST => {
            Err(Failure::Final(Trouble::Lost(format!(" ({})", error.message))))
        }
        Err(error) => Err(broken(error)),
    }
}
