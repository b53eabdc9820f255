//! Letting a phone in, and the QR code that logs it in.

use crate::{
    accounts::login_url,
    failure::{Failure, Result},
    page::frame::{DONE, Page, dialog},
    phone::QrCode,
    site::Site,
    visitor::Visitor,
};
use askama::Template;
use axum::{
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use std::sync::Arc;

#[derive(Template)]
#[template(path = "settings/phone.html")]
struct Invitation {
    link: String,
    code: Option<QrCode>,
    fingerprint: String,
}

/// Each call gives a new link.
pub(crate) async fn open(visitor: Visitor) -> Result<Page> {
    visitor.require_operator()?;
    let door =
        visitor.site.phone.open(None).map_err(|error| Failure::invalid(error.to_string()))?;
    let link = login_url(&door.url, visitor.site.accounts.new_link_code().as_deref());
    let body = Invitation { code: QrCode::of(&link), link, fingerprint: door.fingerprint };
    dialog(&visitor, "Open it on your phone", &body).await
}

pub(crate) async fn close(visitor: Visitor) -> Result<StatusCode> {
    visitor.require_operator()?;
    visitor.site.phone.close();
    Ok(DONE)
}

/// It is no secret, and a phone's installer fetches it with no login.
pub(crate) async fn certificate(State(site): State<Arc<Site>>) -> Result<impl IntoResponse> {
    let door = site.phone.door().ok_or_else(|| Failure::not_found("no phone is let in"))?;
    Ok(([(header::CONTENT_TYPE, "application/x-x509-ca-cert")], door.authority))
}
