//! HTTP clients that are set up alike, and errors that are safe to show.

use reqwest::{
    Url,
    redirect::{Action, Attempt, Policy},
};
use rustls::crypto::CryptoProvider;
use std::{error::Error, net::IpAddr, sync::Arc, time::Duration};

const CONNECT_TIME: Duration = Duration::from_secs(15);
const REDIRECTS: usize = 5;

pub fn is_loopback(url: &str) -> bool {
    let Ok(url) = Url::parse(url) else { return false };
    let Some(host) = url.host_str() else { return false };

    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback(),
        Err(_) => host == "localhost",
    }
}

/// Whether what is sent there crosses a network unencrypted.
pub fn is_in_the_clear(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| url.scheme() == "http") && !is_loopback(url)
}

/// What someone means by an address to listen on. A bare port is on loopback, and of a name's
/// addresses an IPv4 one is preferred.
pub fn listening_address(address: &str) -> Option<std::net::SocketAddr> {
    use std::net::{SocketAddr, ToSocketAddrs};
    if let Ok(port) = address.trim_start_matches(':').parse() {
        return Some(SocketAddr::from(([127, 0, 0, 1], port)));
    }
    address.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6)
}

/// The URL without its user, password and query, which may hold secrets.
pub fn shown_url(url: &str) -> String {
    match Url::parse(url) {
        Ok(url) => format!("{}{}", url.origin().ascii_serialization(), url.path()),
        Err(_) => "(an invalid URL)".into(),
    }
}

/// A client for `url`'s origin. It follows no redirect to another, so no header can leak there.
pub fn http_client(url: &str) -> reqwest::Result<reqwest::Client> {
    client_builder(url).redirect(Policy::custom(follow_within_origin)).build()
}

fn follow_within_origin(attempt: Attempt) -> Action {
    if attempt.previous().len() > REDIRECTS {
        return attempt.error("it redirects in a loop");
    }
    if let Some(first) = attempt.previous().first()
        && first.origin() == attempt.url().origin()
    {
        return attempt.follow();
    }

    let target = shown_url(attempt.url().as_str());
    attempt.error(format!(
        "it redirects to {target}, another origin; configure that address if you trust it"
    ))
}

/// The start of a client for `url`.
/// It honours `SSL_CERT_FILE`, and the proxy variables except for loopback.
pub fn client_builder(url: &str) -> reqwest::ClientBuilder {
    crypto_provider();

    let mut builder = reqwest::Client::builder()
        .connect_timeout(CONNECT_TIME)
        // A server that compresses a stream holds its words back.
        .no_gzip()
        .user_agent(concat!("chatbot/", env!("CARGO_PKG_VERSION")));
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if url.starts_with("http://") {
        // Loading the system's certificates costs more than a whole local turn.
        builder = builder.tls_certs_only([]);
    }
    builder
}

/// The root cause of a failed request and what to try, without the URL's secrets.
pub fn explain_http_error(error: &reqwest::Error) -> String {
    let causes: Vec<String> = std::iter::successors(error.source(), |&cause| cause.source())
        .map(ToString::to_string)
        .collect();
    let root = causes.last().map_or("the request failed", String::as_str);
    let place = match error.url() {
        Some(url) => format!(" at {}", shown_url(url.as_str())),
        None => String::new(),
    };

    if any_mentions(&causes, "refused") {
        format!("connection refused{place}; start the server, or check its address and port")
    } else if any_mentions(&causes, "certificate") {
        format!("{root}{place}; if your company has its own CA, set SSL_CERT_FILE to its bundle")
    } else if error.is_connect() {
        format!("cannot connect{place} ({root}); check the address, the network and any proxy")
    } else {
        format!("{root}{place}")
    }
}

fn any_mentions(causes: &[String], word: &str) -> bool {
    causes.iter().any(|cause| cause.to_lowercase().contains(word))
}

/// The one TLS implementation that we use, installed as the default if there is none.
pub fn crypto_provider() -> Arc<CryptoProvider> {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in a fraction of the time"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let _ = provider.clone().install_default();
    provider.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_port_is_on_loopback() {
        for address in ["8080", ":8080", "127.0.0.1:8080"] {
            assert_eq!(listening_address(address).unwrap().to_string(), "127.0.0.1:8080");
        }
        assert_eq!(listening_address("127.0.0.1"), None);
    }
}
