//! Refuses what a web page could send through its visitor's browser.

use super::{options::Options, refusal::Refusal};
use axum::{
    Extension,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use chatbot_http::{AllowedOrigins, LocalAddress, answer_allowed_origin};
use http::{HeaderMap, HeaderValue, header};
use std::{net::IpAddr, sync::Arc};

/// The hosts and origins that are allowed beside this machine's own.
pub(super) struct Gate {
    hosts: Vec<String>,
    origins: AllowedOrigins,
    allows_local_pages: bool,
}

/// The middleware.
pub(super) async fn guard(
    State(gate): State<Arc<Gate>>,
    Extension(local_address): Extension<LocalAddress>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    gate.check(request.headers(), local_address)?;
    Ok(answer_allowed_origin(request, next).await)
}

impl Gate {
    pub fn new(options: &Options) -> Self {
        let hosts = options.allow_host.iter().map(|host| host_of(host));
        let origins = AllowedOrigins::new(&options.allow_origin);
        // With no token to ask for, any page on any port could read and delete everything.
        let allows_local_pages = !options.refuse_local_pages && !options.no_auth;
        Self { hosts: hosts.collect(), origins, allows_local_pages }
    }

    fn check(&self, headers: &HeaderMap, local_address: LocalAddress) -> Result<(), Refusal> {
        if !headers.contains_key(header::HOST) {
            return Err(Refusal::ForeignHost);
        }
        for host in headers.get_all(header::HOST) {
            if !self.allows_host(host, local_address) {
                return Err(Refusal::ForeignHost);
            }
        }
        for origin in headers.get_all(header::ORIGIN) {
            if !self.allows_origin(origin, &headers[header::HOST]) {
                return Err(Refusal::ForeignOrigin);
            }
        }
        Ok(())
    }

    fn allows_host(&self, header: &HeaderValue, LocalAddress(own): LocalAddress) -> bool {
        let host = host_of(header.to_str().unwrap_or_default());
        is_loopback(&host) || host.parse() == Ok(own.to_canonical()) || self.hosts.contains(&host)
    }

    fn allows_origin(&self, header: &HeaderValue, host: &HeaderValue) -> bool {
        if self.origins.contains(header) {
            return true;
        }
        let origin = header.to_str().unwrap_or_default().to_lowercase();
        let Some((_scheme, authority)) = origin.split_once("://") else { return false };
        // We serve no page, so only a program names our own port.
        (self.allows_local_pages || host == authority) && is_loopback(&host_of(authority))
    }
}

/// The name or address in lower case, without a port or brackets.
fn host_of(authority: &str) -> String {
    let host = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => authority,
    };
    host.trim_matches(['[', ']']).to_lowercase()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
