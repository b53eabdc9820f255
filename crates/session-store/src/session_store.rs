//! An open store: the way to each user's sessions, and all that concerns every user.

use crate::{
    audit::{self, AuditRecord},
    error::Result,
    jobs::{self, CheckReport, CopyReport, PrunePlan},
    location::Location,
    progress::Progress,
    quota::{Accounts, Quota},
    sessions::{Bookmarks, Sessions, Shared, finish_at_start},
    store::{CALIBRATION, EMBEDDINGS, Finding, Store},
    token::{self, Token, TokenHash, TokenRole},
};
use jiff::Timestamp;
use session_core::{UserId, project::ProjectId};
use std::{
    path::PathBuf,
    sync::{Arc, Once, atomic::AtomicBool},
};

#[derive(Clone, Default)]
pub struct Options {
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

    pub fn open_with(location: &Location, options: Options) -> Result<Self> {
        let shared = Arc::new(Shared {
            backend: location.open()?,
            bookmarks: Bookmarks::default(),
            accounts: Accounts::new(options.quota),
            home: options.home,
            operator: options.operator.unwrap_or_else(|| "operator".to_owned()),
            may_repair: !options.leaves_erasures,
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

    /// Makes a token that reaches `user`'s sessions, or one project of them, and returns its secret, which
    /// is kept nowhere. Returns `None` if a token already has the name.
    pub fn add_token(
        &self,
        name: UserId,
        user: UserId,
        role: TokenRole,
        project: Option<ProjectId>,
    ) -> Result<Option<String>> {
        let secret = token::new_secret();
        let hash = TokenHash::of(&secret);
        let token = Token { name, user, role, project, hash, created_at: Timestamp::now() };
        let was_added = self.shared.add_token(&token)?;
        Ok(was_added.then_some(secret))
    }

    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.store().tokens()
    }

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

    /// The label of the model with which the store is searched by meaning, as it was last set.
    pub fn embedding_model(&self) -> Result<Option<String>> {
        self.store().setting(EMBEDDINGS)
    }

    /// Sets that, for every process that opens the store.
    pub fn set_embedding_model(&self, label: &str) -> Result<()> {
        self.store().set_setting(EMBEDDINGS, label)
    }

    /// What was measured of that model, in a form of the searcher's.
    pub fn calibration(&self) -> Result<Option<String>> {
        self.store().setting(CALIBRATION)
    }

    pub fn set_calibration(&self, calibration: &str) -> Result<()> {
        self.store().set_setting(CALIBRATION, calibration)
    }

    /// Makes room for vectors, before any index is asked about them.
    pub fn enable_vectors(&self) -> Result<()> {
        self.shared.backend.indexes.enable_vectors()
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

    /// The sessions of one user, or those of each, [reconciled](Sessions::reconcile).
    pub fn sessions_of(&self, only: Option<&UserId>) -> Result<Vec<Sessions>> {
        let users = self.users(only)?;
        let all = Vec::from_iter(users.into_iter().map(|user| self.sessions(user)));
        all.iter().for_each(Sessions::reconcile);
        Ok(all)
    }
}
