//! Whether a server answers, and has anything to offer.

use crate::{catalogue::Catalogue, error::ErrorKind, link::Link, server::Server};
use serde::Serialize;
use std::sync::Arc;
use tokio::time::timeout;

const NO_TOOLS: &str = "0 tools loaded, because it lists none; check its own set-up";

/// The outcome of asking one server for its tools.
#[derive(Clone, Debug, Serialize)]
pub struct Health {
    /// It answered, and has something to offer.
    pub healthy: bool,
    /// How many tools are loaded.
    pub tools: usize,
    /// The cause and what to try. A healthy server has one if a `priority_tools` entry is
    /// unmatched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The error is [`ErrorKind::LoginRequired`].
    #[serde(skip)]
    pub needs_login: bool,
}

pub(crate) async fn check(server: &Server) -> Health {
    let mut outcome = probe(server).await;

    // A connection may have died unnoticed while the server itself is well again.
    let may_be_stale = matches!(
        outcome,
        Err(ErrorKind::Unreachable(_) | ErrorKind::Protocol(_) | ErrorKind::Lost(_))
    );
    if may_be_stale && server.has_link() {
        server.reconnect();
        outcome = probe(server).await;
    }

    match outcome {
        Ok((catalogue, link)) => assess(server, &catalogue, &link),
        Err(kind) => {
            let needs_login = matches!(kind, ErrorKind::LoginRequired);
            let error = server.error(kind).to_string();
            Health { healthy: false, tools: 0, error: Some(error), needs_login }
        }
    }
}

async fn probe(server: &Server) -> Result<(Arc<Catalogue>, Arc<Link>), ErrorKind> {
    let link = server.ready().await?;

    let limit = server.config().connect_timeout.min(server.config().timeout);
    let Ok(outcome) = timeout(limit, server.reload_tools(&link)).await else {
        return Err(ErrorKind::Timeout(limit));
    };
    Ok((outcome?, link))
}

fn assess(server: &Server, catalogue: &Catalogue, link: &Link) -> Health {
    let mut healthy = true;
    let mut warning = catalogue.warning.clone();

    if catalogue.tools.is_empty() {
        if warning.is_some() {
            healthy = false;
        } else if !link.offers("resources") && !link.offers("prompts") {
            healthy = false;
            warning = Some(NO_TOOLS.into());
        }
    }

    let error = warning.map(|warning| server.error(ErrorKind::Protocol(warning)).to_string());
    Health { healthy, tools: catalogue.tools.len(), error, needs_login: false }
}
