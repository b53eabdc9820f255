//! HTTP clients that are set up alike, and errors that are safe to show.

use reqwest::{Url, redirect::Policy};
use std::{error::Error, net::IpAddr, time::Duration};

/// Whether the URL names this machine.
pub fn is_loopback(url: &str) -> bool {
    let host =
        Url::parse(url).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

/// The URL without its user, password and query, which may hold secrets.
pub fn shown_url(url: &str) -> String {
    Url::parse(url).map_or_else(
        |_| "(an invalid URL)".into(),
        |url| format!("{}{}", url.origin().ascii_serialization(), url.path()),
    )
}

/// A client for `url`'s origin. It follows no redirect to another, so no header can leak there.
pub fn http_client(url: &str) -> reqwest::Result<reqwest::Client> {
    let same_origin = Policy::custom(|attempt| match attempt.previous() {
        earlier if earlier.len() > 5 => attempt.error("it redirects in a loop"),
        [first, ..] if first.origin() == attempt.url().origin() => attempt.follow(),
        _ => {
            let target = shown_url(attempt.url().as_str());
            attempt.error(format!(
                "it redirects to {target}, another origin; configure that address if you trust it"
            ))
        }
    });
    client_builder(url).redirect(same_origin).build()
}

/// It honours the proxy variables except for loopback, and `SSL_CERT_FILE`.
pub fn client_builder(url: &str) -> reqwest::ClientBuilder {
    crypto_provider();
    let mut builder = reqwest::Client::builder()
        .connect_timeout(Duration::from_secs(15))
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
    let place =
        error.url().map(|url| format!(" at {}", shown_url(url.as_str()))).unwrap_or_default();
    let mentions = |word: &str| causes.iter().any(|cause| cause.to_lowercase().contains(word));
    if mentions("refused") {
        format!("connection refused{place}; start the server, or check its address and port")
    } else if mentions("certificate") {
        format!("{root}{place}; if your company has its own CA, set SSL_CERT_FILE to its bundle")
    } else if error.is_connect() {
        format!("cannot connect{place} ({root}); check the address, the network and any proxy")
    } else {
        format!("{root}{place}")
    }
}

/// The one TLS implementation that we use, installed as the default if there is none.
pub fn crypto_provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in a fraction of the time"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let _ = provider.clone().install_default();
    provider.into()
}
