//! Refuses what another site could send through a visitor's browser, and limits what our pages can do.

use axum::{
    extract::{Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use chatbot_http::{AllowedOrigins, answer_allowed_origin};
use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    font-src 'self'; manifest-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; \
    frame-ancestors 'none'";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-dns-prefetch-control", "off"),
    // What was erased must not stay in a browser's cache.
    ("cache-control", "no-store"),
];
const FOREIGN_HOST: &str =
    "this Host is not ours; start the server with --allow-host NAME to accept it";
const FOREIGN_ORIGIN: &str = "requests from other sites are refused; \
    start the server with --allow-origin ORIGIN to let one use the API";

/// Among the extensions of a request that came over our own TLS.
#[derive(Clone)]
pub(crate) struct Encrypted;

pub(crate) struct Gate {
    address: SocketAddr,
    /// Names, with a port unless it is the usual one, in lower case.
    hosts: Vec<String>,
    origins: AllowedOrigins,
}

enum Caller {
    /// Or a program.
    OwnSite,
    AllowedSite,
}

/// The middleware.
pub(crate) async fn guard(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    let mut response = match gate.check(&request) {
        Ok(Caller::OwnSite) => next.run(request).await,
        Ok(Caller::AllowedSite) => answer_allowed_origin(request, next).await,
        Err(message) => {
            let error = serde_json::json!({"message": message, "type": "permission_error"});
            (StatusCode::FORBIDDEN, axum::Json(serde_json::json!({"error": error}))).into_response()
        }
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

impl Gate {
    pub fn new(address: SocketAddr, hosts: &[String], origins: &[String]) -> Self {
        let hosts = hosts.iter().map(|host| host.to_lowercase()).collect();
        Self { address, hosts, origins: AllowedOrigins::new(origins) }
    }

    fn check(&self, request: &Request) -> Result<Caller, &'static str> {
        let headers = request.headers();
        let text = |value: &HeaderValue| value.to_str().unwrap_or("?").to_lowercase();
        let hosts = Vec::from_iter(headers.get_all(header::HOST).iter().map(text));
        let [host] = hosts.as_slice() else { return Err(FOREIGN_HOST) };
        if !self.is_ours(host) {
            return Err(FOREIGN_HOST);
        }

        // The page's routes take a cookie, which the browser would send along. The API's take only the key.
        let origins = Vec::from_iter(headers.get_all(header::ORIGIN));
        if request.uri().path().starts_with("/v1/")
            && matches!(origins[..], [origin] if self.origins.contains(origin))
        {
            return Ok(Caller::AllowedSite);
        }
        for origin in origins.into_iter().map(text) {
            let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
            if authority != Some(host) {
                return Err(FOREIGN_ORIGIN);
            }
        }

        // A page on another port gets our cookie sent along, and names no origin for a GET.
        let has = |name: &str, value: &str| headers.get(name).is_some_and(|given| given == value);
        let is_foreign = has("sec-fetch-site", "same-site") || has("sec-fetch-site", "cross-site");
        let follows_link = request.method() == Method::GET && has("sec-fetch-dest", "document");
        if is_foreign && !follows_link { Err(FOREIGN_ORIGIN) } else { Ok(Caller::OwnSite) }
    }

    fn is_ours(&self, host: &str) -> bool {
        if self.hosts.iter().any(|allowed| allowed == host) {
            return true;
        }
        let (name, port) = match host.rsplit_once(':') {
            Some((name, port)) if !port.ends_with(']') => (name, port.parse().ok()),
            _ => (host, Some(80)),
        };
        // Rebinding takes a name, so any address will do when we listen on all.
        let own = self.address.ip();
        let is_own_address = name
            .trim_matches(['[', ']'])
            .parse::<IpAddr>()
            .is_ok_and(|address| address == own || address.is_loopback() || own.is_unspecified());
        port == Some(self.address.port()) && (name == "localhost" || is_own_address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_names_and_port_are_ours() {
        let gate = Gate::new(([127, 0, 0, 1], 8765).into(), &["Chat.example.com".to_owned()], &[]);
        for host in ["localhost:8765", "127.0.0.1:8765", "[::1]:8765", "chat.example.com"] {
            assert!(gate.is_ours(host), "{host}");
        }
        for host in
            ["localhost:8766", "localhost", "[::1]", "192.0.2.1:8765", "localhost.example.com:8765"]
        {
            assert!(!gate.is_ours(host), "{host}");
        }
    }
}
