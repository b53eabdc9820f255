//! HTTP on one connection.
//!
//! This drives hyper itself because `axum::serve` has no settings. We need a limit on the size and
//! the time of a request's head, and a close that lets the client read our refusal.

use axum::Router;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use std::{
    io,
    net::IpAddr,
    pin::pin,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

/// For a request's head, and so also for a connection that is idle.
const HEAD_TIME: Duration = Duration::from_secs(120);
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const HEAD_BYTES: usize = 64 * 1024;
/// For a client to take any more of its reply.
const WRITE_TIME: Duration = Duration::from_secs(20);
const LINGER_TIME: Duration = Duration::from_secs(2);
const LINGER_BYTES: u64 = 1 << 30;

const TOO_MANY_CONNECTIONS: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\n\
    Retry-After: 1\r\n\
    Connection: close\r\n\
    Content-Length: 21\r\n\
    \r\n\
    too many connections\n";

/// The address that a request's connection came in on. It is among the request's extensions.
#[derive(Clone, Copy)]
pub struct LocalAddress(pub IpAddr);

/// Plain or encrypted.
trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Answers requests until the client leaves or, after `stop`, the running one is answered.
pub(super) async fn serve(
    mut stream: TcpStream,
    tls: Option<TlsAcceptor>,
    router: Router,
    stop: CancellationToken,
) {
    let Ok(local_address) = prepare(&stream) else { return };
    if let Some(tls) = tls {
        let handshake = timeout(HANDSHAKE_TIME, tls.accept(&mut stream));
        if let Some(Ok(Ok(mut encrypted))) = stop.run_until_cancelled(handshake).await {
            answer_requests(&mut encrypted, local_address, &router, &stop).await;
        }
    } else {
        answer_requests(&mut stream, local_address, &router, &stop).await;
    }
    stop.run_until_cancelled(linger(stream)).await;
}

/// Answers 503 without waiting for a request.
pub(super) async fn turn_away(mut stream: TcpStream) {
    let _ = stream.write_all(TOO_MANY_CONNECTIONS).await;
    linger(stream).await;
}

fn prepare(stream: &TcpStream) -> io::Result<LocalAddress> {
    stream.set_nodelay(true)?;
    Ok(LocalAddress(stream.local_addr()?.ip()))
}

async fn answer_requests(
    stream: &mut (dyn Stream + '_),
    local_address: LocalAddress,
    router: &Router,
    stop: &CancellationToken,
) {
    let has_had_request = AtomicBool::new(false);
    let service = service_fn(|mut request| {
        has_had_request.store(true, Ordering::Relaxed);
        request.extensions_mut().insert(local_address);
        router.clone().oneshot(request)
    });

    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(HEAD_BYTES);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE_TIME));
    let stream = pin!(stream);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    let has_ended = stop.run_until_cancelled(connection.as_mut()).await.is_some();

    // With no request so far, hyper would wait for the rest of a first one that may never come.
    if !has_ended && has_had_request.load(Ordering::Relaxed) {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// Closing with unread input resets the connection, and the client may then never see our refusal.
async fn linger(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let mut unread = stream.take(LINGER_BYTES);
    let _ = timeout(LINGER_TIME, tokio::io::copy(&mut unread, &mut tokio::io::sink())).await;
}
