//! Listening, and stopping in good order.

use crate::{
    accounts::{Accounts, Users},
    api,
    error::Error,
    gate::{self, Gate},
    page,
    site::{Options, Site},
};
use axum::{Router, middleware, routing::get};
use chatbot_engine::{CancellationToken, Engine};
use chatbot_env::user_files::remove_abandoned_uploads;
use chatbot_http::{Listener, MOST_CONNECTIONS};
use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};
use tokio_util::task::TaskTracker;

/// For the turns to store what has come of their replies.
const STOPPING_TIME: Duration = Duration::from_secs(5);

/// The page and the API on one address.
pub struct Server {
    listener: Listener,
    address: SocketAddr,
    site: Arc<Site>,
    login_code: Option<String>,
}

impl Server {
    /// Listens, and answers nothing until it is [run](Self::run).
    pub async fn bind(
        address: SocketAddr,
        engine: Engine,
        users: Users,
        options: Options,
    ) -> Result<Self, Error> {
        let failed = |cause| Error::Listen(address, cause);
        let listener = Listener::bind(address, MOST_CONNECTIONS).map_err(failed)?;
        let address = listener.address().map_err(failed)?;

        let (accounts, login_code) = Accounts::new(users, engine.home());
        let site = Arc::new(Site {
            engine,
            options,
            accounts,
            cookie_name: format!("chatbot-{}", address.port()),
            tasks: TaskTracker::new(),
            shutdown: CancellationToken::new(),
            model_list: parking_lot::Mutex::default(),
        });
        let _ = remove_abandoned_uploads(site.engine.home());
        Ok(Self { listener, address, site, login_code })
    }

    /// Where this machine reaches it, with no slash at the end.
    pub fn url(&self) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        format!("http://{address}")
    }

    /// A link that logs one browser in. For a team with no token of ours, it is the login page.
    pub fn login_url(&self) -> String {
        match &self.login_code {
            Some(code) => format!("{}/login?code={code}", self.url()),
            None => format!("{}/login", self.url()),
        }
    }

    /// Serves until `stop`. Running turns are then cut and stored, and the transcripts are closed.
    pub async fn run(self, stop: &CancellationToken) {
        let Self { listener, address, site, .. } = self;
        let gate = Arc::new(Gate::new(address, &site.options.allowed_hosts));
        let router = Router::new()
            .route("/health", get(async || "ok\n"))
            .nest("/v1", api::router(&site))
            .merge(page::router(&site))
            .layer(middleware::from_fn_with_state(gate, gate::guard));
        listener.run(router, stop, || {}).await;

        site.shutdown.cancel();
        site.tasks.close();
        let _ = tokio::time::timeout(STOPPING_TIME, site.tasks.wait()).await;
        site.engine.stop_noticing().await;
        site.accounts.close().await;
    }
}
