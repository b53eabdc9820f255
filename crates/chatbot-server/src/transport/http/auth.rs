//! Whose sessions a request reaches.

use super::{quota::Allowance, refusal::Refusal};
use crate::error::off_thread;
use axum::extract::{FromRef, FromRequestParts};
use http::{HeaderMap, header, request::Parts};
use session_store::{SessionStore, Sessions, Token, TokenHash, TokenRole};
use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

/// How long a revoked token may go on working.
const TOKEN_CACHE_TIME: Duration = Duration::from_secs(2);
const FAILED_LOGINS_PER_SECOND: f64 = 10.0;
const PAUSE_BETWEEN_READS: Duration = Duration::from_millis(100);

pub(super) enum Authentication {
    /// Under `--no-auth`, everyone is this user.
    Off(Sessions),
    Bearer(TokenCache),
}

/// Extracts the sessions of whoever sent the request, and what they may do with them.
pub(super) struct Caller(pub Sessions, pub TokenRole);

impl<S: Sync> FromRequestParts<S> for Caller
where
    Arc<Authentication>: FromRef<S>,
{
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let authentication = Arc::<Authentication>::from_ref(state);
        let tokens = match &*authentication {
            Authentication::Off(sessions) => return Ok(Self(sessions.clone(), TokenRole::Owner)),
            Authentication::Bearer(tokens) => tokens,
        };

        let secret = bearer_secret(&request.headers).ok_or(Refusal::NoValidToken)?;
        let token = tokens.find(TokenHash::of(secret)).await?;
        let sessions = tokens
            .store
            .sessions(token.user)
            .with_author(token.name.to_string())
            .with_role(token.role);
        let sessions = match token.project {
            Some(project) => sessions.confined_to(project),
            None => sessions,
        };
        Ok(Self(sessions, token.role))
    }
}

fn bearer_secret(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, secret) = authorization.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("bearer") {
        return None;
    }
    Some(secret.trim())
}

/// The store's tokens. Only good ones are cached, so a new one works at once.
pub(super) struct TokenCache {
    store: SessionStore,
    cached: Mutex<HashMap<TokenHash, CachedToken>>,
    /// For looking up tokens that we have not seen. It is not kept by address, since behind a proxy
    /// all come from one.
    strangers: Mutex<Allowance>,
    /// When all tokens were last read.
    all_read_at: tokio::sync::Mutex<Instant>,
}

struct CachedToken {
    token: Token,
    checked_at: Instant,
}

impl TokenCache {
    pub fn new(store: SessionStore) -> Self {
        let now = Instant::now();
        let strangers = Mutex::new(Allowance::full(FAILED_LOGINS_PER_SECOND, now));
        Self { store, cached: Mutex::default(), strangers, all_read_at: now.into() }
    }

    async fn find(&self, hash: TokenHash) -> Result<Token, Refusal> {
        let checked_at = Instant::now();
        let is_known = match self.cached().get(&hash) {
            Some(cached) if cached.checked_at.elapsed() < TOKEN_CACHE_TIME => {
                return Ok(cached.token.clone());
            }
            stale => stale.is_some(),
        };
        if !is_known && self.strangers().spend_one(checked_at).is_err() {
            return self.find_among_all(&hash, checked_at).await;
        }

        let Some(token) = self.ask_store(hash.clone()).await? else {
            self.cached().remove(&hash);
            return Err(Refusal::NoValidToken);
        };
        self.cached().insert(hash, CachedToken { token: token.clone(), checked_at });
        Ok(token)
    }

    /// While someone is guessing, all unknown tokens share one slow look at the store. So guesses
    /// cost it next to nothing, and a good token still gets in.
    async fn find_among_all(&self, hash: &TokenHash, asked_at: Instant) -> Result<Token, Refusal> {
        let mut read_at = self.all_read_at.lock().await;
        if *read_at < asked_at {
            tokio::time::sleep_until((*read_at + PAUSE_BETWEEN_READS).into()).await;
            let checked_at = Instant::now();
            let store = self.store.clone();
            let tokens = off_thread(move || store.tokens()).await;
            *read_at = checked_at;

            for token in tokens.map_err(Refusal::log_store_failure)? {
                self.cached().insert(token.hash().clone(), CachedToken { token, checked_at });
            }
        }
        let token = self.cached().get(hash).map(|cached| cached.token.clone());
        token.ok_or(Refusal::TooManyFailedLogins)
    }

    fn strangers(&self) -> MutexGuard<'_, Allowance> {
        self.strangers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn ask_store(&self, hash: TokenHash) -> Result<Option<Token>, Refusal> {
        let store = self.store.clone();
        off_thread(move || store.find_token(&hash)).await.map_err(Refusal::log_store_failure)
    }

    fn cached(&self) -> MutexGuard<'_, HashMap<TokenHash, CachedToken>> {
        self.cached.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
