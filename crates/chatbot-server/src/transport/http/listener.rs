//! Serves until a signal comes.

use super::{metrics::Metrics, options::Options, router};
use crate::error::Error;
use anyhow::{Context, Result};
use chatbot_http::Listener;
use http::StatusCode;
use session_recall::Searcher;
use session_store::{SessionStore, Sessions};
use std::{io, net::SocketAddr, sync::Arc, time::Duration};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

const STORE_THREADS: usize = 1_024;
const SHUTDOWN_TIME: Duration = Duration::from_secs(30);

const BAD_ADDRESS: &str = "--http takes an address and a port, such as 127.0.0.1:8080";
const NO_AUTH_IN_PUBLIC: &str = "--no-auth is accepted only on a loopback address; \
    elsewhere, give each person a token with `token add`";

/// Serves until SIGTERM or Ctrl-C, and then finishes the calls that are running.
/// `own_sessions` are those that are served under `--no-auth`.
pub(crate) fn serve(
    address: &str,
    options: &Options,
    store: SessionStore,
    searcher: Searcher,
    own_sessions: Sessions,
) -> Result<()> {
    crate::sharing::return_large_blocks_when_freed();
    let address = chatbot_env::net::listening_address(address)
        .ok_or_else(|| Error::Invalid(BAD_ADDRESS.into()))?;
    if options.no_auth && !address.ip().is_loopback() {
        return Err(Error::Invalid(NO_AUTH_IN_PUBLIC.into()).into());
    }
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(STORE_THREADS)
        .enable_all()
        .build()?;
    runtime.block_on(accept_until_stopped(address, options, store, searcher, own_sessions))
}

async fn accept_until_stopped(
    address: SocketAddr,
    options: &Options,
    store: SessionStore,
    searcher: Searcher,
    own_sessions: Sessions,
) -> Result<()> {
    let listener = Listener::bind(address, options.max_connections)
        .with_context(|| format!("cannot listen on {address}; choose another address"))?;
    let connections = listener.connections();
    let metrics = Arc::new(Metrics::new(connections.clone()));
    let router = router::build(options, store, searcher, own_sessions, metrics.clone());
    let stop = stop_on_signal()?;
    tracing::info!("listening on http://{}/mcp", listener.address()?);

    let count_refusal = || metrics.record(StatusCode::SERVICE_UNAVAILABLE, Duration::ZERO);
    listener.run(router, &stop, count_refusal).await;
    tracing::info!("stopping once the running calls are answered");
    let _ = timeout(SHUTDOWN_TIME, connections.wait()).await;
    Ok(())
}

fn stop_on_signal() -> io::Result<CancellationToken> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]
    };
    #[cfg(windows)]
    let signals = [tokio::signal::windows::ctrl_c()?];

    let stop = CancellationToken::new();
    for mut signal in signals {
        let stop = stop.clone();
        tokio::spawn(async move {
            if signal.recv().await.is_some() {
                stop.cancel();
            }
        });
    }
    Ok(stop)
}
