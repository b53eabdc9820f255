//! Opening one connection, with the second attempt that libpq makes under `allow` and `prefer`.

use deadpool_postgres::Connect;
use std::pin::Pin;
use tokio::task::JoinHandle;
use tokio_postgres::{Client, Config, Error, config::SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

/// The code of a refusal by `pg_hba.conf`, whose lines may be for TLS alone or for none.
const NOT_AUTHORISED: &str = "28000";

type Connected = Result<(Client, JoinHandle<()>), Error>;

pub(super) struct Connector {
    pub tls: MakeRustlsConnect,
    /// What to try if the server does not take the configured mode.
    pub second_mode: Option<SslMode>,
}

impl Connector {
    async fn attempt(&self, config: &Config) -> Connected {
        let (client, connection) = config.connect(self.tls.clone()).await?;
        // When it fails, so does the next statement.
        Ok((client, tokio::spawn(async { drop(connection.await) })))
    }
}

impl Connect for Connector {
    fn connect(&self, config: &Config) -> Pin<Box<dyn Future<Output = Connected> + Send + '_>> {
        let mut config = config.clone();
        Box::pin(async move {
            let first = self.attempt(&config).await;
            match (&first, self.second_mode) {
                (Err(error), Some(mode)) if depends_on_mode(error) => {
                    self.attempt(config.ssl_mode(mode)).await.or(first)
                }
                _ => first,
            }
        })
    }
}

fn depends_on_mode(error: &Error) -> bool {
    error.code().is_some_and(|code| code.code() == NOT_AUTHORISED)
        || error.to_string().contains("TLS")
}
