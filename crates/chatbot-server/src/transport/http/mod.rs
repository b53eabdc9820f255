//! MCP on streamable HTTP, for many users and any number of replicas.

mod gate;
mod metrics;
mod quota;
mod routes;

use crate::error::Error;
use anyhow::{Context, Result};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use routes::Routes;
use session_store::{SessionStore, Sessions};
use std::{convert::Infallible, net::SocketAddr, sync::Arc, time::Duration};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

/// For a request's head, and so also for a connection that is idle.
const HEAD_TIME: Duration = Duration::from_secs(120);
const HEAD_BYTES: usize = 64 * 1024;
const SHUTDOWN_TIME: Duration = Duration::from_secs(30);
const STORE_THREADS: usize = 192;
const FULL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\nContent-Length: 21\r\n\r\ntoo many connections\n";

#[derive(Default, clap::Args)]
pub(crate) struct Options {
    /// Serve streamable HTTP at this address, such as 127.0.0.1:8080, in place of stdio
    #[arg(long, value_name = "ADDR")]
    pub http: Option<String>,
    /// Serve --user's sessions without a token; on a loopback address only
    #[arg(long, requires = "http")]
    no_auth: bool,
    /// A name by which clients reach this server, such as chat.example.com
    #[arg(long, value_name = "NAME", requires = "http", value_delimiter = ',')]
    allow_host: Vec<String>,
    /// A web page's origin that may call this server, such as https://app.example.com
    #[arg(long, value_name = "ORIGIN", requires = "http", value_delimiter = ',')]
    allow_origin: Vec<String>,
    /// Past this many connections, answer 503
    #[arg(long, value_name = "N", default_value_t = 4_096)]
    max_connections: usize,
    /// Past this rate for one user, with bursts of twice as many, answer 429
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
    max_requests_per_second: u32,
}

/// Serves until SIGTERM or Ctrl-C, and then finishes the calls that are running.
pub(crate) fn serve(
    address: &str,
    options: &Options,
    store: SessionStore,
    sessions: Sessions,
) -> Result<()> {
    let whole = if address.trim_start_matches(':').parse::<u16>().is_ok() {
        format!("127.0.0.1:{}", address.trim_start_matches(':'))
    } else {
        address.to_owned()
    };
    let address = std::net::ToSocketAddrs::to_socket_addrs(&whole)
        .ok()
        .and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    let address = address.ok_or_else(|| {
        Error::Invalid("--http takes an address and a port, such as 127.0.0.1:8080".into())
    })?;
    if options.no_auth && !address.ip().is_loopback() {
        return Err(Error::Invalid("--no-auth is accepted only on a loopback address; elsewhere, give each person a token with `token add`".into()).into());
    }
    #[cfg(unix)]
    {
        use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
        let _ = getrlimit(RLIMIT_NOFILE).and_then(|(soft, hard)| {
            setrlimit(
                RLIMIT_NOFILE,
                soft.max(hard.min(options.max_connections as u64 + 2_048)),
                hard,
            )
        });
    }
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(STORE_THREADS)
        .enable_all()
        .build()?;
    runtime.block_on(accept(address, options, Arc::new(Routes::new(store, sessions, options))))
}

async fn accept(address: SocketAddr, options: &Options, routes: Arc<Routes>) -> Result<()> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(cfg!(unix))?;
    let listener = socket
        .bind(address)
        .and_then(|()| socket.listen(4_096))
        .with_context(|| format!("cannot listen on {address}; choose another address"))?;
    let stop = stop_on_signal()?;
    tracing::info!("listening on http://{}/mcp", listener.local_addr()?);
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((mut stream, _)) if routes.connections.len() >= options.max_connections => {
                routes.metrics.record(503, Duration::ZERO);
                tokio::spawn(async move {
                    let _ = stream.write_all(FULL).await;
                    linger(stream).await;
                });
            }
            Ok((stream, _)) => {
                drop(routes.connections.spawn(converse(stream, routes.clone(), stop.clone())))
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    tracing::info!("stopping once the running calls are answered");
    routes.connections.close();
    let _ = timeout(SHUTDOWN_TIME, routes.connections.wait()).await;
    Ok(())
}

fn stop_on_signal() -> std::io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]
    };
    #[cfg(windows)]
    let signals = [tokio::signal::windows::ctrl_c()?];
    for mut signal in signals {
        let stop = stop.clone();
        tokio::spawn(async move { signal.recv().await.inspect(|()| stop.cancel()) });
    }
    Ok(stop)
}

async fn converse(mut stream: TcpStream, routes: Arc<Routes>, stop: CancellationToken) {
    let Ok(own) = stream.set_nodelay(true).and_then(|()| stream.local_addr()) else { return };
    let is_busy = std::sync::atomic::AtomicBool::new(false);
    let service = service_fn(async |request| {
        is_busy.store(true, std::sync::atomic::Ordering::Relaxed);
        Ok::<_, Infallible>(routes.answer(request, own.ip()).await)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(HEAD_BYTES);
    {
        let mut connection =
            std::pin::pin!(builder.serve_connection(TokioIo::new(&mut stream), service));
        if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            // hyper would wait for the rest of a first request that never comes.
            if is_busy.load(std::sync::atomic::Ordering::Relaxed) {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
            return;
        }
    }
    stop.run_until_cancelled(linger(stream)).await;
}

/// Closing with unread input resets the connection, and the client may then never see our refusal.
async fn linger(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let _ = timeout(
        Duration::from_secs(2),
        tokio::io::copy(&mut stream.take(1 << 30), &mut tokio::io::sink()),
    )
    .await;
}
