//! An open store: the way to each user's sessions, and all that concerns every user.

use crate::{
    audit::{self, AuditRecord},
    embedder::EmbedderSource,
    error::Result,
    jobs::{self, CheckReport, CopyReport, PrunePlan},
    location::Location,
    progress::Progress,
    quota::{Accounts, Quota},
    search::{IndexReport, SemanticSearch},
    sessions::{Bookmarks, Sessions, Shared, finish_at_start},
    store::{Finding, Store},
    token::{self, Token, TokenHash, TokenRole},
};
use jiff::Timestamp;
use session_core::UserId;
use std::{
    path::PathBuf,
    sync::{Arc, Once, atomic::AtomicBool},
};

/// How a store is opened. Start from the default, and set the fields that you need.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Opens the store's embedding model, if it has one. Without this, search goes by words alone.
    pub embedders: Option<Arc<dyn EmbedderSource>>,
    /// Whether a thread embeds new messages soon after they are added, which suits a server.
    /// Otherwise each search embeds a few, and [`SessionStore::rebuild_index`] all.
    pub embeds_in_background: bool,
    /// The most that each user may store.
    pub quota: Quota,
    /// The chatbot's home, if it has one on this machine. Erasing then reaches the input history
    /// and the unsent input there.
    pub home: Option<PathBuf>,
    /// Who the audit record names where no token acts. By default, `operator`.
    pub operator: Option<String>,
    /// Opening finishes the erasures that a crash cut off, and [reconciling](Sessions::reconcile)
    /// merges conflict copies, unless this is set, as for a check.
    pub leaves_erasures: bool,
}

/// An open store. Clones are cheap, and share its connections.
///
/// The operator's jobs take `only`: one user, or `None` for all.
#[derive(Clone)]
pub struct SessionStore {
    shared: Arc<Shared>,
}

impl SessionStore {
    /// Opens the store with the default options, making it if need be.
    ///
    /// A PostgreSQL server that is down is no error yet: each call says so, until it is back.
    pub fn open(location: &Location) -> Result<Self> {
        Self::open_with(location, Options::default())
    }

    /// As [`open`](Self::open), with options.
    pub fn open_with(location: &Location, options: Options) -> Result<Self> {
        let backend = Arc::new(location.open()?);
        let mut semantic = SemanticSearch::new(backend.clone(), options.embedders);
        if options.embeds_in_background {
            semantic = semantic.with_background_thread();
        }

        let shared = Arc::new(Shared {
            backend,
            semantic: Arc::new(semantic),
            bookmarks: Bookmarks::default(),
            accounts: Accounts::new(options.quota),
            home: options.home,
            operator: options.operator.unwrap_or_else(|| "operator".to_owned()),
            may_mend: !options.leaves_erasures,
            has_unfinished_erasure: AtomicBool::new(false),
            finisher: Once::new(),
        });
        if !options.leaves_erasures {
            finish_at_start(&shared);
        }
        Ok(Self { shared })
    }

    /// One user's sessions. A user needs no setting up.
    pub fn sessions(&self, user: UserId) -> Sessions {
        Sessions::new(self.shared.clone(), user)
    }

    /// Fails, or does not return, if an append would.
    pub fn ping(&self) -> Result<()> {
        self.store().ping()
    }

    /// Makes a token that reaches `user`'s sessions, and returns its secret, which is kept nowhere.
    /// Returns `None` if a token already has the name.
    pub fn add_token(&self, name: UserId, user: UserId, role: TokenRole) -> Result<Option<String>> {
        let secret = token::new_secret();
        let hash = TokenHash::of(&secret);
        let token = Token { name, user, role, hash, created_at: Timestamp::now() };
        let was_added = self.shared.add_token(&token)?;
        Ok(was_added.then_some(secret))
    }

