//! The page's addresses, and what all of its requests go through.

use super::{
    actions, assets, chat, details, dictation, downloads, erasing, finding, frame, live, login,
    memories, models, projects, receiving, sending,
    settings::{self, phone, providers, replies, speech, tools},
    sources,
};
use crate::{accounts::wrong_key, failure::Failure, site::Site, visitor::Visitor};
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
/// The script says in this header whose screen it has.
const ACCOUNT: &str = "x-chatbot-account";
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
        .route("/files/link", get(receiving::ask_for_link).post(receiving::attach_link))
        .route("/dictation", post(dictation::transcribe))
        .route("/models", get(models::picker))
        .route("/version", get(frame::version))
        .merge(chat_routes())
        .route("/withhold", post(sources::withhold))
        .route("/projects", get(projects::list).post(projects::add))
        .route("/projects/new", get(projects::ask_for_new))
        .route("/p/{id}", get(projects::show).post(projects::change))
        .route("/p/{id}/menu", get(projects::show_menu))
        .route("/p/{id}/edit", get(projects::edit))
        .route("/p/{id}/files", post(receiving::attach_to_project))
        .route("/sessions", get(finding::screen))
        .route("/search", get(finding::screen))
        .route("/search/quick", get(finding::quick))
        .route("/memories", get(memories::list).post(memories::remember))
        .route("/noticed", post(memories::review))
        .route("/erase", get(erasing::ask).post(erasing::erase))
        .route("/export", get(downloads::export))
        .route("/import", get(receiving::import_state).post(receiving::import))
        .route("/phone.crt", get(phone::certificate))
        .nest("/setup", settings_routes())
        .fallback(async || Failure::not_found("there is no page at this address"))
        .layer(DefaultBodyLimit::max(FORM_BYTES))
        // An upload may take longer than other bodies, so it is its pauses that are limited.
        .layer(RequestBodyTimeoutLayer::new(chatbot_http::BODY_TIME))
        .layer(middleware::from_fn_with_state(site.clone(), answer))
        .layer(CompressionLayer::new())
        .with_state(site.clone())
}

fn chat_routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/s/{id}", get(chat::latest))
        .route("/s/{id}/live", get(live::follow))
        .route("/s/{id}/menu", get(details::show_menu))
        .route("/s/{id}/rename", get(details::rename))
        .route("/s/{id}/move", get(details::choose_project))
        .route("/s/{id}/export", get(details::choose_format))
        .route("/s/{id}/details", get(details::show).post(details::change))
        .route("/s/{id}/do/{action}", post(actions::act))
        .route("/s/{id}/{index}", get(chat::at_message))
        .route("/s/{id}/{index}/edit", get(chat::editor))
        .route("/s/{id}/{index}/menu", get(chat::message_menu))
        .route("/s/{id}/{index}/chips", get(sources::chips))
        .route("/s/{id}/{index}/sources", get(sources::list))
        .route("/s/{id}/{index}/text", get(downloads::text))
        .route("/s/{id}/{index}/files/{place}", get(downloads::attachment))
}

fn settings_routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/", get(settings::show).post(providers::save))
        .route("/providers/key", get(providers::ask_for_key))
        .route("/providers/server", get(providers::ask_for_server))
        .route("/providers/health", get(providers::health))
        .route("/providers/remove", get(providers::ask_to_remove).post(providers::remove))
        .route("/tools", get(tools::ask_for_server).post(tools::add))
        .route("/tools/health", get(tools::health))
        .route("/tools/login", post(tools::log_in))
        .route("/tools/remove", get(tools::ask_to_remove).post(tools::remove))
        .route("/tools/withdraw", post(tools::withdraw))
        .route("/memory", post(settings::save_memory))
        .route("/instructions", get(replies::ask_for_instructions).post(replies::save_instructions))
        .route("/window", get(replies::ask_for_window).post(replies::save_window))
        .route("/speech", get(speech::ask).post(speech::save))
        .route("/phone", post(phone::open))
        .route("/phone/close", post(phone::close))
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

    let failure = match (response.extensions_mut().remove::<Failure>(), response.status()) {
        (Some(failure), _) => failure,
        (None, StatusCode::PAYLOAD_TOO_LARGE) => Failure::too_large("the text", MESSAGE_BYTES),
        // The framework's own words for these are a programmer's.
        (None, status @ (StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY)) => {
            Failure::new(status, "that address is not complete, or is out of date")
        }
        (None, _) => return response,
    };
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
        let mut visitor = Self::with_cookie_or_key(site, &parts.headers).await?;
        if let Some(account) = parts.headers.get(ACCOUNT) {
            // Someone else has logged in since that tab was opened, and all tabs share the cookie.
            if *account != visitor.account.label {
                return Err(wrong_key());
            }
            visitor.is_script = true;
        }
        if parts.method == Method::POST {
            visitor.note_change();
        }
        Ok(visitor.about_chat(chat).await)
    }
}
