//! The state through which callers share a server's connection with its supervisor.

use crate::{
    catalogue::Catalogue,
    config::{AutoApprove, ServerConfig},
    context::ServerContext,
    error::{Error, ErrorKind},
    link::Link,
    listing::{self, List},
    lock::lock,
    options::{CallOptions, Options},
    request::{self, Failure},
};
use serde_json::Value;
use std::{
    sync::{Arc, Mutex},
    time::Duration,
};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout_at},
};

/// How often a request that never reached the server goes out on a new connection.
const MAX_RESENDS: usize = 3;

#[derive(Clone, Default)]
pub(crate) struct State {
    pub link: Option<Arc<Link>>,
    /// From the latest connection, so that tools outlast a restart.
    pub catalogue: Option<Arc<Catalogue>>,
    /// Why the latest attempt failed. `None` while one may still succeed.
    pub failure: Option<ErrorKind>,
}

impl State {
    fn live_link(&self) -> Option<&Arc<Link>> {
        let link = self.link.as_ref()?;
        if link.peer.is_transport_closed() {
            // rmcp tells nobody when its end closes, so whoever sees it tells the supervisor.
            link.lost.cancel();
        }

        if link.lost.is_cancelled() {
            return None;
        }
        Some(link)
    }

    fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Whether trying again cannot help.
    fn has_failed_for_good(&self) -> bool {
        matches!(self.failure, Some(ErrorKind::Closed | ErrorKind::LoginRequired))
    }
}

pub(crate) struct Server {
    pub context: Arc<ServerContext>,
    pub state: watch::Sender<State>,
    /// Tells the supervisor that a caller is waiting, so that it cuts its pause short.
    pub retry_now: Notify,
    /// Tells the supervisor to drop what it has and start again.
    pub restart: Notify,
    /// That of its configuration, until it is changed.
    pub auto_approve: Mutex<AutoApprove>,
    /// Until when the current first attempt is waited for.
    connect_deadline: Mutex<Instant>,
}

impl Server {
    pub fn new(config: ServerConfig, options: Options) -> Self {
        let connect_deadline = Instant::now() + config.connect_timeout;
        Self {
            auto_approve: Mutex::new(config.auto_approve.clone()),
            context: Arc::new(ServerContext::new(config, options)),
            state: watch::Sender::default(),
            retry_now: Notify::new(),
            restart: Notify::new(),
            connect_deadline: Mutex::new(connect_deadline),
        }
    }

    pub fn config(&self) -> &ServerConfig {
        &self.context.config
    }

    pub fn name(&self) -> &str {
        &self.config().name
    }

    pub fn is_connected(&self) -> bool {
        self.state.borrow().live_link().is_some()
    }

    /// Whether the supervisor holds a connection, alive or not.
    pub fn has_link(&self) -> bool {
        self.state.borrow().link.is_some()
    }

    /// `None` until the server has connected once.
    pub fn catalogue(&self) -> Option<Arc<Catalogue>> {
        self.state.borrow().catalogue.clone()
    }

    /// Names the server, and blanks its secrets in whatever text it may have written.
    pub fn error(&self, mut kind: ErrorKind) -> Error {
        if let ErrorKind::Unreachable(text)
        | ErrorKind::Protocol(text)
        | ErrorKind::Lost(text)
        | ErrorKind::Login(text)
        | ErrorKind::Refused { message: text, .. } = &mut kind
        {
            *text = self.config().redact(text);
        }
        Error { server: self.name().to_owned(), trouble: kind }
    }

    pub fn connect_timeout_error(&self, waited: Duration) -> ErrorKind {
        ErrorKind::Unreachable(format!(
            "timeout: it did not answer within {} s; \
             check that it is an MCP server, or raise its \"connectTimeout\"{}",
            waited.as_secs_f32(),
            self.context.quote_stderr()
        ))
    }

    /// Gives the next attempt a whole connect timeout.
    pub fn renew_connect_deadline(&self) {
        *lock(&self.connect_deadline) = Instant::now() + self.config().connect_timeout;
    }

    /// Drops the connection, or the attempt at one, and starts again at once.
    pub fn reconnect(&self) {
        self.renew_connect_deadline();
        self.state.send_modify(|state| {
            state.link = None;
            if !matches!(state.failure, Some(ErrorKind::Closed)) {
                state.failure = None;
            }
        });
        self.restart.notify_one();
    }

    /// Waits for the attempt in progress, but no longer than the connect timeout from its start.
    pub async fn ready(&self) -> Result<Arc<Link>, ErrorKind> {
        let deadline = *lock(&self.connect_deadline);
        self.wait_for_link(deadline, State::has_failed).await
    }

    /// The connection. One that is being restored is waited for, until `deadline`.
    async fn link(&self, deadline: Instant) -> Result<Arc<Link>, ErrorKind> {
        let was_connected = {
            let state = self.state.borrow();
            if let Some(link) = state.live_link() {
                return Ok(link.clone());
            }
            state.catalogue.is_some()
        };
        if !was_connected {
            return self.ready().await;
        }

        self.retry_now.notify_one();
        self.wait_for_link(deadline, State::has_failed_for_good).await
    }

    async fn wait_for_link(
        &self,
        deadline: Instant,
        should_give_up: fn(&State) -> bool,
    ) -> Result<Arc<Link>, ErrorKind> {
        let mut states = self.state.subscribe();
        let settled = states.wait_for(|state| state.live_link().is_some() || should_give_up(state));
        let _ = timeout_at(deadline, settled).await;

        let state = self.state.borrow();
        if let Some(link) = state.live_link() {
            return Ok(link.clone());
        }
        match &state.failure {
            Some(failure) => Err(failure.clone()),
            None => Err(self.connect_timeout_error(self.config().connect_timeout)),
        }
    }

    /// Makes a request on a caller's behalf, which may cause questions for that caller.
    pub async fn call(
        &self,
        method: &str,
        mut params: Value,
        options: &CallOptions,
    ) -> Result<Value, Error> {
        let link_deadline = Instant::now() + self.config().timeout;
        let timeout = options.timeout.unwrap_or(self.config().timeout);
        let mut resends = 0;

        loop {
            let link = self.link(link_deadline).await.map_err(|kind| self.error(kind))?;
            let _running = link.inbox.questions.register_call(options.questioner.as_ref());

            match request::send(&link, method, &mut params, timeout, options).await {
                Ok(result) => return Ok(result),
                Err(Failure::NotSent(_)) if resends < MAX_RESENDS => link.lost.cancel(),
                Err(failure) => return Err(self.error(failure.into())),
            }
            resends += 1;
        }
    }

    /// The whole list, which is empty if the server does not offer it.
    pub async fn list(&self, list: List) -> Result<Vec<Value>, Error> {
        let deadline = Instant::now() + self.config().connect_timeout;
        let link = self.link(deadline).await.map_err(|kind| self.error(kind))?;
        if !link.offers(list.name) {
            return Ok(Vec::new());
        }

        let outcome = listing::read_all(&link, list, self.config().timeout).await;
        outcome.map_err(|kind| self.error(kind))
    }

    pub async fn reload_tools(&self, link: &Link) -> Result<Arc<Catalogue>, ErrorKind> {
        let catalogue = Arc::new(Catalogue::load(link, self.config()).await?);
        tracing::debug!("{}: connected, {} tools loaded", self.name(), catalogue.tools.len());

        self.state.send_modify(|state| state.catalogue = Some(catalogue.clone()));
        Ok(catalogue)
    }
}