    /// Every token, in any order.
    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.store().tokens()
    }

    /// The token whose secret has this hash.
    pub fn find_token(&self, hash: &TokenHash) -> Result<Option<Token>> {
        self.store().token(hash)
    }

    /// Ends the token with this name, and says whether there was one.
    pub fn revoke_token(&self, name: &UserId) -> Result<bool> {
        self.shared.revoke_token(name)
    }

    /// Who erased what, and who made or revoked a token, oldest first.
    pub fn audit(&self, only: Option<&UserId>) -> Result<Vec<AuditRecord>> {
        Ok(audit::all(self.store(), only)?.into_iter().map(|(_, record)| record).collect())
    }

    /// Reads everything, changing nothing, and describes what is wrong.
    pub fn check(&self, only: Option<&UserId>) -> Result<CheckReport> {
        let users = self.users(only)?;
        let mut report = jobs::check(self.store(), &users, only)?;
        for user in users {
            let damage = self.sessions(user).whole_erasures().err();
            report.findings.extend(damage.map(|error| Finding::damage(error.to_string())));
        }
        Ok(report)
    }

    /// Has the store search by meaning from now on, with the model that has this label, or by words
    /// alone if it is `off`. The choice is kept only once the model has been seen to work.
    ///
    /// `downloads` hears of the model being fetched.
    pub fn choose_embeddings(&self, label: &str, downloads: &dyn Fn(Progress)) -> Result<()> {
        self.shared.semantic.choose(label, downloads)
    }

    /// Builds the search index anew, with its embeddings if they are on.
    pub fn rebuild_index(
        &self,
        only: Option<&UserId>,
        report: &dyn Fn(Progress),
    ) -> Result<IndexReport> {
        let mut total = IndexReport::default();
        for sessions in self.sessions_of(only)? {
            let rebuilt = sessions.rebuild_index(report)?;
            total.sessions += rebuilt.sessions;
            total.messages += rebuilt.messages;
        }
        Ok(total)
    }

    /// Copies sessions, tokens, settings, the record of erasures and the audit record to `target`,
    /// and verifies them. It can be run again, and undoes nothing that was done there. What was
    /// erased here meanwhile is then erased there.
    pub fn copy_to(
        &self,
        target: &SessionStore,
        only: Option<&UserId>,
        report: &dyn Fn(Progress),
    ) -> Result<CopyReport> {
        let mut users = self.sessions_of(only)?;
        // Whoever has erased is in the audit record, even if they have no session left.
        for user in self.audit(only)?.into_iter().map(|record| record.user) {
            if users.iter().all(|sessions| *sessions.user() != user) {
                users.push(self.sessions(user));
            }
        }

        let mut copied = jobs::copy_sessions(&users, &target.shared, report)?;
        jobs::copy_tokens(self.store(), target.store(), only, &mut copied)?;
        jobs::copy_audit(self.store(), target.store(), only)?;
        jobs::copy_settings(self.store(), target.store())?;
        Ok(copied)
    }

    /// Finds the sessions that were last used before `cutoff`. Nothing is removed yet, and
    /// memories never are.
    pub fn plan_prune(&self, cutoff: Timestamp, only: Option<&UserId>) -> Result<PrunePlan> {
        PrunePlan::older_than(cutoff, &self.sessions_of(only)?)
    }

    /// Finds all of a user's sessions and tokens. Nothing is removed yet.
    pub fn plan_erase_user(&self, user: UserId) -> Result<PrunePlan> {
        PrunePlan::whole_user(self.sessions(user))
    }

    fn store(&self) -> &dyn Store {
        &*self.shared.backend.store
    }

    fn users(&self, only: Option<&UserId>) -> Result<Vec<UserId>> {
        match only {
            Some(user) => Ok(vec![user.clone()]),
            None => self.store().users(),
        }
    }

    fn sessions_of(&self, only: Option<&UserId>) -> Result<Vec<Sessions>> {
        let users = self.users(only)?;
        let all = Vec::from_iter(users.into_iter().map(|user| self.sessions(user)));
        all.iter().for_each(Sessions::reconcile);
        Ok(all)
    }
}
