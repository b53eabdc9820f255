//! Listening, and stopping in good order.

use crate::{
    accounts::{Accounts, Users, login_url},
    api,
    error::Error,
    gate::{self, Encrypted, Gate},
    page,
    phone::{OpenedListener, Phone},
    site::{Options, Site},
};
use axum::{Extension, Router, middleware, routing::get};
use chatbot_engine::{CancellationToken, Engine};
use chatbot_env::user_files::remove_abandoned_uploads;
use chatbot_http::{Listener, MOST_CONNECTIONS};
use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::task::TaskTracker;

/// For the turns to store what has come of their replies.
const STOPPING_TIME: Duration = Duration::from_secs(5);

/// The page and the API on one address.
pub struct Server {
    listener: Listener,
    address: SocketAddr,
    site: Arc<Site>,
    login_code: Option<String>,
    phone_listeners: UnboundedReceiver<OpenedListener>,
}

/// How a phone gets in.
pub struct PhoneLink {
    /// It logs one browser in, once and within ten minutes. For a team it is the login page.
    pub url: String,
    /// The start of the SHA-256 of the certificate, about which the phone's browser will ask.
    pub fingerprint: String,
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
        let (phone, phone_listeners) = Phone::new(engine.home().to_owned(), address.port());
        let site = Arc::new(Site {
            engine,
            options,
            accounts,
            phone,
            cookie_name: format!("chatbot-{}", address.port()),
            tasks: TaskTracker::new(),
            shutdown: CancellationToken::new(),
            model_list: parking_lot::Mutex::default(),
        });
        let _ = remove_abandoned_uploads(site.engine.home());
        Ok(Self { listener, address, site, login_code, phone_listeners })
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
        login_url(&self.url(), self.login_code.as_deref())
    }

    /// Also serves over HTTPS at `address`, or else at this machine's address on the local network.
    pub fn open_for_phone(&self, address: Option<SocketAddr>) -> Result<PhoneLink, Error> {
        let door = self.site.phone.open(address)?;
        let url = login_url(&door.url, self.site.accounts.new_link_code().as_deref());
        Ok(PhoneLink { url, fingerprint: door.fingerprint })
    }

    /// Serves until `stop`. Running turns are then cut and stored, and the transcripts are closed.
    pub async fn run(self, stop: &CancellationToken) {
        let Self { listener, address, site, mut phone_listeners, .. } = self;
        let router = Router::new()
            .route("/health", get(async || "ok\n"))
            .nest("/v1", api::router(&site))
            .merge(page::router(&site));
        let guarded = |router: Router, address| {
            let gate = Arc::new(Gate::new(
                address,
                &site.options.allowed_hosts,
                &site.options.allowed_origins,
            ));
            router.layer(middleware::from_fn_with_state(gate, gate::guard))
        };
        let serving_phones = async {
            while let Some(OpenedListener { listener, address, stop }) =
                phone_listeners.recv().await
            {
                let encrypted = router.clone().layer(Extension(Encrypted));
                listener.run(guarded(encrypted, address), &stop, || {}).await;
            }
        };
        let serving = listener.run(guarded(router.clone(), address), stop, || {});
        tokio::join!(serving, stop.run_until_cancelled(serving_phones));

        site.phone.close();
        site.shutdown.cancel();
        site.tasks.close();
        let _ = tokio::time::timeout(STOPPING_TIME, site.tasks.wait()).await;
        site.engine.stop_noticing().await;
        site.accounts.close().await;
    }
}
