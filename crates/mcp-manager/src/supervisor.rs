//! The one task that owns a server's connection: it connects, watches, cleans up and tries again.

use crate::{
    connect::{Connection, connect},
    error::ErrorKind,
    link::Link,
    server::Server,
    transport::child::Child,
};
use rmcp::model::SubscriptionFilter;
use std::{sync::Arc, time::Duration};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
/// Trying a port again costs nothing.
const LONGEST_HTTP_BACKOFF: Duration = Duration::from_secs(2);
/// Starting a program that crashes does cost something.
const LONGEST_STDIO_BACKOFF: Duration = Duration::from_secs(15);
const BACKOFF_WITHOUT_LOGIN: Duration = Duration::from_secs(30);
/// A connection that lasted this long was not part of a crash loop.
const STABLE_CONNECTION: Duration = Duration::from_secs(5);
/// `npx` may have to download a server before it starts.
const SLOWEST_START: Duration = Duration::from_secs(120);
/// The last reply of a child that exits may still be in the pipe.
const PIPE_DRAIN_TIME: Duration = Duration::from_millis(20);
/// A server that announces changes without pause must not keep us busy.
const PAUSE_BETWEEN_RELOADS: Duration = Duration::from_millis(50);

/// Keeps the server connected until `shutdown`.
pub(crate) async fn supervise(server: Arc<Server>, shutdown: CancellationToken) {
    let mut backoff = FIRST_BACKOFF;

    while !shutdown.is_cancelled() {
        tracing::debug!("{}: connecting ({:?})", server.name(), server.config().transport);
        let started = Instant::now();
        let mut attempt = Attempt::default();
        let outcome = tokio::select! {
            outcome = attempt.run(&server) => Some(outcome),
            () = server.restart.notified() => None,
            () = shutdown.cancelled() => None,
        };

        server.state.send_modify(|state| state.link = None);
        let exit_status = attempt.close().await;

        match outcome {
            None => continue,
            Some(Ok(())) => {
                tracing::debug!("{}: disconnected", server.name());
                server.renew_connect_deadline();
            }
            Some(Err(kind)) => record_failure(&server, kind, exit_status),
        }

        backoff = next_backoff(&server, backoff, started.elapsed());
        pause(&server, backoff, &shutdown).await;
    }

    tracing::debug!("{}: closed", server.name());
    server.state.send_modify(|state| state.failure = Some(ErrorKind::Closed));
}

/// What one attempt has opened, which must be closed however far the attempt came.
#[derive(Default)]
struct Attempt {
    child: Option<Child>,
    connection: Option<Connection>,
}

impl Attempt {
    /// Connects, and stays until the connection is lost.
    async fn run(&mut self, server: &Server) -> Result<(), ErrorKind> {
        let link = self.open(server).await?;

        if server.config().unlisted {
            server.state.send_modify(|state| state.catalogue = Some(Arc::default()));
        } else {
            server.reload_tools(&link).await?;
        }
        server.state.send_modify(|state| {
            state.link = Some(link.clone());
            state.failure = None;
        });

        tokio::select! {
            () = self.child_exited() => {}
            () = link.lost.cancelled() => {}
            () = follow_tool_changes(server, &link) => {}
        }
        Ok(())
    }

    async fn open(&mut self, server: &Server) -> Result<Arc<Link>, ErrorKind> {
        server.context.clear_stderr();

        let mut limit = server.config().connect_timeout;
        if server.config().transport.is_stdio() {
            limit = limit.max(SLOWEST_START);
        }
        let Ok(outcome) = timeout(limit, connect(&server.context, &mut self.child)).await else {
            return Err(server.connect_timeout_error(limit));
        };

        let connection = self.connection.insert(outcome?);
        Ok(connection.link.clone())
    }

    /// Never returns if there is no child.
    async fn child_exited(&mut self) {
        match &mut self.child {
            Some(child) => child.exited().await,
            None => std::future::pending().await,
        }
        sleep(PIPE_DRAIN_TIME).await;
    }

    /// Says how the child ended, if it did so by itself.
    async fn close(self) -> Option<String> {
        if let Some(connection) = self.connection {
            connection.close().await;
        }
        self.child?.end().await
    }
}

fn record_failure(server: &Server, mut kind: ErrorKind, exit_status: Option<String>) {
    // A child that we stopped waiting for exits too, but only because its input was closed.
    if let Some(status) = exit_status
        && let ErrorKind::Unreachable(cause) = &kind
        && !cause.starts_with("timeout")
    {
        kind = ErrorKind::Unreachable(format!(
            "it exited at start ({status}); check its command and arguments{}",
            server.context.quote_stderr()
        ));
    }

    tracing::debug!("{}; will try again", server.error(kind.clone()));
    server.state.send_modify(|state| state.failure = Some(kind));
}

fn next_backoff(server: &Server, previous: Duration, attempt_lasted: Duration) -> Duration {
    if attempt_lasted > STABLE_CONNECTION {
        return FIRST_BACKOFF;
    }

    let is_stdio = server.config().transport.is_stdio();
    let longest = if is_stdio { LONGEST_STDIO_BACKOFF } else { LONGEST_HTTP_BACKOFF };
    longest.min(previous * 2)
}

/// Waits between two attempts. A waiting caller shortens that, but never below the first backoff.
async fn pause(server: &Server, backoff: Duration, shutdown: &CancellationToken) {
    let needs_login = matches!(server.state.borrow().failure, Some(ErrorKind::LoginRequired));
    let length = if needs_login { BACKOFF_WITHOUT_LOGIN } else { backoff };
    let caller_is_waiting = async {
        sleep(FIRST_BACKOFF).await;
        server.retry_now.notified().await;
    };

    tokio::select! {
        () = sleep(length) => {}
        () = caller_is_waiting => {}
        () = server.restart.notified() => {}
        () = shutdown.cancelled() => {}
    }
}

/// Never returns.
async fn follow_tool_changes(server: &Server, link: &Link) {
    tokio::join!(reload_tools_on_change(server, link), subscribe_to_tool_changes(link));
}

async fn reload_tools_on_change(server: &Server, link: &Link) {
    loop {
        link.inbox.tools_changed.notified().await;
        if let Err(kind) = server.reload_tools(link).await {
            tracing::debug!("{}", server.error(kind));
        }
        sleep(PAUSE_BETWEEN_RELOADS).await;
    }
}

/// In the newest revision, list changes come only to those who ask.
async fn subscribe_to_tool_changes(link: &Link) {
    if !link.is_stateless() || !link.announces_tool_changes() {
        return;
    }

    let mut filter = SubscriptionFilter::new();
    filter.tools_list_changed = Some(true);
    let Ok(mut changes) = link.peer.listen(filter).await else { return };

    while let Ok(Some(_)) = changes.next().await {
        link.inbox.tools_changed.notify_one();
    }
}
