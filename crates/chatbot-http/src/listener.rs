//! Accepting connections.
//!
//! `axum::serve` can limit neither their number nor the size and time of a request's head.

use super::connection;
use axum::Router;
use std::{io, net::SocketAddr, sync::Arc, time::Duration};
use tokio::{
    net::{TcpListener, TcpSocket},
    time::sleep,
};
use tokio_rustls::{TlsAcceptor, rustls::ServerConfig};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// The usual limit on connections at once.
pub const MOST_CONNECTIONS: usize = 4_096;
const BACKLOG: u32 = 4_096;
const ACCEPT_RETRY_TIME: Duration = Duration::from_millis(100);

pub struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    most_connections: usize,
    connections: TaskTracker,
}

impl Listener {
    /// Listens, and lets the process open that many connections if it may. It needs a tokio runtime.
    pub fn bind(address: SocketAddr, most_connections: usize) -> io::Result<Self> {
        #[cfg(unix)]
        raise_open_file_limit(most_connections);
        let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        Ok(Self {
            socket: socket.listen(BACKLOG)?,
            tls: None,
            most_connections,
            connections: TaskTracker::new(),
        })
    }

    /// Has it speak only HTTPS.
    #[must_use]
    pub fn with_tls(self, config: ServerConfig) -> Self {
        Self { tls: Some(TlsAcceptor::from(Arc::new(config))), ..self }
    }

    /// Its address, with the port that the system chose if it was given none.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Counts the open connections. After [`run`](Self::run), it can wait for them to end.
    pub fn connections(&self) -> TaskTracker {
        self.connections.clone()
    }

    /// Accepts until `stop`, after which each connection ends once its running request is answered.
    /// Past the limit it answers 503, and calls `on_refusal`.
    pub async fn run(self, router: Router, stop: &CancellationToken, on_refusal: impl Fn()) {
        while let Some(accepted) = stop.run_until_cancelled(self.socket.accept()).await {
            match accepted {
                Ok((stream, _peer)) if self.connections.len() < self.most_connections => {
                    self.connections.spawn(connection::serve(
                        stream,
                        self.tls.clone(),
                        router.clone(),
                        stop.clone(),
                    ));
                }
                Ok((stream, _peer)) => {
                    on_refusal();
                    tokio::spawn(connection::turn_away(stream));
                }
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    sleep(ACCEPT_RETRY_TIME).await;
                }
            }
        }
        self.connections.close();
    }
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
