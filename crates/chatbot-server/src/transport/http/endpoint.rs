//! The MCP endpoint: who is calling, whether their quota has room, the body, and then rmcp.

use super::{
    auth::{Authentication, Caller},
    quota::{Quota, Quotas},
    refusal::Refusal,
};
use crate::{
    mcp::{Handler, RoomClaim},
    transport::repair::repair_request,
};
use axum::{
    Extension,
    body::Bytes,
    extract::{FromRef, Request, State},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{MethodRouter, any},
};
use chatbot_http::{BodyError, HeldBody, read_body};
use http::header;
use http_body_util::{BodyExt, Full};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use session_core::{limits::MIB, value_limit};
use std::{future::poll_fn, pin::pin, sync::Arc};
use tokio::task::block_in_place;

const BODY_BYTES: usize = 16 * MIB;
const SMALL_BODY_BYTES: usize = 32 * 1024;

type McpService = StreamableHttpService<Handler, NeverSessionManager>;

#[derive(Clone)]
struct Admission {
    authentication: Arc<Authentication>,
    quotas: Arc<Quotas>,
}

impl FromRef<Admission> for Arc<Authentication> {
    fn from_ref(admission: &Admission) -> Self {
        admission.authentication.clone()
    }
}

/// Takes every method, since rmcp answers those that MCP does not use.
pub(super) fn route(
    authentication: Authentication,
    quotas: Quotas,
    handler: Handler,
) -> MethodRouter {
    let admission =
        Admission { authentication: Arc::new(authentication), quotas: Arc::new(quotas) };
    let layers = middleware::from_fn_with_state(admission, admit);
    any(answer).with_state(Arc::new(mcp_service(handler))).layer(layers)
}

fn mcp_service(handler: Handler) -> McpService {
    // With no MCP sessions, any request may go to any replica. The gate checks Host and Origin.
    // Repairing may lengthen a body that was within our limit.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts()
        .with_max_request_body_bytes(2 * BODY_BYTES);
    StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config)
}

/// Passes on a known caller's request, with their sessions and quota in its extensions. It runs
/// before the body is looked at, so a stranger makes us hold nothing.
async fn admit(
    State(admission): State<Admission>,
    Caller(sessions, role): Caller,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let quota = admission.quotas.of(sessions.user());
    let _open_request = quota.admit_request()?;
    request.extensions_mut().insert(sessions);
    request.extensions_mut().insert(role);
    request.extensions_mut().insert(quota.clone());

    Ok(next.run(request).await)
}

async fn answer(
    State(mcp): State<Arc<McpService>>,
    Extension(quota): Extension<Arc<Quota>>,
    request: Request,
) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let HeldBody { bytes: json, room: _room } =
        read_body(body, BODY_BYTES, &quota.body_bytes).await?;
    value_limit::check(&json)?;

    // Workers also bound how many large bodies are held in parsed form.
    let mut worker = Some(quota.wait_for_a_worker().await);
    let claim = RoomClaim::new(
        quota.reply_room.clone(),
        worker.take_if(|_| json.len() <= SMALL_BODY_BYTES),
    );
    head.extensions.insert(claim.clone());
    head.headers.remove(header::CONTENT_LENGTH);

    let repaired = Full::new(Bytes::from(repair_request(json)));
    let mut handling = pin!(mcp.handle(Request::from_parts(head, repaired)));
    let response = poll_fn(|context| {
        // rmcp writes a reply out as JSON right here, and others must not wait for a large one.
        if claim.is_large() {
            block_in_place(|| handling.as_mut().poll(context))
        } else {
            handling.as_mut().poll(context)
        }
    });
    Ok(holding_room(response.await.into_response(), claim).await)
}

/// A reply's bytes, which keep their room for as long as the connection holds any of them.
struct HeldReply {
    json: Bytes,
    _claim: RoomClaim,
}

impl AsRef<[u8]> for HeldReply {
    fn as_ref(&self) -> &[u8] {
        &self.json
    }
}

async fn holding_room(response: Response, claim: RoomClaim) -> Response {
    if !claim.holds_room() {
        return response;
    }
    let (head, body) = response.into_parts();
    let json = body.collect().await.map(|whole| whole.to_bytes()).unwrap_or_default();
    claim.shrink_to(json.len());
    Response::from_parts(head, Bytes::from_owner(HeldReply { json, _claim: claim }).into())
}

impl From<BodyError> for Refusal {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::TooLarge => Self::BodyTooLarge,
            BodyError::TooSlow => Self::BodyTooSlow,
            BodyError::CutOff => Self::BodyCutOff,
            BodyError::NoRoom => Self::OverQuota,
        }
    }
}
