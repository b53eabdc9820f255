//! The routes, and the steps that every request passes on its way to one.

use super::{
    auth::{Authentication, TokenCache},
    endpoint,
    gate::{self, Gate},
    metrics::{self, Metrics},
    options::Options,
    quota::Quotas,
    refusal::Refusal,
};
use crate::{error::off_thread, mcp::Handler};
use axum::{Router, extract::State, middleware, routing::any};
use session_recall::Searcher;
use session_store::{SessionStore, Sessions};
use std::{sync::Arc, time::Duration};
use tokio::{sync::Mutex, time::timeout};

const HEALTH_TIME: Duration = Duration::from_secs(2);

/// `own_sessions` are those that are served under `--no-auth`.
pub(super) fn build(
    options: &Options,
    store: SessionStore,
    searcher: Searcher,
    own_sessions: Sessions,
    metrics: Arc<Metrics>,
) -> Router {
    let authentication = if options.no_auth {
        Authentication::Off(own_sessions)
    } else {
        Authentication::Bearer(TokenCache::new(store.clone()))
    };
    let mcp = endpoint::route(
        authentication,
        Quotas::new(options.max_requests_per_second),
        Handler::per_request(searcher, options.tools),
    );

    // Another method on these paths is 404, as on any unknown path, and not axum's 405.
    let health = any(no_such_route).get(check_health).with_state(Arc::new(Mutex::new(store)));
    let report =
        any(no_such_route).get(report_metrics).head(no_such_route).with_state(metrics.clone());

    let gate = Arc::new(Gate::new(options));
    let layers = (
        middleware::from_fn_with_state(metrics, metrics::measure),
        middleware::from_fn_with_state(gate, gate::guard),
    );

    Router::new()
        .route("/", mcp.clone())
        .route("/mcp", mcp.clone())
        .route("/mcp/", mcp)
        .route("/health", health)
        .route("/metrics", report)
        .fallback(no_such_route)
        .layer(layers)
}

async fn check_health(
    State(store): State<Arc<Mutex<SessionStore>>>,
) -> Result<&'static str, Refusal> {
    // One at a time, so that checks on a stalled store hold one thread and not all.
    let pinging = async {
        let store = store.lock_owned().await;
        off_thread(move || store.ping()).await
    };
    match timeout(HEALTH_TIME, pinging).await {
        Ok(Ok(())) => Ok("ok\n"),
        Ok(Err(failure)) => Err(Refusal::log_store_failure(failure)),
        Err(_elapsed) => Err(Refusal::StoreDown),
    }
}

async fn report_metrics(State(metrics): State<Arc<Metrics>>) -> String {
    metrics.to_string()
}

async fn no_such_route() -> Refusal {
    Refusal::NoSuchRoute
}
