//! `POST /v1/chat/completions`: from a request to its turn.

use super::{error::error_response, reply::Completion, request::CompletionRequest};
use crate::{
    failure::{Failure, Result},
    running::{self, Job},
    turn::Audience,
    visitor::Visitor,
};
use axum::{
    Extension,
    body::Body,
    http::{HeaderMap, HeaderValue, StatusCode},
    response::Response,
};
use chatbot_engine::{Access, Chat, ChatOptions, Exchange, Recall};
use chatbot_http::{BodyError, read_body};
use session_core::{SessionId, limits::MIB, value_limit};

const BODY_BYTES: usize = 32 * MIB;
const SESSION_HEADER: &str = "x-chatbot-session";
const USER_HEADER: &str = "x-openwebui-user-id";
/// Open WebUI asks for titles, tags and follow-ups in requests of their own, which begin so.
const SIDE_REQUEST: &str = "### Task:";

pub(super) async fn complete(
    Extension(visitor): Extension<Visitor>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    // A caller that hangs up must not leave a session half made.
    let starting = tokio::spawn(start(visitor.clone(), headers, body));
    let (completion, session) = match starting.await.unwrap_or_else(|crash| Err(crash.into())) {
        Ok(started) => started,
        Err(failure) => return error_response(&visitor.site.shown(failure)),
    };
    let mut response = completion.respond().await;
    if let Some(id) = session.and_then(|id| HeaderValue::try_from(id.to_string()).ok()) {
        response.headers_mut().insert(SESSION_HEADER, id);
    }
    response
}

async fn start(
    visitor: Visitor,
    headers: HeaderMap,
    body: Body,
) -> Result<(Completion, Option<SessionId>)> {
    visitor.require(Access::Write)?;
    // A body that is only half sent must not take a turn's place.
    let body =
        read_body(body, BODY_BYTES, &visitor.account.body_bytes).await.map_err(failure_of)?;
    let mut claim = visitor.claim(Audience::Program)?;
    value_limit::check(&body.bytes)
        .map_err(|cause| Failure::new(StatusCode::PAYLOAD_TOO_LARGE, cause.to_string()))?;
    let mut request = CompletionRequest::read(&body.bytes)?;
    drop(body);

    let mut exchange = std::mem::take(&mut request.exchange);
    exchange.session = named_session(&headers)?;
    exchange.user = named_user(&exchange, &headers);

    let mut options = chat_options(&visitor, &request)?;
    if is_side_request(&exchange) {
        exchange.is_unstored = true;
        options.recall = Some(Recall::Off);
    }
    let engine = &visitor.site.engine;
    let model = Chat::first_model(engine, visitor.transcripts(), options.clone())?;
    if let Some(field) = model.unmet(&exchange.program.demands) {
        let message = format!(
            "{} cannot honour \"{field}\"; leave it out, or choose another model",
            model.label()
        );
        return Err(Failure::in_field(&field, message));
    }
    options.model = Some(model.label().to_owned());

    let is_stored = !exchange.is_unstored;
    let taking = |id| claim.take(id).is_ok();
    let chat = Chat::for_exchange(engine, visitor.transcripts(), options, exchange, taking).await?;
    let session = is_stored.then(|| chat.id());
    if let Some(id) = session {
        claim.take(id)?;
    }
    let turn = running::start(&visitor, claim, chat, Job::Answer);
    Ok((Completion::new(visitor.site, turn, &request, model.label()), session))
}

fn failure_of(error: BodyError) -> Failure {
    match error {
        BodyError::TooLarge => Failure::too_large("the request", BODY_BYTES),
        BodyError::TooSlow => Failure::new(StatusCode::REQUEST_TIMEOUT, error.to_string()),
        BodyError::CutOff => Failure::invalid(error.to_string()),
        BodyError::NoRoom => Failure::too_many(error.to_string()),
    }
}

fn named_session(headers: &HeaderMap) -> Result<Option<SessionId>> {
    let Some(named) = headers.get(SESSION_HEADER).filter(|named| !named.is_empty()) else {
        return Ok(None);
    };
    match named.to_str().ok().and_then(|id| id.parse().ok()) {
        Some(id) if id != SessionId::MEMORIES => Ok(Some(id)),
        _ => Err(Failure::invalid(
            "X-Chatbot-Session must be the id that an earlier reply gave in that header",
        )),
    }
}

/// A program may name the person in any of three ways, and two requests must agree in all.
fn named_user(exchange: &Exchange, headers: &HeaderMap) -> Option<String> {
    let field = |name: &str| exchange.program.demands.parameters.get(name)?.as_str();
    let header = headers.get(USER_HEADER).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let names = [field("user"), field("safety_identifier"), header.as_deref()];
    names.iter().any(Option::is_some).then(|| serde_json::json!(names).to_string())
}

fn chat_options(visitor: &Visitor, request: &CompletionRequest) -> Result<ChatOptions> {
    let site = &visitor.site;
    let mut options = site.options.chat.clone();
    options.sampling = request.sampling.or(&options.sampling);
    if site.engine.config().agents.contains_key(&request.model) {
        options.agent = Some(request.model.clone());
    } else if !["", "default"].contains(&request.model.as_str()) {
        options.model = Some(site.model(&request.model, visitor.transcripts())?.label().to_owned());
    }
    Ok(options)
}

fn is_side_request(exchange: &Exchange) -> bool {
    matches!(exchange.messages.as_slice(), [only]
        if only.content.starts_with(SIDE_REQUEST) && only.content.contains("<chat_history>"))
}
