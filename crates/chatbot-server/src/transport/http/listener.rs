//! Accepts connections until a signal comes.
//!
//! The loop is our own because tower limits requests, not connections, and an idle connection
//! holds a file descriptor too.

use super::{connection, metrics::Metrics, options::Options, router};
use crate::error::Error;
use anyhow::{Context, Result};
use http::StatusCode;
use session_store::{SessionStore, Sessions};
use std::{io, net::SocketAddr, sync::Arc, time::Duration};
use tokio::{
    net::{TcpListener, TcpSocket},
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

const STORE_THREADS: usize = 1_024;
const BACKLOG: u32 = 4_096;
const ACCEPT_RETRY_TIME: Duration = Duration::from_millis(100);
const SHUTDOWN_TIME: Duration = Duration::from_secs(30);

const BAD_ADDRESS: &str = "--http takes an address and a port, such as 127.0.0.1:8080";
const NO_AUTH_IN_PUBLIC: &str = "--no-auth is accepted only on a loopback address; \
    elsewhere, give each person a token with `token add`";
const OPEN_TO_LOCAL_PAGES: &str = "with --no-auth, a web page on any localhost port may read and \
    delete everything; add --refuse-local-pages to stop that";

/// Serves until SIGTERM or Ctrl-C, and then finishes the calls that are running.
/// `own_sessions` are those that are served under `--no-auth`.
pub(crate) fn serve(
    address: &str,
    options: &Options,
    store: SessionStore,
    own_sessions: Sessions,
) -> Result<()> {
    crate::sharing::return_large_blocks_when_freed();
    let address = chatbot_env::net::listening_address(address)
        .ok_or_else(|| Error::Invalid(BAD_ADDRESS.into()))?;
    if options.no_auth && !address.ip().is_loopback() {
        return Err(Error::Invalid(NO_AUTH_IN_PUBLIC.into()).into());
    }
    #[cfg(unix)]
    raise_open_file_limit(options.max_connections);

    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(STORE_THREADS)
        .enable_all()
        .build()?;
    runtime.block_on(accept_until_stopped(address, options, store, own_sessions))
}

/// As far as we may. With fewer, the server still works, for fewer clients.
#[cfg(unix)]
fn raise_open_file_limit(connections: usize) {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
    const OTHER_FILES: u64 = 2_048;

    let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) else { return };
    let wanted = hard.min(connections as u64 + OTHER_FILES);
    let _ = setrlimit(RLIMIT_NOFILE, soft.max(wanted), hard);
}

async fn accept_until_stopped(
    address: SocketAddr,
    options: &Options,
    store: SessionStore,
    own_sessions: Sessions,
) -> Result<()> {
    let connections = TaskTracker::new();
    let metrics = Arc::new(Metrics::new(connections.clone()));
    let router = router::build(options, store, own_sessions, metrics.clone());

    let listener = listen(address)?;
    let stop = stop_on_signal()?;
    tracing::info!("listening on http://{}/mcp", listener.local_addr()?);
    if options.no_auth && !options.refuse_local_pages {
        tracing::warn!("{OPEN_TO_LOCAL_PAGES}");
    }

    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let stream = match accepted {
            Ok((stream, _peer)) => stream,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(ACCEPT_RETRY_TIME).await;
                continue;
            }
        };

        if connections.len() < options.max_connections {
            connections.spawn(connection::serve(stream, router.clone(), stop.clone()));
        } else {
            metrics.record(StatusCode::SERVICE_UNAVAILABLE, Duration::ZERO);
            tokio::spawn(connection::turn_away(stream));
        }
    }

    drop(listener);
    tracing::info!("stopping once the running calls are answered");
    connections.close();
    let _ = timeout(SHUTDOWN_TIME, connections.wait()).await;
    Ok(())
}

fn listen(address: SocketAddr) -> Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(cfg!(unix))?;
    bind(socket, address)
        .with_context(|| format!("cannot listen on {address}; choose another address"))
}

fn bind(socket: TcpSocket, address: SocketAddr) -> io::Result<TcpListener> {
    socket.bind(address)?;
    socket.listen(BACKLOG)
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
