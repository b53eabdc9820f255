//! Who may come in: hosts, origins and tokens.

use crate::error::Failure;
use http::{HeaderMap, header};
use session_store::{SessionStore, Token, TokenHash};
use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

/// How long a revoked token may go on working.
const TOKEN_MEMORY: Duration = Duration::from_secs(2);

pub(super) struct Gate {
    hosts: Vec<String>,
    origins: Vec<String>,
    known_tokens: Mutex<HashMap<TokenHash, (Token, Instant)>>,
}

fn host_of(authority: &str) -> String {
    let host = authority
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(authority, |(host, _)| host);
    host.trim_matches(['[', ']']).to_lowercase()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

impl Gate {
    pub fn new(hosts: &[String], origins: &[String]) -> Self {
        let origins =
            origins.iter().map(|origin| origin.trim_end_matches('/').to_lowercase()).collect();
        Self {
            hosts: hosts.iter().map(|host| host_of(host)).collect(),
            origins,
            known_tokens: Mutex::default(),
        }
    }

    /// Refuses what a web page could send through its visitor's browser. `own` is the address that
    /// the connection came in on.
    pub fn check_headers(&self, headers: &HeaderMap, own: IpAddr) -> Result<(), &'static str> {
        let values = |name| {
            headers
                .get_all(name)
                .into_iter()
                .map(|value| value.to_str().unwrap_or_default().to_lowercase())
        };
        let is_ours = |host: String| {
            is_loopback(&host)
                || host.parse() == Ok(own.to_canonical())
                || self.hosts.contains(&host)
        };
        if !headers.contains_key(header::HOST)
            || !values(header::HOST).all(|host| is_ours(host_of(&host)))
        {
            return Err("this Host is not allowed; start the server with --allow-host NAME");
        }
        let is_allowed = |origin: String| {
            self.origins.contains(&origin)
                || origin
                    .split_once("://")
                    .is_some_and(|(_, authority)| is_loopback(&host_of(authority)))
        };
        values(header::ORIGIN)
            .all(is_allowed)
            .then_some(())
            .ok_or("this Origin is not allowed; start the server with --allow-origin ORIGIN")
    }

    /// Only good tokens are remembered, so a new one works at once.
    pub async fn token(
        &self,
        headers: &HeaderMap,
        store: &SessionStore,
    ) -> Result<Option<Token>, Failure> {
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, secret)) = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Ok(None);
        };
        let hash = TokenHash::of(secret.trim());
        let known = || self.known_tokens.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((token, _)) =
            known().get(&hash).filter(|(_, checked)| checked.elapsed() < TOKEN_MEMORY)
        {
            return Ok(Some(token.clone()));
        }
        let (store, asked, wanted) = (store.clone(), Instant::now(), hash.clone());
        let token = crate::error::off_thread(move || store.find_token(&wanted)).await?;
        match &token {
            Some(token) => known().insert(hash, (token.clone(), asked)),
            None => known().remove(&hash),
        };
        Ok(token)
    }
}
