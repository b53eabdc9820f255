//! Whose sessions a request reaches.

use super::refusal::Refusal;
use crate::error::off_thread;
use axum::extract::{FromRef, FromRequestParts};
use http::{HeaderMap, header, request::Parts};
use session_store::{SessionStore, Sessions, Token, TokenHash};
use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

/// How long a revoked token may go on working.
const TOKEN_CACHE_TIME: Duration = Duration::from_secs(2);

pub(super) enum Authentication {
    /// Under `--no-auth`, everyone is this user.
    Off(Sessions),
    Bearer(TokenCache),
}

/// Extracts the sessions of whoever sent the request.
pub(super) struct Caller(pub Sessions);

impl<S: Sync> FromRequestParts<S> for Caller
where
    Arc<Authentication>: FromRef<S>,
{
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let authentication = Arc::<Authentication>::from_ref(state);
        let tokens = match &*authentication {
            Authentication::Off(sessions) => return Ok(Self(sessions.clone())),
            Authentication::Bearer(tokens) => tokens,
        };

        let secret = bearer_secret(&request.headers).ok_or(Refusal::NoValidToken)?;
        let token = tokens.find(TokenHash::of(secret)).await?;
        Ok(Self(tokens.store.sessions(token.user).with_author(token.name.to_string())))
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
}

struct CachedToken {
    token: Token,
    checked_at: Instant,
}

impl TokenCache {
    pub fn new(store: SessionStore) -> Self {
        Self { store, cached: Mutex::default() }
    }

    async fn find(&self, hash: TokenHash) -> Result<Token, Refusal> {
        if let Some(cached) = self.cached().get(&hash)
            && cached.checked_at.elapsed() < TOKEN_CACHE_TIME
        {
            return Ok(cached.token.clone());
        }

        let checked_at = Instant::now();
        let Some(token) = self.ask_store(hash.clone()).await? else {
            self.cached().remove(&hash);
            return Err(Refusal::NoValidToken);
        };
        self.cached().insert(hash, CachedToken { token: token.clone(), checked_at });
        Ok(token)
    }

    async fn ask_store(&self, hash: TokenHash) -> Result<Option<Token>, Refusal> {
        let store = self.store.clone();
        off_thread(move || store.find_token(&hash)).await.map_err(Refusal::log_store_failure)
    }

    fn cached(&self) -> MutexGuard<'_, HashMap<TokenHash, CachedToken>> {
        self.cached.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
