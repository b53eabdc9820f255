//! The page's addresses, and what all of its requests go through.

use super::{
    actions, assets, chat, details, downloads, erasing, frame, listing, live, login, memories,
    projects, receiving, search, sending, setup,
};
use crate::{failure::Failure, site::Site, visitor::Visitor};
use axum::{
    Router,
    extract::{DefaultBodyLimit, FromRequestParts, Request, State},
    http::{Method, StatusCode, request::Parts},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use session_core::limits::MESSAGE_BYTES;
use std::sync::Arc;
use tower_http::{compression::CompressionLayer, timeout::RequestBodyTimeoutLayer};

/// A form may spell each byte of a message with three.
const FORM_BYTES: usize = 3 * MESSAGE_BYTES;
const LOGIN_FORM_BYTES: usize = 16 * 1_024;

pub(crate) fn router(site: &Arc<Site>) -> Router {
    let log_in = post(login::log_in).layer(DefaultBodyLimit::max(LOGIN_FORM_BYTES));
    Router::new()
        .route("/", get(chat::new_chat))
        .route("/assets/{version}/{name}", get(assets::asset))
        .route("/login", log_in.get(login::by_link))
        .route("/logout", post(login::log_out))
        .route("/send", post(sending::send))
        .route("/files", post(receiving::attach))
        .route("/models", get(chat::models))
        .route("/s/{id}", get(chat::latest))
        .route("/s/{id}/live", get(live::follow))
        .route("/s/{id}/version", get(chat::version))
        .route("/s/{id}/details", get(details::show).post(details::change))
        .route("/s/{id}/do/{action}", post(actions::act))
        .route("/s/{id}/{index}", get(chat::at_message))
        .route("/s/{id}/{index}/recalled", get(memories::recalled))
        .route("/s/{id}/{index}/text", get(downloads::text))
        .route("/s/{id}/{index}/files/{place}", get(downloads::attachment))
        .route("/projects", get(projects::list).post(projects::add))
        .route("/p/{id}", get(projects::show).post(projects::change))
        .route("/p/{id}/files", post(receiving::attach_to_project))
        .route("/sessions", get(listing::all))
        .route("/search", get(search::search))
        .route("/memories", get(memories::list).post(memories::remember))
        .route("/noticed", post(memories::review))
        .route("/erase", get(erasing::ask).post(erasing::erase))
        .route("/export", get(downloads::export))
        .route("/import", get(receiving::import_state).post(receiving::import))
        .route("/setup", get(setup::show).post(setup::save))
        .fallback(async || Failure::not_found("there is no page at this address"))
        .layer(DefaultBodyLimit::max(FORM_BYTES))
        // An upload may take longer than other bodies, so it is its pauses that are limited.
        .layer(RequestBodyTimeoutLayer::new(chatbot_http::BODY_TIME))
        .layer(middleware::from_fn_with_state(site.clone(), answer))
        .layer(CompressionLayer::new())
        .with_state(site.clone())
}

/// Runs a change to its end even if the tab is closed, and gives a failure its page.
async fn answer(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let changes = request.method() == Method::POST;
    let return_to = if changes { "/".to_owned() } else { request.uri().to_string() };
    let mut response = if changes {
        site.tasks.spawn(next.run(request)).await.map_err(Failure::from).into_response()
    } else {
        next.run(request).await
    };

    if response.status() == StatusCode::PAYLOAD_TOO_LARGE
        && response.extensions().get::<Failure>().is_none()
    {
        response = Failure::too_large("the text", MESSAGE_BYTES).into_response();
    }
    let Some(failure) = response.extensions_mut().remove::<Failure>() else { return response };
    let status = failure.status;
    let page = match status {
        StatusCode::UNAUTHORIZED => login::form(&site, &return_to, None),
        _ => frame::failure_page(&site.shown(failure)),
    };
    (status, page).into_response()
}

impl IntoResponse for Failure {
    /// [`answer`] writes the body, since it knows who may see what.
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

impl FromRequestParts<Arc<Site>> for Visitor {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> Result<Self, Failure> {
        let chat = parts
            .uri
            .path()
            .strip_prefix("/s/")
            .and_then(|rest| rest.split('/').next()?.parse().ok());
        Ok(Self::with_cookie_or_key(site, &parts.headers).await?.about_chat(chat).await)
    }
}
