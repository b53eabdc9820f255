//! Trading a key, or the printed link, for a cookie.

use super::{
    assets,
    frame::{Page, render},
};
use crate::{
    accounts::LOGIN_TIME,
    failure::Result,
    gate::Encrypted,
    site::Site,
    visitor::{Visitor, cookie_in},
};
use askama::Template;
use axum::{
    Form,
    extract::{Query, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use serde::Deserialize;
use std::sync::Arc;

const USED_LINK: &str = "That link has been used, or is too old. Log in with the key instead.";
const WRONG_KEY: &str = "That is not right. Check it, and try again.";

#[derive(Template)]
#[template(path = "login.html")]
struct LoginPage<'a> {
    is_team: bool,
    return_to: &'a str,
    problem: Option<&'a str>,
}

#[derive(Deserialize)]
pub(super) struct Link {
    code: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Login {
    key: String,
    #[serde(default)]
    return_to: String,
}

pub(super) fn form(site: &Site, return_to: &str, problem: Option<&str>) -> Result<Page> {
    render(&LoginPage { is_team: site.accounts.is_team(), return_to, problem })
}

pub(super) async fn by_link(
    State(site): State<Arc<Site>>,
    Query(link): Query<Link>,
    request: Parts,
) -> Result<Response> {
    if let Some(key) = link.code.as_ref().and_then(|code| site.accounts.redeem(code)) {
        return admit(&site, &request, &key, "/").await;
    }
    if Visitor::with_cookie_or_key(&site, &request.headers).await.is_ok() {
        return Ok(Redirect::to("/").into_response());
    }
    if link.code.is_some() {
        return Ok((StatusCode::UNAUTHORIZED, form(&site, "/", Some(USED_LINK))).into_response());
    }
    Ok(form(&site, "/", None).into_response())
}

pub(super) async fn log_in(
    State(site): State<Arc<Site>>,
    request: Parts,
    Form(login): Form<Login>,
) -> Result<Response> {
    let return_to = if is_own_path(&login.return_to) { login.return_to.as_str() } else { "/" };
    match admit(&site, &request, &login.key, return_to).await {
        Err(failure) if failure.status == StatusCode::UNAUTHORIZED => {
            Ok((failure.status, form(&site, return_to, Some(WRONG_KEY))).into_response())
        }
        response => response,
    }
}

pub(super) async fn log_out(State(site): State<Arc<Site>>, headers: HeaderMap) -> Response {
    if let Some(cookie) = cookie_in(&site, &headers) {
        site.accounts.log_out(cookie);
    }
    let cookie = format!("{}=; Path=/; Max-Age=0", site.cookie_name);
    ([(header::SET_COOKIE, cookie)], Redirect::to("/login")).into_response()
}

async fn admit(site: &Site, request: &Parts, key: &str, return_to: &str) -> Result<Response> {
    let value = site.accounts.log_in(key).await?;
    let seconds = LOGIN_TIME.as_secs();
    let mut cookie =
        format!("{}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax", site.cookie_name);
    let says_https = |name| {
        request.headers.get(name).is_some_and(|value| value.as_bytes().starts_with(b"https"))
    };
    let is_encrypted = request.extensions.get::<Encrypted>().is_some();
    if is_encrypted || says_https("origin") || says_https("x-forwarded-proto") {
        cookie += "; Secure";
    }
    Ok(([(header::SET_COOKIE, cookie)], Redirect::to(return_to)).into_response())
}

/// A browser takes `//` and `/\` for the start of another site's name.
fn is_own_path(path: &str) -> bool {
    let is_plain = path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    is_plain && path.starts_with('/') && !path.starts_with("//")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_never_leads_to_another_site() {
        assert!(is_own_path("/search?q=tea"));
        for path in
            ["", "//example.com", "/\\example.com", "/\t/example.com", "https://example.com"]
        {
            assert!(!is_own_path(path), "{path}");
        }
    }
}
