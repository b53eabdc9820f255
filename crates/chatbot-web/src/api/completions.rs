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
    response::{IntoResponse, Response},
};
use chatbot_engine::{Access, Chat, ChatOptions, Exchange, Projects, Recall};
use chatbot_http::{BodyError, read_body};
use session_core::{SessionId, limits::MIB, value_limit};

const BODY_BYTES: usize = 32 * MIB;
const SESSION_HEADER: &str = "x-chatbot-session";
const PROJECT_HEADER: &str = "x-chatbot-project";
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
    match starting.await.unwrap_or_else(|crash| Err(crash.into())) {
        Ok((completion, place)) => (place, completion.respond().await).into_response(),
        Err(failure) => error_response(&visitor.site.shown(failure)),
    }
}

/// Also returns the headers that say where the chat is.
async fn start(
    visitor: Visitor,
    headers: HeaderMap,
    body: Body,
) -> Result<(Completion, HeaderMap)> {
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
    exchange.projects = named_projects(&visitor, &exchange, &headers).await?;

    let mut options = chat_options(&visitor, &request)?;
    if is_side_request(&exchange) {
        exchange.is_unstored = true;
        options.recall = Some(Recall::Off);
    }
    let engine = &visitor.site.engine;
    let model = Chat::first_model(
        engine,
        visitor.transcripts(),
        options.clone(),
        exchange.projects.leading(),
    )?;
    if let Some(field) = model.unmet(&exchange.program.demands) {
        let message = format!(
            "{} cannot honour \"{field}\"; leave it out, or choose another model",
            model.label()
        );
        return Err(Failure::in_field(&field, message));
    }
    options.model = Some(model.label().to_owned());

    let is_stored = !exchange.is_unstored;
    let mut place = HeaderMap::new();
    if let Some(name) =
        HeaderValue::try_from(&exchange.projects.own.name).ok().filter(|name| !name.is_empty())
    {
        place.insert(PROJECT_HEADER, name);
    }
    if let Some(id) = exchange.session.filter(|_| is_stored) {
        visitor.account.turns.wait_for_lookups(id).await;
        claim.take(id)?;
    }
    let taking = |id| claim.take(id).is_ok();
    let chat = Chat::for_exchange(engine, visitor.transcripts(), options, exchange, taking).await?;
    if is_stored {
        claim.take(chat.id())?;
        place.insert(
            SESSION_HEADER,
            HeaderValue::try_from(chat.id().to_string()).map_err(Failure::internal)?,
        );
    }
    let turn = running::start(&visitor, claim, chat, Job::Answer);
    Ok((Completion::new(visitor.site, turn, &request, model.label()), place))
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
        Some(id) if SessionId::is_chat(id) => Ok(Some(id)),
        _ => Err(Failure::invalid(
            "X-Chatbot-Session must be the id that an earlier reply gave in that header",
        )),
    }
}

/// A program may name the person in any of three ways.
async fn named_projects(
    visitor: &Visitor,
    exchange: &Exchange,
    headers: &HeaderMap,
) -> Result<Projects> {
    // Some clients send a header in Latin-1, and two names must never come to one.
    let header = |name: &str| {
        let bytes = headers.get(name).filter(|value| !value.is_empty())?.as_bytes();
        Some(
            str::from_utf8(bytes)
                .map_or_else(|_| bytes.iter().copied().map(char::from).collect(), str::to_owned),
        )
    };
    let field = |name: &str| exchange.program.demands.parameters.get(name)?.as_str();
    let (project, from_header) = (header(PROJECT_HEADER), header(USER_HEADER));
    let project = project.as_deref().or(visitor.site.options.chat.project.as_deref());
    let end_user = [field("user"), field("safety_identifier"), from_header.as_deref()]
        .map(Option::unwrap_or_default);
    Ok(Projects::settle(visitor.transcripts(), project, &end_user, exchange.session).await?)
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
