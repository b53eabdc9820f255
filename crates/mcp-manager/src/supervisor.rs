//! The one task that owns a server's connection, and the state through which callers share it.

use crate::{
    CallOptions, Error, Options, ServerConfig, Transport, Trouble,
    catalogue::Catalogue,
    connect::{Service, connect},
    link::Link,
    request::{Failure, request},
    transport::child::Child,
};
use rmcp::model::SubscriptionFilter;
use serde_json::Value;
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

const STDERR_LINES: usize = 8;
const FIRST_BACKOFF: Duration = Duration::from_millis(50);
/// A connection that lasted this long was not part of a crash loop.
const STABLE: Duration = Duration::from_secs(5);
/// `npx` may have to download a server before it starts.
const SLOWEST_START: Duration = Duration::from_secs(120);

#[derive(Clone, Default)]
pub(crate) struct State {
    pub link: Option<Arc<Link>>,
    /// From the latest connection, so that tools outlast a restart.
    pub catalogue: Option<Arc<Catalogue>>,
    /// Why the latest attempt failed. `None` while one may still succeed.
    pub trouble: Option<Trouble>,
}

impl State {
    pub fn live_link(&self) -> Option<&Arc<Link>> {
        let link = self.link.as_ref()?;
        if link.peer.is_transport_closed() {
            // rmcp tells nobody when its end closes, so whoever sees it tells the supervisor.
            link.lost.cancel();
        }
        (!link.lost.is_cancelled()).then_some(link)
    }
}

pub(crate) struct Server {
    pub config: ServerConfig,
    pub options: Options,
    pub state: watch::Sender<State>,
    /// The server's latest `WWW-Authenticate`.
    pub challenge: Mutex<Option<String>>,
    /// Until when the current first attempt is waited for.
    patience: Mutex<Instant>,
    stderr: Mutex<VecDeque<String>>,
    retry_now: Notify,
    restart: Notify,
}

fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Server {
    pub fn new(config: ServerConfig, options: Options) -> Self {
        Self {
            patience: Mutex::new(Instant::now() + config.connect_timeout),
            config,
            options,
            state: watch::Sender::default(),
            challenge: Mutex::default(),
            stderr: Mutex::default(),
            retry_now: Notify::new(),
            restart: Notify::new(),
        }
    }

    pub fn error(&self, mut trouble: Trouble) -> Error {
        if let Trouble::Unreachable(text)
        | Trouble::Protocol(text)
        | Trouble::Lost(text)
        | Trouble::Refused { message: text, .. } = &mut trouble
        {
            *text = self.config.redact(text);
        }
        Error { server: self.config.name.clone(), trouble }
    }

    pub fn remember_stderr(&self, line: String) {
        let mut lines = locked(&self.stderr);
        if lines.len() == STDERR_LINES {
            lines.pop_front();
        }
        lines.push_back(line);
    }

    fn last_words(&self) -> String {
        let lines = locked(&self.stderr);
        let quoted: String = lines
            .iter()
            .filter(|line| !line.is_empty())
            .map(|line| format!("\n  | {}", session_core::text::head(line, 400)))
            .collect();
        if quoted.is_empty() { quoted } else { format!(". Its last output:{quoted}") }
    }

    pub fn demands_login(&self, challenge: Option<&str>) {
        *locked(&self.challenge) = challenge.map(str::to_owned);
    }

    /// Drops the connection, or the attempt at one, and starts again at once.
    pub fn reconnect(&self) {
        *locked(&self.patience) = Instant::now() + self.config.connect_timeout;
        self.state.send_modify(|state| {
            state.link = None;
            state.trouble.take_if(|trouble| !matches!(trouble, Trouble::Closed));
        });
        self.restart.notify_one();
    }

    /// Waits for the attempt in progress, but no longer than the connect timeout from its start.
    pub async fn ready(&self) -> Result<Arc<Link>, Trouble> {
        let deadline = *locked(&self.patience);
        self.link_by(deadline, |state| state.trouble.is_some()).await
    }

    async fn link_by(
        &self,
        deadline: Instant,
        hopeless: impl Fn(&State) -> bool,
    ) -> Result<Arc<Link>, Trouble> {
        let mut states = self.state.subscribe();
        let _ = timeout_at(
            deadline,
            states.wait_for(|state| state.live_link().is_some() || hopeless(state)),
        )
        .await;
        let state = self.state.borrow();
        state.live_link().cloned().ok_or_else(|| {
            state.trouble.clone().unwrap_or_else(|| self.silence(self.config.connect_timeout))
        })
    }

    fn silence(&self, waited: Duration) -> Trouble {
        let advice = "check that it is an MCP server, or raise its \"connectTimeout\"";
        Trouble::Unreachable(format!(
            "timeout: it did not answer within {} s; {advice}{}",
            waited.as_secs_f32(),
            self.last_words()
        ))
    }

    /// The connection. One that is being restored is waited for, until `deadline`.
    pub async fn link(&self, deadline: Instant) -> Result<Arc<Link>, Trouble> {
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
        self.link_by(deadline, |state| {
            matches!(state.trouble, Some(Trouble::Closed | Trouble::LoginRequired))
        })
        .await
    }

    pub async fn request(
        &self,
        method: &str,
        mut params: Value,
        options: &CallOptions,
    ) -> Result<Value, Error> {
        let deadline = Instant::now() + self.config.timeout;
        let mut bounces = 0;
        loop {
            let link = self.link(deadline).await.map_err(|trouble| self.error(trouble))?;
            let _running = link.inbox.questions.register_call(options.questioner.as_ref());
            match request(
                &link,
                method,
                &mut params,
                options.timeout.unwrap_or(self.config.timeout),
                options,
            )
            .await
            {
                Ok(result) => return Ok(result),
                Err(Failure::NotSent(_)) if bounces < 3 => link.lost.cancel(),
                Err(failure) => return Err(self.error(failure.into())),
            }
            bounces += 1;
        }
    }

    /// Keeps the server connected until `shutdown`.
    pub async fn supervise(self: Arc<Self>, shutdown: CancellationToken) {
        let name = &self.config.name;
        // Trying a port again costs nothing; starting a program that crashes does.
        let longest_backoff =
            Duration::from_secs(if matches!(self.config.transport, Transport::Stdio { .. }) {
                15
            } else {
                2
            });
        let mut backoff = FIRST_BACKOFF;
        while !shutdown.is_cancelled() {
            tracing::debug!("{name}: connecting ({:?})", self.config.transport);
            let (started, mut child, mut service) = (Instant::now(), None, None);
            let failure = tokio::select! {
                outcome = self.serve(&mut child, &mut service) => Some(outcome),
                () = self.restart.notified() => None,
                () = shutdown.cancelled() => None,
            };
            self.state.send_modify(|state| state.link = None);
            if let Some((mut service, link)) = service {
                link.farewells.close();
                let _ = timeout(Duration::from_millis(500), link.farewells.wait()).await;
                let _ = service.close_with_timeout(Duration::from_secs(1)).await;
            }
            let exit = match child {
                Some(child) => child.end().await,
                None => None,
            };
            let Some(failure) = failure else { continue };
            match (failure, exit) {
                (Ok(()), _) => {
                    tracing::debug!("{name}: disconnected");
                    *locked(&self.patience) = Instant::now() + self.config.connect_timeout;
                }
                (Err(Trouble::Unreachable(cause)), Some(status))
                    if !cause.starts_with("timeout") =>
                {
                    self.fail(Trouble::Unreachable(format!(
                        "it exited at start ({status}); check its command and arguments{}",
                        self.last_words()
                    )));
                }
                (Err(trouble), _) => self.fail(trouble),
            }
            backoff = if started.elapsed() > STABLE {
                FIRST_BACKOFF
            } else {
                longest_backoff.min(backoff * 2)
            };
            let needs_login = matches!(self.state.borrow().trouble, Some(Trouble::LoginRequired));
            tokio::select! {
                () = sleep(if needs_login { Duration::from_secs(30) } else { backoff }) => {}
                () = async { sleep(FIRST_BACKOFF).await; self.retry_now.notified().await } => {}
                () = self.restart.notified() => {}
                () = shutdown.cancelled() => {}
            }
        }
        tracing::debug!("{name}: closed");
        self.state.send_modify(|state| state.trouble = Some(Trouble::Closed));
    }

    fn fail(&self, trouble: Trouble) {
        tracing::debug!("{}; will try again", self.error(trouble.clone()));
        self.state.send_modify(|state| state.trouble = Some(trouble));
    }

    /// Connects and stays until the connection is lost. What must be closed is left in the slots.
    async fn serve(
        self: &Arc<Self>,
        child: &mut Option<Child>,
        slot: &mut Option<(Service, Arc<Link>)>,
    ) -> Result<(), Trouble> {
        locked(&self.stderr).clear();
        let limit = self.config.connect_timeout.max(
            if matches!(self.config.transport, Transport::Stdio { .. }) {
                SLOWEST_START
            } else {
                Duration::ZERO
            },
        );
        let (service, link) =
            timeout(limit, connect(self, child)).await.map_err(|_| self.silence(limit))??;
        let link = slot.insert((service, Arc::new(link))).1.clone();
        match self.config.unlisted {
            true => self.state.send_modify(|state| state.catalogue = Some(Arc::default())),
            false => drop(self.refresh(&link).await?),
        }
        self.state.send_modify(|state| (state.link, state.trouble) = (Some(link.clone()), None));

        let exited = async {
            match child {
                Some(child) => child.exited().await,
                None => std::future::pending().await,
            }
        };
        let follow_tools = async {
            loop {
                link.inbox.tools_changed.notified().await;
                if let Err(trouble) = self.refresh(&link).await {
                    tracing::debug!("{}", self.error(trouble));
                }
                // A server that announces changes without pause must not keep us busy.
                sleep(FIRST_BACKOFF).await;
            }
        };
        tokio::select! {
            // The last reply of a child that exits may still be in the pipe.
            () = async { exited.await; sleep(Duration::from_millis(20)).await } => {}
            () = link.lost.cancelled() => {}
            _ = async { tokio::join!(follow_tools, subscribe(&link)) } => {}
        }
        Ok(())
    }

    /// Reads the tool list again.
    pub async fn refresh(&self, link: &Link) -> Result<Arc<Catalogue>, Trouble> {
        let catalogue = Arc::new(Catalogue::load(link, &self.config).await?);
        tracing::debug!("{}: connected, {} tools loaded", self.config.name, catalogue.tools.len());
        self.state.send_modify(|state| state.catalogue = Some(catalogue.clone()));
        Ok(catalogue)
    }
}

/// In the newest revision, list changes come only to those who ask.
async fn subscribe(link: &Link) {
    let announces =
        link.peer.peer_info().and_then(|info| info.capabilities.tools.as_ref()?.list_changed);
    let mut filter = SubscriptionFilter::new();
    filter.tools_list_changed = Some(true);
    if link.is_stateless()
        && announces == Some(true)
        && let Ok(mut changes) = link.peer.listen(filter).await
    {
        while let Ok(Some(_)) = changes.next().await {
            link.inbox.tools_changed.notify_one();
        }
    }
}
