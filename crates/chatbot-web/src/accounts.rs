//! Who gets in: the one user's key, or each member's token, and the logins that browsers hold.

use crate::{
    account::Account,
    failure::{Failure, Result},
    secret::{SecretHash, random_secret},
};
use axum::http::StatusCode;
use chatbot_engine::{Access, Transcripts};
use parking_lot::Mutex;
use session_core::UserId;
use std::{
    collections::{HashMap, VecDeque},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::sync::Semaphore;

/// How long a revoked token may go on working, beyond the transcript server's own delay.
const TOKEN_CACHE_TIME: Duration = Duration::from_secs(1);
pub(crate) const LOGIN_TIME: Duration = Duration::from_secs(30 * 24 * 3_600);
const SHOWN_LINK_TIME: Duration = Duration::from_secs(600);
const LOGINS_PER_KEY: usize = 32;
const KEY_BYTES: usize = 1_024;
/// Together, these two allow 16 wrong keys a second.
const STRANGERS_AT_ONCE: usize = 4;
const WRONG_KEY_DELAY: Duration = Duration::from_millis(250);

/// Whom the server is for.
pub enum Users {
    /// The operator alone, who may also change the settings.
    One {
        transcripts: Transcripts,
        /// What they log in with, and what their programs send as a bearer token.
        key: String,
    },
    /// Whoever has a token of a `chatbot-server`, with that token's user and role.
    Team {
        /// The server's MCP endpoint.
        url: String,
        /// The token that the printed link logs in with, if it is to log anyone in.
        own_token: Option<String>,
    },
}

impl Users {
    /// Whether the server at `url` turns a stranger away, as a [`Self::Team`]'s must.
    pub async fn are_checked_by(url: &str) -> Result<bool, crate::Error> {
        let stranger = Transcripts::connect(url, Some(&random_secret()));
        let access = stranger.access().await;
        stranger.close().await;
        Ok(access? == Access::None)
    }
}

struct Member {
    account: Arc<Account>,
    access: Access,
    checked_at: Instant,
    /// Its browsers' cookies, oldest first.
    logins: VecDeque<(SecretHash, Instant)>,
}

pub(crate) struct Accounts {
    team_url: Option<String>,
    home: PathBuf,
    /// By the hash of the key.
    members: Mutex<HashMap<SecretHash, Member>>,
    /// What the links log in with.
    own_key: Option<String>,
    /// The codes of the links that are not used yet, oldest first, each with when it expires.
    links: Mutex<VecDeque<(SecretHash, Instant)>>,
    strangers: Semaphore,
}

pub(crate) fn login_url(origin: &str, code: Option<&str>) -> String {
    format!("{origin}/login{}", code.map(|code| format!("?code={code}")).unwrap_or_default())
}

pub(crate) fn wrong_key() -> Failure {
    let message = "the key is missing or wrong; use the one that the server shows when it starts, \
        or on a team's server your own token";
    Failure::new(StatusCode::UNAUTHORIZED, message)
}

impl Accounts {
    /// Also returns the code of a link that logs in once.
    pub fn new(users: Users, home: &Path) -> (Self, Option<String>) {
        let mut members = HashMap::new();
        let (team_url, own_key) = match users {
            Users::Team { url, own_token } => (Some(url), own_token),
            Users::One { transcripts, key } => {
                let account = Account::new(transcripts, "own".to_owned(), None);
                members.insert(SecretHash::of(&key), Member::new(account, Access::Erase));
                (None, Some(key))
            }
        };
        let accounts = Self {
            team_url,
            home: home.to_owned(),
            members: Mutex::new(members),
            own_key,
            links: Mutex::default(),
            strangers: Semaphore::new(STRANGERS_AT_ONCE),
        };
        let code = accounts.add_link(LOGIN_TIME);
        (accounts, code)
    }

    pub fn is_team(&self) -> bool {
        self.team_url.is_some()
    }

    pub async fn by_key(&self, key: &str) -> Result<(Arc<Account>, Access)> {
        let hash = SecretHash::of(key);
        if !self.members.lock().contains_key(&hash) {
            let _place = self.strangers.acquire().await;
            if !self.admit_token(key.trim()).await? {
                tokio::time::sleep(WRONG_KEY_DELAY).await;
            }
        }
        self.checked(hash).await
    }

    pub async fn by_cookie(&self, cookie: &str) -> Result<(Arc<Account>, Access)> {
        let login = SecretHash::of(cookie);
        let key =
            self.members.lock().iter().find(|(_, member)| member.has(login)).map(|(key, _)| *key);
        self.checked(key.ok_or_else(wrong_key)?).await
    }

    /// Returns the cookie's value.
    pub async fn log_in(&self, key: &str) -> Result<String> {
        self.by_key(key).await?;
        let cookie = random_secret();
        if let Some(Member { logins, .. }) = self.members.lock().get_mut(&SecretHash::of(key)) {
            if logins.len() == LOGINS_PER_KEY {
                logins.pop_front();
            }
            logins.push_back((SecretHash::of(&cookie), Instant::now()));
        }
        Ok(cookie)
    }

    pub fn log_out(&self, cookie: &str) {
        let login = SecretHash::of(cookie);
        for member in self.members.lock().values_mut() {
            member.logins.retain(|(other, _)| *other != login);
        }
    }

    /// The code of a further link. It is shown on a screen, so it soon expires. A team has none.
    pub fn new_link_code(&self) -> Option<String> {
        if self.is_team() { None } else { self.add_link(SHOWN_LINK_TIME) }
    }

    fn add_link(&self, lifetime: Duration) -> Option<String> {
        self.own_key.as_ref()?;
        let (code, mut links) = (random_secret(), self.links.lock());
        if links.len() == LOGINS_PER_KEY {
            links.pop_front();
        }
        links.push_back((SecretHash::of(&code), Instant::now() + lifetime));
        Some(code)
    }

    /// The key that a link stands for. It is given only once.
    pub fn redeem(&self, code: &str) -> Option<String> {
        let mut links = self.links.lock();
        let place = links.iter().position(|(known, _)| *known == SecretHash::of(code))?;
        let (_, expiry) = links.remove(place)?;
        self.own_key.clone().filter(|_| Instant::now() < expiry)
    }

    pub async fn close(&self) {
        let members = std::mem::take(&mut *self.members.lock());
        for member in members.into_values() {
            member.account.transcripts.close().await;
            member.account.temporary_chats.close().await;
        }
    }

    /// Says whether the team's server knows it.
    async fn admit_token(&self, token: &str) -> Result<bool> {
        let could_be_token = (1..=KEY_BYTES).contains(&token.len())
            && token.bytes().all(|byte| byte.is_ascii_graphic());
        let Some(url) = self.team_url.as_ref().filter(|_| could_be_token) else {
            return Ok(false);
        };
        let hash = SecretHash::of(token);
        // No two may share their unsent input.
        let owner_of_files =
            UserId::try_from(format!("web-{}", hash.label())).map_err(Failure::internal)?;
        let transcripts =
            Transcripts::connect(url, Some(token)).with_home(&self.home, &owner_of_files);

        let access = transcripts.access().await?;
        if access != Access::None {
            let identity = transcripts.identity().await?;
            let account = Account::new(transcripts, hash.label(), Some(identity));
            self.members.lock().entry(hash).or_insert_with(|| Member::new(account, access));
        }
        Ok(access != Access::None)
    }

    async fn checked(&self, key: SecretHash) -> Result<(Arc<Account>, Access)> {
        let account = {
            let members = self.members.lock();
            let member = members.get(&key).ok_or_else(wrong_key)?;
            if !self.is_team() || member.checked_at.elapsed() < TOKEN_CACHE_TIME {
                return Ok((member.account.clone(), member.access));
            }
            member.account.clone()
        };

        let access = account.transcripts.access().await?;
        let mut members = self.members.lock();
        if access == Access::None {
            members.remove(&key);
            return Err(wrong_key());
        }
        members.entry(key).and_modify(|member| member.checked_at = Instant::now());
        Ok((account, access))
    }
}

impl Member {
    fn new(account: Account, access: Access) -> Self {
        Self {
            account: Arc::new(account),
            access,
            checked_at: Instant::now(),
            logins: VecDeque::new(),
        }
    }

    fn has(&self, login: SecretHash) -> bool {
        self.logins.iter().any(|(other, since)| *other == login && since.elapsed() < LOGIN_TIME)
    }
}
