//! From a request to its turn.

use super::{
    chunks::ChunkWriter,
    error::{PREVIOUS_RESPONSE, error_response},
    files,
    reply::{Reply, Writer},
    request::{ApiRequest, fields_in},
    responses::{self, EventWriter},
};
use crate::{
    failure::{Failure, Result},
    running::{self, Job},
    turn::Audience,
    turns::Claim,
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
use chatbot_models::Feature;
use session_core::{Role, SessionId, limits::MIB, value_limit};
use std::mem::take;

const BODY_BYTES: usize = 32 * MIB;
const SESSION_HEADER: &str = "x-chatbot-session";
const PROJECT_HEADER: &str = "x-chatbot-project";
const USER_HEADER: &str = "x-openwebui-user-id";
/// Open WebUI asks for titles, tags and follow-ups in requests of their own, which begin so.
const SIDE_REQUEST: &str = "### Task:";

#[derive(Clone, Copy)]
pub(super) enum Format {
    Completion,
    Response,
}

pub(super) async fn answer(
    format: Format,
    Extension(visitor): Extension<Visitor>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    // A caller that hangs up must not leave a session half made.
    let starting = tokio::spawn(start(format, visitor.clone(), headers, body));
    match starting.await.unwrap_or_else(|crash| Err(crash.into())) {
        Ok((reply, place)) => (place, reply.respond().await).into_response(),
        Err(failure) => error_response(&visitor.site.shown(failure)),
    }
}

/// Also returns the headers that say where the chat is.
async fn start(
    format: Format,
    visitor: Visitor,
    headers: HeaderMap,
    body: Body,
) -> Result<(Reply, HeaderMap)> {
    visitor.require(Access::Write)?;
    // A body that is only half sent must not take a turn's place.
    let body =
        read_body(body, BODY_BYTES, &visitor.account.body_bytes).await.map_err(failure_of)?;
    let mut claim = visitor.claim(Audience::Program)?;
    value_limit::check(&body.bytes)
        .map_err(|cause| Failure::new(StatusCode::PAYLOAD_TOO_LARGE, cause.to_string()))?;
    let fields = fields_in(&body.bytes)?;
    let (mut request, echoed) = match format {
        Format::Completion => (ApiRequest::read(fields)?, None),
        Format::Response => {
            responses::read(fields).map(|(request, echoed)| (request, Some(echoed)))?
        }
    };
    files::attach(&visitor, take(&mut request.files), &mut request.exchange).await?;
    drop(body);

    let (wants_search, has_previous) =
        (request.wants_search(), request.exchange.previous.is_some());
    let opened = open_chat(&visitor, &mut claim, &mut request, &headers).await;
    let (chat, stored_in) = opened.map_err(|failure| match failure.status {
        StatusCode::NOT_FOUND if has_previous => failure.about(PREVIOUS_RESPONSE),
        _ => failure,
    })?;

    let mut place = HeaderMap::new();
    if let Some(name) =
        HeaderValue::try_from(&chat.project().name).ok().filter(|name| !name.is_empty())
    {
        place.insert(PROJECT_HEADER, name);
    }
    if let Some(id) = stored_in {
        place.insert(
            SESSION_HEADER,
            HeaderValue::try_from(id.to_string()).map_err(Failure::internal)?,
        );
    }
    let model = if request.model.is_empty() { chat.model().label() } else { &request.model };
    let writer: Box<dyn Writer> = match echoed {
        None => Box::new(ChunkWriter::new(model, &request)),
        Some(echoed) => Box::new(EventWriter::new(model, echoed, stored_in, wants_search)),
    };
    let turn = running::start(&visitor, claim, chat, Job::Answer);
    Ok((Reply::new(visitor.site, turn, writer, request), place))
}

/// Also returns its session, if it is stored.
async fn open_chat(
    visitor: &Visitor,
    claim: &mut Claim,
    request: &mut ApiRequest,
    headers: &HeaderMap,
) -> Result<(Chat, Option<SessionId>)> {
    let mut options = chat_options(visitor, request)?;
    let mut exchange = take(&mut request.exchange);
    exchange.session = named_session(headers)?.filter(|_| exchange.previous.is_none());
    exchange.projects = named_projects(visitor, &exchange, headers).await?;
    if is_side_request(&exchange) {
        exchange.is_unstored = true;
        (options.recall, options.web) = (Some(Recall::Off), Some(false));
    }
    check_demands(visitor, &options, &exchange).await?;

    let is_stored = !exchange.is_unstored;
    if let Some(id) = exchange.named_session().filter(|_| is_stored) {
        visitor.account.turns.wait_for_lookups(id).await;
    }
    if let Some(id) = exchange.session.filter(|_| is_stored) {
        claim.take(id)?;
    }
    let taking = |id| claim.take(id).is_ok();
    let chat =
        Chat::for_exchange(&visitor.site.engine, visitor.transcripts(), options, exchange, taking)
            .await?;
    let stored_in = is_stored.then(|| chat.id());
    stored_in.map(|id| claim.take(id)).transpose()?;
    Ok((chat, stored_in))
}

async fn check_demands(
    visitor: &Visitor,
    options: &ChatOptions,
    exchange: &Exchange,
) -> Result<()> {
    let (engine, Exchange { projects, program, .. }) = (&visitor.site.engine, exchange);
    let model =
        Chat::first_model(engine, visitor.transcripts(), options.clone(), projects.leading())?;
    if program.demands.features.contains(&Feature::Pdfs) {
        model.ask_for_facts(&mut |_| {}).await;
    }
    if let Some(field) = model.unmet(&program.demands) {
        let message = format!(
            "{} cannot honour \"{field}\"; leave it out, or choose another model",
            model.label()
        );
        return Err(Failure::in_field(&field, message));
    }
    if program.demands.features.contains(&Feature::WebSearch)
        && !engine.searches_web(
            options,
            options.agent.as_deref(),
            projects.guide.iter().chain([&projects.own]),
        )
    {
        return Err(Failure::in_field(
            "web_search",
            "web search is turned off for this project or agent; leave it out",
        ));
    }
    Ok(())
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
    let field = |name: &str| exchange.program.demands.wishes.get(name)?.as_str();
    let (project, from_header) = (header(PROJECT_HEADER), header(USER_HEADER));
    let project = project.as_deref().or(visitor.site.options.chat.project.as_deref());
    let end_user = [field("user"), field("safety_identifier"), from_header.as_deref()]
        .map(Option::unwrap_or_default);
    Ok(Projects::settle(visitor.transcripts(), project, &end_user, exchange.named_session())
        .await?)
}

fn chat_options(visitor: &Visitor, request: &ApiRequest) -> Result<ChatOptions> {
    let site = &visitor.site;
    let mut options = site.options.chat.clone();
    options.sampling = request.sampling.or(&options.sampling);
    if request.wants_search() {
        options.usual_web = Some(true);
    } else if request.forbids_search {
        options.web = Some(false);
    }
    if site.engine.config().agents.contains_key(&request.model) {
        options.agent = Some(request.model.clone());
    } else if !["", "default"].contains(&request.model.as_str()) {
        options.model = Some(site.model(&request.model, visitor.transcripts())?.label().to_owned());
    }
    Ok(options)
}

fn is_side_request(exchange: &Exchange) -> bool {
    let said = Vec::from_iter(
        exchange.messages.iter().filter(|message| message.role != Role::System).take(2),
    );
    matches!(said[..], [only]
        if only.content.starts_with(SIDE_REQUEST) && only.content.contains("<chat_history>"))
}
