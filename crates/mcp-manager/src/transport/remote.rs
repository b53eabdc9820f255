//! What both HTTP transports need to reach a server.

use crate::context::ServerContext;
use http::{HeaderMap, HeaderName, HeaderValue};
use rmcp::transport::auth::AuthClient;
use std::{collections::BTreeMap, sync::Arc};
use tokio_util::sync::CancellationToken;

/// One attempt's way to a server over HTTP.
#[derive(Clone)]
pub(crate) struct Remote {
    pub context: Arc<ServerContext>,
    pub url: String,
    pub headers: HeaderMap,
    pub client: reqwest::Client,
    pub auth: Option<AuthClient<reqwest::Client>>,
    /// Tells the supervisor to connect anew.
    pub lost: CancellationToken,
}

/// The configured headers, marked so that their values are never logged.
pub(crate) fn header_map(configured: &BTreeMap<String, String>) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (name, value) in configured {
        let parsed_name: HeaderName = name.parse().map_err(|_| invalid_header(name))?;
        let mut value: HeaderValue = value.trim().parse().map_err(|_| invalid_header(name))?;
        value.set_sensitive(true);
        headers.append(parsed_name, value);
    }
    Ok(headers)
}

fn invalid_header(name: &str) -> String {
    format!("the header \"{name}\" holds a character that a header cannot; correct it")
}
