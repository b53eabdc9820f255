//! Who sent a request, and what they may do.

use crate::{
    account::Account,
    accounts::wrong_key,
    failure::{Failure, Result},
    site::Site,
    turn::{Audience, Turn},
    turns::Claim,
};
use axum::http::{HeaderMap, header};
use chatbot_engine::{Access, Transcripts};
use session_core::SessionId;
use std::sync::{Arc, atomic::Ordering};

#[derive(Clone)]
pub(crate) struct Visitor {
    pub site: Arc<Site>,
    pub account: Arc<Account>,
    pub access: Access,
    /// The store of the chat that the request is about, if that is a temporary one.
    pub temporary: Option<Transcripts>,
    /// Our script has sent the request, and puts the answer into the screen that it has.
    pub is_script: bool,
    change: Option<Arc<Change>>,
}

/// Counts among its account's changes once it is done.
struct Change(Arc<Account>);

impl Drop for Change {
    fn drop(&mut self) {
        self.0.changes.fetch_add(1, Ordering::Relaxed);
    }
}

impl Visitor {
    /// By the bearer token alone.
    pub async fn with_key(site: &Arc<Site>, headers: &HeaderMap) -> Result<Self> {
        let authorization =
            headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let (scheme, key) =
            authorization.and_then(|value| value.split_once(' ')).ok_or_else(wrong_key)?;
        if !scheme.eq_ignore_ascii_case("bearer") {
            return Err(wrong_key());
        }
        Self::admitted(site, site.accounts.by_key(key).await?)
    }

    pub async fn with_cookie_or_key(site: &Arc<Site>, headers: &HeaderMap) -> Result<Self> {
        match cookie_in(site, headers) {
            Some(cookie) => Self::admitted(site, site.accounts.by_cookie(cookie).await?),
            None => Self::with_key(site, headers).await,
        }
    }

    fn admitted(site: &Arc<Site>, (account, access): (Arc<Account>, Access)) -> Result<Self> {
        account.count_request()?;
        Ok(Self {
            site: site.clone(),
            account,
            access,
            temporary: None,
            is_script: false,
            change: None,
        })
    }

    /// For a request that changes something.
    pub fn note_change(&mut self) {
        self.change = Some(Arc::new(Change(self.account.clone())));
    }

    pub fn can_write(&self) -> bool {
        self.access >= Access::Write
    }

    pub fn can_erase(&self) -> bool {
        self.access >= Access::Erase
    }

    pub async fn about_chat(mut self, id: Option<SessionId>) -> Self {
        if let Some(id) = id {
            self.temporary = self.account.temporary_chats.holding(id).await;
        }
        self
    }

    pub fn transcripts(&self) -> &Transcripts {
        self.temporary.as_ref().unwrap_or(&self.account.transcripts)
    }

    pub fn is_operator(&self) -> bool {
        !self.site.accounts.is_team()
    }

    pub fn require_operator(&self) -> Result<()> {
        if self.is_operator() {
            return Ok(());
        }
        Err(Failure::forbidden("only whoever runs this server can change its settings"))
    }

    pub fn require(&self, needed: Access) -> Result<()> {
        if self.access >= needed {
            return Ok(());
        }
        let role = if needed == Access::Erase { "an owner" } else { "a writer or an owner" };
        Err(Failure::forbidden(format!("only {role} can do that; ask whoever runs this server")))
    }

    /// A place for a turn, or for another change to a session.
    pub fn claim(&self, audience: Audience) -> Result<Claim> {
        self.require(Access::Write)?;
        self.account.turns.admit(Turn::new(audience, self.site.shutdown.child_token()))
    }

    pub fn audience(&self) -> Audience {
        if self.is_operator() { Audience::Operator } else { Audience::Member }
    }
}

pub(crate) fn cookie_in<'a>(site: &Site, headers: &'a HeaderMap) -> Option<&'a str> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut pairs =
        lines.flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='));
    pairs.find(|(name, _)| *name == site.cookie_name).map(|(_, value)| value)
}
