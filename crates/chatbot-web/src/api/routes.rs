//! The routes, each behind the key.

use super::{
    error::error_response,
    turn::{Format, answer},
};
use crate::{failure::Failure, site::Site, visitor::Visitor};
use axum::{
    Extension, Json, Router,
    extract::{Path, Request, State},
    http::StatusCode,
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::{Value, json};
use std::sync::Arc;

const ROUTES: &str =
    "this server has POST /v1/chat/completions, POST /v1/responses and GET /v1/models";

pub(crate) fn router(site: &Arc<Site>) -> Router {
    Router::new()
        .route(
            "/chat/completions",
            post(|visitor, headers, body| answer(Format::Completion, visitor, headers, body)),
        )
        .route(
            "/responses",
            post(|visitor, headers, body| answer(Format::Response, visitor, headers, body)),
        )
        .route("/models", get(list_models))
        .route("/models/{*id}", get(one_model))
        .fallback(async || error_response(&Failure::not_found(ROUTES)))
        .method_not_allowed_fallback(async || {
            error_response(&Failure::new(StatusCode::METHOD_NOT_ALLOWED, ROUTES))
        })
        .layer(middleware::from_fn_with_state(site.clone(), authenticate))
}

async fn authenticate(State(site): State<Arc<Site>>, mut request: Request, next: Next) -> Response {
    match Visitor::with_key(&site, request.headers()).await {
        Ok(visitor) => {
            request.extensions_mut().insert(visitor);
            next.run(request).await
        }
        Err(failure) => error_response(&site.shown(failure)),
    }
}

async fn models(visitor: &Visitor) -> Vec<Value> {
    let entry = |id, owner| json!({"id": id, "object": "model", "created": 0, "owned_by": owner});
    let labels = visitor.site.model_labels(visitor.transcripts()).await;
    let mut models = Vec::from_iter(labels.into_iter().map(|label| entry(label, "provider")));
    models.extend(visitor.site.agent_names().into_iter().map(|name| entry(name, "agent")));
    models
}

async fn list_models(Extension(visitor): Extension<Visitor>) -> Json<Value> {
    Json(json!({"object": "list", "data": models(&visitor).await}))
}

async fn one_model(Extension(visitor): Extension<Visitor>, Path(id): Path<String>) -> Response {
    match models(&visitor).await.into_iter().find(|model| model["id"] == id) {
        Some(model) => Json(model).into_response(),
        None => {
            error_response(&Failure::not_found("there is no such model; GET /v1/models lists them"))
        }
    }
}
